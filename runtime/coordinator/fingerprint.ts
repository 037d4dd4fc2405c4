// Says what code a state was made by, so that it is never silently reused by other code.

import { createHash } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { fileURLToPath, pathToFileURL } from "node:url";
import tokenize from "js-tokens";
import type { Endpoint } from "../connectors/source.ts";
import type { DataNode, PlanNode } from "../job/node.ts";
import type { Plan } from "../job/plan.ts";

/** What identifies a job's code. It holds no parameter's value and no address, only their hashes. */
export interface Fingerprint {
  /** Each node that has state, with its settings and inputs. State cannot be kept across a change here. */
  readonly skeleton: Readonly<Record<string, string>>;
  /** The steps between those nodes, and the text of the job's files. */
  readonly code: string;
  /** The hash of each parameter, or `"address"` for one that is part of an address and so may change. */
  readonly params: Readonly<Record<string, string>>;
  readonly addresses: string;
}

const OWN_FILES = new URL("..", import.meta.url).href;

/** Tokens that formatters add and remove. */
const LAYOUT = /^(WhiteSpace|LineTerminatorSequence|\w+Comment)$/;
const CLOSERS = [")", "]", "}"];

/** Takes a job's fingerprint. `salt` keeps a stored hash from being looked up in a table of known secrets. */
export function fingerprintOf(
  url: string,
  plan: Plan,
  params: Record<string, string>,
  salt: string,
): Fingerprint {
  const hash = (value: unknown): string =>
    createHash("sha256")
      .update(JSON.stringify([salt, value]))
      .digest("hex");
  const describe = (node: PlanNode): unknown => [
    plan.nameOf(node),
    settingsOf(node),
    node.inputs.map((one) => plan.nameOf(one)),
  ];
  const stateful = plan.nodes.filter((node) => node.role !== "step" && node.role !== "late");
  const endpoints = endpointsOf(plan);

  return {
    skeleton: Object.fromEntries(
      stateful.map((node) => {
        const inputs = node.inputs.map((input) => statefulInputs(plan, input));
        return [plan.nameOf(node), JSON.stringify([settingsOf(node), inputs])];
      }),
    ),
    code: hash([plan.nodes.map(describe), sourceTokens(new URL(url), new Set())]),
    params: Object.fromEntries(
      Object.entries(params).map(([name, value]) => [
        name,
        endpoints.some(({ spelling }) => isPartOf(value, spelling)) ? "address" : hash(value),
      ]),
    ),
    addresses: hash(endpoints.map((endpoint) => endpoint.spelling)),
  };
}

/** The plan's sources and sinks. */
export function endpointsOf(plan: Plan): Endpoint[] {
  return plan.nodes.flatMap((node) =>
    node.role === "source" || node.role === "sink" ? [node.definition] : [],
  );
}

function settingsOf(node: PlanNode): unknown {
  switch (node.role) {
    case "source":
      return [node.settings, node.view];
    case "sink":
      return [node.definition.settings, node.definition.key];
    case "late":
      return null;
    default:
      return node.definition.settings;
  }
}

/** `flatMap` and `union` count too: they shape the versions under which later nodes store rows. */
function statefulInputs(plan: Plan, node: DataNode): unknown {
  if (node.role !== "step" && node.role !== "late") {
    return plan.nameOf(node);
  }
  const inputs = node.inputs.map((input) => statefulInputs(plan, input));
  const transparent = node.role === "step" && ["map", "filter"].includes(node.definition.label);
  return transparent ? inputs[0] : [node.role === "late" ? "late" : node.definition.label, inputs];
}

function isPartOf(value: string, spelling: string): boolean {
  const forms = [value, encodeURIComponent(value), JSON.stringify(value).slice(1, -1)].map((form) =>
    form.trim(),
  );
  const delimited = (text: string): string => ` ${text.replace(/[\s/:@?&=",{}[\]]/g, " ")} `;
  return forms.some((form) => delimited(form).trim() !== "" && delimited(spelling).includes(delimited(form)));
}

/**
 * The tokens of a file and of those that it imports by a relative path. A function's own text would miss the
 * constants and other functions that it uses, and differs between runtimes.
 */
function sourceTokens(url: URL, seen: Set<string>): unknown[] {
  const path = ["", ".ts", ".js", "/index.ts", "/index.js"]
    .flatMap((ending) => [fileURLToPath(url) + ending, fileURLToPath(url).replace(/\.js$/, ".ts")])
    .find((candidate) => statSync(candidate, { throwIfNoEntry: false })?.isFile());
  if (path === undefined || seen.has(path) || url.href.startsWith(OWN_FILES)) {
    return [];
  }
  seen.add(path);

  const tokens = [...tokenize(readFileSync(path, "utf8").replaceAll("\r\n", "\n"))]
    .filter(({ type, value }) => !LAYOUT.test(type) && value !== ";")
    .map(({ type, value }) => (type === "StringLiteral" ? `"${value.slice(1, -1)}"` : value))
    .filter((token, index, all) => token !== "," || !CLOSERS.includes(all[index + 1] ?? ""));

  return tokens.map((token, index) => {
    const keyword = tokens[index - (tokens[index - 1] === "(" ? 2 : 1)] ?? "";
    const isImport = /^"\.\.?\//.test(token) && ["from", "import", "require"].includes(keyword);
    return isImport ? sourceTokens(new URL(token.slice(1, -1), pathToFileURL(path)), seen) : token;
  });
}

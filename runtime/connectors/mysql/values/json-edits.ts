/**
 * MySQL can log an update of a JSON value as a list of edits. This applies them to the server's text of the
 * old value. Scalars stay as text throughout, so that no number is rounded or reformatted.
 */

import { Buffer } from "node:buffer";
import { LogGap } from "../../cdc/gap.ts";
import { type Cursor, Malformed } from "../cursor.ts";
import { readJson } from "./json.ts";

const ACTIONS = ["replace", "insert", "remove"] as const;
const PATH_STEP = /\.(?:("(?:[^"\\]|\\.)*")|([^.["]+))|\[(last)?-?(\d*)\]/gy;

type JsonNode = string | JsonNode[] | Map<string, JsonNode>;
/** A member's name, or an index, which counts from the end if it is negative. */
type Step = string | number;
/** `JSON.parse` gives `source` for scalars only. */
type Reviver = (name: string, value: unknown, context: { source?: string }) => unknown;

interface Edit {
  readonly action: (typeof ACTIONS)[number];
  readonly path: string;
  readonly value: string;
}

export class JsonEdits {
  readonly #edits: Edit[] = [];

  /** Reads the edits, which take the place of a value of `length` bytes in the row image. */
  constructor(cursor: Cursor, length: number) {
    for (const edits = cursor.slice(length); edits.remaining > 0; ) {
      const action = ACTIONS[edits.byte()];
      if (action === undefined) {
        throw new Malformed("an edit of a JSON value is of an unknown kind");
      }

      const path = edits.text(edits.packed());
      this.#edits.push({ action, path, value: action === "remove" ? "" : readJson(edits, edits.packed()) });
    }
  }

  /** Applies the edits to the old value's text, and returns the new text. */
  applyTo(old: unknown): string {
    if (typeof old !== "string") {
      throw cannotApply();
    }

    // Wrap the document in an array, so that replacing the root is an ordinary edit.
    const holder = [parse(old)];
    for (const edit of this.#edits) {
      const steps = [0, ...parsePath(edit.path)];
      const last = steps.pop() ?? 0;
      change(steps.reduce<JsonNode>(descend, holder), last, edit);
    }
    return print(descend(holder, 0));
  }
}

function change(parent: JsonNode, step: Step, { action, value }: Edit): void {
  if (action !== "insert") {
    descend(parent, step);
  }
  const added = action === "remove" ? [] : [parse(value)];

  if (Array.isArray(parent) && typeof step === "number") {
    // Like the server, `splice` inserts at the nearer end if the index is beyond the array.
    parent.splice(step, action === "insert" ? 0 : 1, ...added);
  } else if (parent instanceof Map && typeof step === "string") {
    if (added[0] === undefined) {
      parent.delete(step);
    } else {
      parent.set(step, added[0]);
    }
  } else {
    throw cannotApply();
  }
}

function descend(node: JsonNode, step: Step): JsonNode {
  const member = node instanceof Map && typeof step === "string" ? node.get(step) : undefined;
  const child = Array.isArray(node) && typeof step === "number" ? node.at(step) : member;
  if (child === undefined) {
    throw cannotApply();
  }
  return child;
}

function parsePath(path: string): Step[] {
  const steps = [...path.slice(1).matchAll(PATH_STEP)];
  if (`$${steps.map(([text]) => text).join("")}` !== path) {
    throw cannotApply();
  }

  return steps.map(([, quoted, bare, last, index]) => {
    if (index !== undefined) {
      return last === undefined ? Number(index) : -1 - Number(index);
    }
    return bare ?? String(parseJson(quoted ?? ""));
  });
}

function parse(text: string): JsonNode {
  return parseJson(
    text,
    (_name, value, { source }) =>
      source ?? (Array.isArray(value) ? value : new Map(Object.entries(value as object))),
  ) as JsonNode;
}

function print(node: JsonNode): string {
  if (typeof node === "string") {
    return node;
  }
  if (Array.isArray(node)) {
    return `[${node.map(print).join(", ")}]`;
  }

  const members = [...node].sort(([first], [second]) => compareNames(first, second));
  return `{${members.map(([name, value]) => `${JSON.stringify(name)}: ${print(value)}`).join(", ")}}`;
}

/** The server orders members by the length of their names in bytes, and then by those bytes. */
function compareNames(first: string, second: string): number {
  const longer = Buffer.byteLength(first) - Buffer.byteLength(second);
  return longer || Buffer.compare(Buffer.from(first), Buffer.from(second));
}

function parseJson(text: string, reviver?: Reviver): unknown {
  try {
    return JSON.parse(text, reviver);
  } catch {
    throw cannotApply();
  }
}

function cannotApply(): LogGap {
  return new LogGap("a JSON value was logged as edits that cannot be applied");
}

// The `serve` command and the HTTP flags. The HTTP code is imported lazily, only by commands that listen.

import { type Command, InvalidArgumentError, Option } from "commander";
import { parseDuration } from "../data/time.ts";
import type { ListenAddress } from "../http/listener.ts";
import { DEFAULT_MAX_LAG_SECONDS } from "../http/readiness.ts";
import type { ServerOptions } from "../http/server.ts";
import { examples, withLogFormat } from "./program.ts";

const LOOPBACK = "127.0.0.1";
const DEFAULT_PORT = 8080;
const HIGHEST_PORT = 65_535;
/** A job's name cannot start with a dot, so this never collides with the state folder of a standalone job. */
const DEFAULT_STATE = ".livejoin/.server";

export function addServeCommand(program: Command): void {
  withLogFormat(program.command("serve"))
    .description("run jobs that are submitted over HTTP")
    .option("--jobs <dir>", "the folder of job files", "jobs")
    .option("--state <dir>", "where submitted jobs and their state live", DEFAULT_STATE)
    .option("--port <n>", "the port; 0 takes a free one", parsePort, DEFAULT_PORT)
    .option("--host <host>", "the address to listen on", parseHost, LOOPBACK)
    .addOption(maxLagOption())
    .addHelpText("after", "\nRequests need the token in LIVEJOIN_TOKEN. Without it, one is made and printed.")
    .addHelpText(
      "after",
      examples(
        ["Serve the jobs in a folder, on loopback", "livejoin serve --jobs jobs"],
        ["Let other machines in", "LIVEJOIN_TOKEN=… livejoin serve --host 0.0.0.0 --port 8080"],
      ),
    )
    .action(async (options: ServerOptions) => (await import("../http/server.ts")).serve(options));
}

/** `--max-lag`, whose value is in seconds. */
export function maxLagOption(): Option {
  const meaning = `how far a target may be behind before /ready fails (default: ${DEFAULT_MAX_LAG_SECONDS}s)`;
  return new Option("--max-lag <duration>", meaning).argParser((text) => {
    // A bare number would be read as milliseconds, which is unlikely to be what the user meant.
    if (!/[a-z]\s*$/i.test(text)) {
      throw new InvalidArgumentError("Give a duration with its unit, such as 30s or 5m.");
    }
    return parseDuration(text, "--max-lag", 1) / 1000;
  });
}

/** Reads the value of `--http`: a port, or a host and a port. */
export function parseAddress(text: string): ListenAddress {
  const colon = text.lastIndexOf(":");
  return {
    host: colon < 0 ? LOOPBACK : parseHost(text.slice(0, colon)),
    port: parsePort(text.slice(colon + 1)),
  };
}

function parsePort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > HIGHEST_PORT) {
    throw new InvalidArgumentError(`A port is a number from 0 to ${HIGHEST_PORT}.`);
  }
  return Number(text);
}

/** Rejects an empty host. It would listen on every interface, perhaps only because a shell variable was unset. */
function parseHost(text: string): string {
  const host = text.replace(/^\[(.*)\]$/, "$1");
  if (host.trim() === "") {
    throw new InvalidArgumentError("Name a host, such as 0.0.0.0 for every interface.");
  }
  return host;
}

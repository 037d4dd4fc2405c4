// The log of `livejoin serve`: its jobs' output and diagnostics, line by line, each prefixed with the job's id.

import process from "node:process";
import type { Readable, Writable } from "node:stream";
import { diagnostics, type LogLevel } from "../launch/diagnostics.ts";

/** Lines are buffered until complete, so that a secret is never split and missed. This limits the buffer. */
const LONGEST_LINE = 64 * 1024;
const LONG_LINE = `[a line of more than ${LONGEST_LINE} characters]`;

/** One job's part of the log. Its standard output is always plain, and its diagnostics follow `--log-format`. */
export class JobLog {
  readonly id: string;

  constructor(id: string) {
    this.id = id;
  }

  write(level: LogLevel, message: string): void {
    process.stderr.write(this.#diagnostic(level, message));
  }

  /** Copies the job's standard output until it ends. */
  relayOutput(from: Readable, hide: (line: string) => string): Promise<void> {
    return relay(from, process.stdout, (line) => this.#labelled(hide(line)));
  }

  /** Copies what the job's own code writes to standard error, until it ends. */
  relayErrors(from: Readable, hide: (line: string) => string): Promise<void> {
    return relay(from, process.stderr, (line) => this.#diagnostic("warn", hide(line)));
  }

  #diagnostic(level: LogLevel, message: string): string {
    return diagnostics.format === "json"
      ? `${JSON.stringify({ time: new Date(), level, job: this.id, message })}\n`
      : message
          .split("\n")
          .map((line) => this.#labelled(line))
          .join("");
  }

  #labelled(line: string): string {
    return `${this.id}: ${line}\n`;
  }
}

/** Copies lines, waiting for each write. If nobody reads the log, the job blocks, as any program would. */
async function relay(from: Readable, to: Writable, show: (line: string) => string): Promise<void> {
  const write = (lines: readonly string[]): Promise<unknown> => {
    const shown = lines.map((line) => show(line.length > LONGEST_LINE ? LONG_LINE : line));
    return new Promise((resolve) => to.write(shown.join(""), resolve));
  };
  let rest = "";

  for await (const text of from.setEncoding("utf8")) {
    const lines = (rest + text).split("\n");
    rest = (lines.pop() ?? "").slice(0, LONGEST_LINE + 1);
    if (lines.length > 0) {
      await write(lines);
    }
  }
  if (rest !== "") {
    await write([rest]);
  }
}

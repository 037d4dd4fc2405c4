// The server's log: what its jobs write, a line at a time, each behind its job's id.

import process from "node:process";
import type { Readable, Writable } from "node:stream";

/** A line is held until it is whole, so that no secret is split. This bounds what is held. */
const LONGEST_LINE = 64 * 1024;
const LONG_LINE = `[a line of more than ${LONGEST_LINE} characters]`;

/** Writes a diagnostic about a job. */
export function log(id: string, message: string): void {
  process.stderr.write(labelled(id, message.split("\n")));
}

/** Copies a job's output to the log until it ends. Like any program, the job waits for a log that is not read. */
export async function relay(
  id: string,
  from: Readable,
  to: Writable,
  hide: (line: string) => string,
): Promise<void> {
  const write = (lines: readonly string[]): Promise<unknown> => {
    const shown = lines.map((line) => (line.length > LONGEST_LINE ? LONG_LINE : hide(line)));
    return new Promise((resolve) => to.write(labelled(id, shown), resolve));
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

function labelled(id: string, lines: readonly string[]): string {
  return lines.map((line) => `${id}: ${line}\n`).join("");
}

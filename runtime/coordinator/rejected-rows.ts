import { appendFileSync, statSync, truncateSync } from "node:fs";
import { excerpt, toJson } from "../data/json.ts";
import { unwritable } from "../state/errors.ts";
import type { Rejected } from "../tasks/environment.ts";

const MOST_MESSAGES = 10;
const PERIOD_MS = 60_000;

/**
 * `rejected.jsonl`: the rows that were set aside, each with its reason. They are written before their epoch's commit,
 * which records the file's length. A restart cuts the file back to that length, so no row is lost or listed twice.
 */
export class RejectedFile {
  readonly path: string;

  constructor(path: string) {
    this.path = path;
  }

  /** Truncates the file to its committed length. Gives the length, which is less if the user has emptied the file. */
  recover(committedBytes: number): number {
    if (this.#size() > committedBytes) {
      truncateSync(this.path, committedBytes);
    }
    return this.#size();
  }

  /** Appends and syncs, and gives the new length. */
  append(rejected: readonly Rejected[]): number {
    try {
      const lines = rejected.map((one) => `${toJson(one)}\n`).join("");
      appendFileSync(this.path, lines, { flush: true, mode: 0o600 });
      return this.#size();
    } catch (cause) {
      throw unwritable(this.path, cause);
    }
  }

  #size(): number {
    return statSync(this.path, { throwIfNoEntry: false })?.size ?? 0;
  }
}

/** Makes a function that logs the first few rejected rows of each minute, and says that they are kept in `path`. */
export function rejectionLogger(
  path: string,
  log: (message: string) => void,
): (rows: readonly Rejected[]) => void {
  let periodEnd = 0;
  let count = 0;

  return (rows) => {
    if (performance.now() > periodEnd) {
      periodEnd = performance.now() + PERIOD_MS;
      count = 0;
    }

    for (const { kind, at, reason, row } of rows.slice(0, Math.max(MOST_MESSAGES - count, 0))) {
      const what = `${kind === "late" ? "late row" : "rejected"} ${excerpt(row)}`;
      log(`${at}: ${what}: ${reason.replace(/\.$/, "")}. Kept in ${path}.`);
    }
    if (count <= MOST_MESSAGES && count + rows.length > MOST_MESSAGES) {
      log("More rows are being rejected. All are kept, but not all are shown here.");
    }
    count += rows.length;
  };
}

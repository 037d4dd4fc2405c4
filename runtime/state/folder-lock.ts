import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { JobError } from "../errors.ts";
import { Database, DatabaseBusy, unwritable } from "./database.ts";

/**
 * Creates a state folder that only its owner can read, since it holds copies of rows, and locks it.
 * The lock is SQLite's, so the system releases it however the process ends. Gives the function that unlocks.
 */
export function lockFolder(folder: string): () => void {
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
  } catch (cause) {
    throw unwritable(folder, cause);
  }

  const lock = new Database(join(folder, "lock"), { readOnly: false });
  try {
    lock.exec("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE");
  } catch (error) {
    lock.close();
    const problem = `Another copy of this job is running on ${folder}. Stop it first.`;
    throw error instanceof DatabaseBusy ? new JobError("fatal", problem) : error;
  }
  return () => lock.close();
}

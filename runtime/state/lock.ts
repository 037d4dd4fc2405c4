import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { DatabaseBusy, SqliteDatabase } from "./commit/database.ts";
import { unwritable } from "./errors.ts";

/**
 * Takes an exclusive lock, against other processes and threads, on a file that serves only that purpose. Gives the
 * function that unlocks, or undefined if the lock is taken. It is SQLite's file lock, so the operating system releases
 * it however the process ends.
 */
export function tryLock(path: string): (() => void) | undefined {
  const lock = new SqliteDatabase(path, { readOnly: false });
  try {
    lock.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
    return () => lock.close();
  } catch (error) {
    lock.close();
    if (error instanceof DatabaseBusy) {
      return undefined;
    }
    throw error;
  }
}

/** Makes a folder if it is missing, readable only by its owner, and takes the lock on it as `tryLock` does. */
export function tryLockFolder(folder: string): (() => void) | undefined {
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
  } catch (cause) {
    throw unwritable(folder, cause);
  }
  return tryLock(join(folder, "lock"));
}

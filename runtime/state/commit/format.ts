import { JobError } from "../../failures/errors.ts";
import type { SqliteDatabase } from "./database.ts";

/**
 * The version of all that is stored: these tables, the state files, the codec, keys and their hash, each operator's entries
 * and each source's positions. A change to any of them raises it, and adds a migration and a fixture.
 *
 * Formats 1 to 3 had no state files, and kept all entries in the table `state`, which `journal.ts` reads. Format 1 had
 * other blobs, and `data/format-1.ts` converts each as it is read. Formats 1 and 2 have no record of the rules by which their keys were made,
 * so their first epoch computes or moves all keyed state again.
 */
export const FORMAT_VERSION = 4;

const TABLES = `
  -- The job's identity, the last commit, the lists of state files, and each sink's last delivery.
  CREATE TABLE records (name TEXT PRIMARY KEY, checksum INTEGER NOT NULL, bytes BLOB NOT NULL) STRICT;

  -- Holds rows only until an earlier format's state has been converted. A span is the first key group times 256, plus the last.
  CREATE TABLE state (
    id INTEGER PRIMARY KEY, space TEXT NOT NULL, image INTEGER NOT NULL, span INTEGER NOT NULL,
    epoch INTEGER NOT NULL, checksum INTEGER NOT NULL, bytes BLOB NOT NULL
  ) STRICT;
  CREATE INDEX state_by_space ON state (space, image, span, epoch);

  CREATE TABLE outbox (
    id INTEGER PRIMARY KEY, sink TEXT NOT NULL, epoch INTEGER NOT NULL, token TEXT NOT NULL,
    checksum INTEGER NOT NULL, bytes BLOB NOT NULL
  ) STRICT;
  CREATE INDEX outbox_by_sink ON outbox (sink, epoch);
`;

/** Earlier formats lack this table, and their releases ignore it. So it is created in any database that is opened. */
export const PIECES_TABLE = `
  CREATE TABLE IF NOT EXISTS pieces (
    id INTEGER PRIMARY KEY, file TEXT NOT NULL, offset INTEGER NOT NULL, epoch INTEGER NOT NULL,
    checksum INTEGER NOT NULL, bytes BLOB NOT NULL
  ) STRICT;
`;

/** Creates the tables in a new database, and refuses one that a later release wrote. */
export function prepareFormat(database: SqliteDatabase, path: string): void {
  const version = database.pragma("user_version");
  refuseLaterFormat(version, `The state in ${path}`);

  if (version === 0) {
    database.exec("PRAGMA page_size = 8192; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL");
    database.exec(`BEGIN; ${TABLES} PRAGMA user_version = ${FORMAT_VERSION}; COMMIT`);
  }
}

/** Throws if a later release stored the state that `subject` names. */
export function refuseLaterFormat(version: number, subject: string): void {
  if (version > FORMAT_VERSION) {
    const found = `has format ${version}, and this release reads up to ${FORMAT_VERSION}`;
    throw new JobError("settings", `${subject} ${found}. Upgrade livejoin.`);
  }
}

import type { Cursor } from "../cursor.ts";
import { unpackRest } from "./compression.ts";
import { type BinlogEvent, EVENT, THREAD_SPECIFIC_FLAG } from "./event.ts";

/** The codes of a query event's status variables, up to the list of databases. Their order in the event is fixed. */
const VARIABLE = {
  flags: 0,
  sqlMode: 1,
  autoIncrement: 3,
  characterSets: 4,
  timeZone: 5,
  catalog: 6,
  timeNames: 7,
  databaseCollation: 8,
  updatedTables: 9,
  invoker: 11,
  databases: 12,
} as const;
const VARIABLE_BYTES: Readonly<Record<number, number>> = {
  [VARIABLE.flags]: 4,
  [VARIABLE.autoIncrement]: 4,
  [VARIABLE.timeNames]: 2,
  [VARIABLE.databaseCollation]: 2,
  [VARIABLE.updatedTables]: 8,
};
/** The count that MySQL logs when the list is too long, or when the statement may trigger a foreign-key action. */
const TOO_MANY_DATABASES = 254;
const ANSI_QUOTES = 1 << 2;
const NO_BACKSLASH_ESCAPES = 1 << 20;
/** STRICT_TRANS_TABLES and STRICT_ALL_TABLES, which are the same to InnoDB. */
const STRICT = (1 << 21) | (1 << 22);
/** The thread's id and the seconds that the statement took. */
const TIMING_BYTES = 8;

/** A statement in the log, with the session settings needed to parse its text. */
export interface QueryEvent {
  /** The session's default database. */
  readonly database: string;
  /** In the client's character set. */
  readonly text: Cursor;
  /** The id of a collation, which identifies that character set. */
  readonly collation: number | undefined;
  /** The databases of all tables that it used, even through triggers, views and functions. MariaDB omits this. */
  readonly databases: readonly string[] | undefined;
  readonly ansiQuotes: boolean;
  readonly backslashEscapes: boolean;
  /** Whether a value that does not fit its column fails the statement. */
  readonly isStrict: boolean;
  readonly usesTemporaryTable: boolean;
}

/** Reads only the text of a query event. This is the fast path for BEGIN, which MySQL logs in every transaction. */
export function readQueryText(event: BinlogEvent): Cursor {
  const body = event.body.fork();
  body.take(TIMING_BYTES);
  const databaseLength = body.byte();
  body.take(2);
  body.take(body.unsigned(2) + databaseLength + 1);

  return event.type === EVENT.compressedQuery ? unpackRest(body) : body;
}

export function readQuery(event: BinlogEvent): QueryEvent {
  const body = event.body.fork();
  body.take(TIMING_BYTES);
  const databaseLength = body.byte();
  body.take(2);
  const { sqlMode, collation, databases } = readVariables(body.slice(body.unsigned(2)));

  return {
    database: body.text(databaseLength),
    text: readQueryText(event),
    collation,
    databases,
    ansiQuotes: (sqlMode & ANSI_QUOTES) !== 0,
    backslashEscapes: (sqlMode & NO_BACKSLASH_ESCAPES) === 0,
    isStrict: (sqlMode & STRICT) !== 0,
    usesTemporaryTable: (event.flags & THREAD_SPECIFIC_FLAG) !== 0,
  };
}

interface StatusVariables {
  sqlMode: number;
  collation?: number;
  databases?: string[];
}

function readVariables(cursor: Cursor): StatusVariables {
  const variables: StatusVariables = { sqlMode: 0 };

  while (cursor.remaining > 0) {
    const variable = cursor.byte();
    if (variable === VARIABLE.sqlMode) {
      variables.sqlMode = cursor.slice(8).unsigned(4);
    } else if (variable === VARIABLE.characterSets) {
      variables.collation = cursor.slice(6).unsigned(2);
    } else if (variable === VARIABLE.databases) {
      return { ...variables, databases: readDatabases(cursor) };
    } else if (!skipVariable(variable, cursor)) {
      break;
    }
  }
  return variables;
}

/** Skips a variable's value. Returns false if its length is not known. */
function skipVariable(variable: number, cursor: Cursor): boolean {
  if (variable === VARIABLE.invoker) {
    cursor.take(cursor.byte());
  }

  const isText =
    variable === VARIABLE.invoker || variable === VARIABLE.catalog || variable === VARIABLE.timeZone;
  const bytes = isText ? cursor.byte() : VARIABLE_BYTES[variable];
  if (bytes !== undefined) {
    cursor.take(bytes);
  }
  return bytes !== undefined;
}

function readDatabases(cursor: Cursor): string[] | undefined {
  const count = cursor.byte();
  return count === 0 || count === TOO_MANY_DATABASES
    ? undefined
    : cursor.text(cursor.remaining).split("\0", count);
}

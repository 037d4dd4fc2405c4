import type { Cursor } from "../cursor.ts";
import { unpackRest } from "./compression.ts";
import { EVENT, type Event, THREAD_SPECIFIC_FLAG } from "./event.ts";

/** The session's variables that come before the character set, or are it. Their order is fixed. */
const VARIABLE = { flags: 0, sqlMode: 1, autoIncrement: 3, characterSets: 4, catalog: 6 } as const;
const ANSI_QUOTES = 1 << 2;
const NO_BACKSLASH_ESCAPES = 1 << 20;
/** The thread's id and the seconds that the statement took. */
const TIMING_BYTES = 8;

/** A statement in the log, with what is needed to read its text. */
export interface Query {
  /** The session's default database. */
  readonly database: string;
  /** In the client's character set. */
  readonly text: Cursor;
  /** The number of a collation of that character set. */
  readonly collation: number | undefined;
  readonly ansiQuotes: boolean;
  readonly backslashEscapes: boolean;
  readonly usesTemporaryTable: boolean;
}

/** Only the text of a query event: enough for BEGIN, which MySQL logs for every transaction. */
export function readQueryText(event: Event): Cursor {
  const body = event.body.fork();
  body.take(TIMING_BYTES);
  const databaseLength = body.byte();
  body.take(2);
  body.take(body.unsigned(2) + databaseLength + 1);

  return event.type === EVENT.compressedQuery ? unpackRest(body) : body;
}

/** Reads a query event in full. */
export function readQuery(event: Event): Query {
  const body = event.body.fork();
  body.take(TIMING_BYTES);
  const databaseLength = body.byte();
  body.take(2);
  const { sqlMode, collation } = readVariables(body.slice(body.unsigned(2)));

  return {
    database: body.text(databaseLength),
    text: readQueryText(event),
    collation,
    ansiQuotes: (sqlMode & ANSI_QUOTES) !== 0,
    backslashEscapes: (sqlMode & NO_BACKSLASH_ESCAPES) === 0,
    usesTemporaryTable: (event.flags & THREAD_SPECIFIC_FLAG) !== 0,
  };
}

function readVariables(variables: Cursor): { sqlMode: number; collation?: number } {
  let sqlMode = 0;

  while (variables.remaining > 0) {
    const variable = variables.byte();
    if (variable === VARIABLE.characterSets) return { sqlMode, collation: variables.unsigned(2) };

    if (variable === VARIABLE.sqlMode) sqlMode = variables.slice(8).unsigned(4);
    else if (variable === VARIABLE.flags || variable === VARIABLE.autoIncrement) variables.take(4);
    else if (variable === VARIABLE.catalog) variables.take(variables.byte());
    else break;
  }
  return { sqlMode };
}

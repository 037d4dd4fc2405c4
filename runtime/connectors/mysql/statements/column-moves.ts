/**
 * Works out the positions of a table's columns after an ALTER TABLE, from the statement's text. The catalog
 * cannot be used, since it may be many statements ahead of the log.
 */

import { isSameColumn, type Projection } from "../catalog/definition.ts";
import { keepsColumns, readColumnClause, restates } from "./alterations.ts";
import type { TokenReader } from "./token-reader.ts";

/** What one clause does to one column. */
interface ColumnMove {
  /** Its name before, unless it is added. */
  readonly from?: string;
  /** Its name after, unless it is dropped. */
  readonly to?: string;
  /** The column named by AFTER, or null for FIRST. */
  readonly behind?: string | null;
  /** Its new definition, if the clause gives one. */
  readonly definition?: TokenReader;
}

/** One of the table's leading columns, with its ordinal before the statement unless the statement added it. */
interface ColumnPosition {
  readonly name: string;
  readonly ordinal?: number;
}

/**
 * The projection after the statement. Undefined if a clause is not understood, or if it adds, drops or
 * redefines a column that is in the projection or in `read`. Renaming such a column is allowed, and the
 * projection keeps its old name.
 */
export function projectionAfter<Some extends Projection>(
  projection: Some,
  clauses: readonly TokenReader[],
  read: readonly string[],
): Some | undefined {
  const moves = movesOf(clauses);
  if (moves === undefined || !moves.every((move) => keepsValues(move, projection, read))) {
    return undefined;
  }

  // ROW END may be a hidden last column, whose position changes when any column is added or dropped.
  if (projection.rowEnd !== undefined && moves.length > 0) {
    return undefined;
  }

  const places = arrange(projection.leading, moves);
  const columns = projection.columns.map((column) => ({
    ...column,
    ordinal: places.findIndex(({ ordinal }) => ordinal === column.ordinal),
  }));
  return { ...projection, columns, leading: places.map(({ name }) => name) };
}

/** How many more columns the table has after the statement, as far as its text shows. */
export function addedColumnCount(clauses: readonly TokenReader[]): number {
  const moves = movesOf(clauses) ?? [];
  return (
    moves.filter(({ to }) => to !== undefined).length - moves.filter(({ from }) => from !== undefined).length
  );
}

function movesOf(clauses: readonly TokenReader[]): ColumnMove[] | undefined {
  const moves = clauses.filter((clause) => !keepsColumns(clause)).map((clause) => readMoves(clause.fork()));
  return moves.every((each) => each !== undefined) ? moves.flat() : undefined;
}

function readMoves(clause: TokenReader): ColumnMove[] | undefined {
  const verb = readColumnClause(clause);
  if (verb === undefined) {
    return undefined;
  }
  if (verb === "ADD" && clause.outline.startsWith("(")) {
    return clause.bracketed().map((item) => ({ to: item.name() }));
  }

  const name = clause.name();
  if (verb === "DROP") {
    return [{ from: name }];
  }
  if (verb === "RENAME") {
    return clause.accept("TO") ? [{ from: name, to: clause.name() }] : undefined;
  }

  const to = verb === "CHANGE" ? clause.name() : name;
  const definition = clause.fork();
  return [{ ...(verb !== "ADD" && { from: name }), to, definition, behind: readPlace(clause) }];
}

/** FIRST and AFTER are not reserved words, so they count only at the clause's end. */
function readPlace(clause: TokenReader): string | null | undefined {
  while (/\bAFTER \S+$/.test(clause.outline) && clause.skipPast("AFTER")) {
    if (!clause.outline.includes(" ")) {
      return clause.name();
    }
  }
  return clause.outline.endsWith(" FIRST") ? null : undefined;
}

function keepsValues(
  { from, to, definition }: ColumnMove,
  { columns, leading }: Projection,
  read: readonly string[],
): boolean {
  const column = columns.find(({ ordinal }) => isNamed(leading[ordinal], from));
  const takesReadName = read.some((name) => isNamed(name, to) && name !== column?.name);
  if (column === undefined) {
    return !takesReadName;
  }
  return to !== undefined && !takesReadName && (definition === undefined || restates(definition, column));
}

/** Applies the moves in the server's order: drops and renames by the old names, then positions by the new ones. */
function arrange(leading: readonly string[], moves: readonly ColumnMove[]): ColumnPosition[] {
  let places = leading.flatMap((old, ordinal): ColumnPosition[] => {
    const name = (moves.find(({ from }) => isNamed(old, from)) ?? { to: old }).to;
    return name === undefined ? [] : [{ name, ordinal }];
  });

  for (const { from, to, behind } of moves) {
    const known = places.find(({ name }) => isNamed(name, to));
    // ADD COLUMN IF NOT EXISTS is logged even when it does nothing.
    const stays = from === undefined ? known !== undefined : behind === undefined;
    if (to !== undefined && !stays) {
      places = put(
        places.filter((place) => place !== known),
        known ?? { name: to },
        behind,
      );
    }
  }
  return places;
}

/** Inserts a column. If it goes after a column that is not a leading one, it goes after all the leading ones. */
function put(
  places: readonly ColumnPosition[],
  place: ColumnPosition,
  behind: string | null | undefined,
): ColumnPosition[] {
  const neighbour = places.findIndex(({ name }) => isNamed(name, behind ?? undefined));
  return behind === null || neighbour >= 0 ? places.toSpliced(neighbour + 1, 0, place) : [...places, place];
}

function isNamed(name: string | undefined, other: string | undefined): boolean {
  return name !== undefined && other !== undefined && isSameColumn(name, other);
}

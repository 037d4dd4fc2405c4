/**
 * Recognises the clauses of ALTER TABLE that cannot change a captured value or move a captured column.
 * The catalog alone cannot tell: a column that was dropped and added again looks untouched there.
 */

import {
  type Cascade,
  type ColumnDefinition,
  isSameColumn,
  type MySqlDefinition,
} from "../catalog/definition.ts";
import type { TokenReader } from "./token-reader.ts";
import { tokenize } from "./tokens.ts";

const KEEPS_ALL_VALUES = [
  /^(ADD|DROP|ALTER|RENAME) (INDEX|KEY|UNIQUE|FULLTEXT|SPATIAL|CONSTRAINT|CHECK|FOREIGN)\b/,
  /^ALTER (COLUMN )?\S+ (SET|DROP) (DEFAULT|VISIBLE|INVISIBLE)\b/,
  /^(ALGORITHM|LOCK|FORCE|COMMENT|ENGINE|AUTO_INCREMENT|ROW_FORMAT|KEY_BLOCK_SIZE|STATS_\w+)\b/,
  /^(DEFAULT )?(CHARACTER SET|CHARSET|COLLATE)\b/,
  /^((ADD|COALESCE|REBUILD|OPTIMIZE|ANALYZE|CHECK) PARTITION|PARTITION BY|REMOVE PARTITIONING)\b/,
  /^((DISABLE|ENABLE) KEYS)?$/,
];

/** Clauses that change which rows are logged, or the key that identifies a row. */
const CHANGES_LOGGING = /\b(PRIMARY|CASCADE|SET NULL|VERSIONING|ENGINE (?!(= )?INNODB\b))/;

const COLUMN_VERBS = ["ADD", "DROP", "MODIFY", "CHANGE", "RENAME"] as const;

/** The attributes that may follow an unchanged type without affecting the stored values. */
const ATTRIBUTES = /^( (NOT NULL|NULL|COMMENT 'text'|(DEFAULT|ON UPDATE) (- )?\S+( \. \d+| \( (\d )?\))?))*$/;
const DISPLAY_WIDTH = /^(\w*INT)(?:EGER)?(?: \( \d+ \))?/;

/** Whether a clause is about one column, and so adds and removes no row. */
export function altersColumn({ outline }: TokenReader): boolean {
  return /^(ADD|DROP|MODIFY|CHANGE|RENAME COLUMN) (?!(PARTITION|PERIOD|SYSTEM|FOREIGN|CONSTRAINT)\b)/.test(
    outline,
  );
}

/** Whether a clause keeps every column's position and type, as a clause about an index or an option does. */
export function keepsColumns({ outline }: TokenReader): boolean {
  return KEEPS_ALL_VALUES.some((pattern) => pattern.test(outline));
}

/** Whether a clause may give a column another default. */
export function changesDefault({ outline }: TokenReader): boolean {
  return /^(ALTER (COLUMN )?\S+ (SET|DROP) DEFAULT|MODIFY|CHANGE)\b/.test(outline);
}

/** Whether the clause leaves the captured columns as they were. */
export function isHarmless(original: TokenReader, definition: Omit<MySqlDefinition, "width">): boolean {
  const clause = original.fork();
  if (changesLogging(original, definition.cascades)) {
    return false;
  }
  if (keepsColumns(clause)) {
    return true;
  }

  const verb = readColumnClause(clause);
  if (verb === undefined) {
    return false;
  }

  const name = clause.name();
  const redefines = verb === "MODIFY" || (verb === "CHANGE" && isSameColumn(clause.name(), name));
  const captured = definition.columns.find((column) => isSameColumn(column.name, name));
  if (captured !== undefined) {
    return redefines && restates(clause, captured);
  }

  // A generated column may be computed from any other.
  if (definition.isWhole || definition.columns.some(({ isGenerated }) => isGenerated)) {
    return false;
  }

  // ROW END may be a hidden last column, whose position changes when any column is added or dropped.
  if (definition.rowEnd !== undefined) {
    return false;
  }

  const isLeading = definition.leading.some((column) => isSameColumn(column, name));
  return isLeading
    ? redefines && !clause.skipPast("FIRST", "AFTER")
    : staysBehind(clause, definition.leading);
}

/** Whether a clause may change which rows are logged, the table's key, or the cascades that reach it. */
export function changesLogging(clause: TokenReader, cascades: readonly Cascade[]): boolean {
  return CHANGES_LOGGING.test(clause.outline) || dropsCascade(clause.fork(), cascades);
}

/** Reads a clause about a column up to the column's name, and gives its verb. Undefined for any other clause. */
export function readColumnClause(clause: TokenReader): (typeof COLUMN_VERBS)[number] | undefined {
  if (!altersColumn(clause)) {
    return undefined;
  }

  const verb = COLUMN_VERBS.find((word) => clause.accept(word));
  clause.accept("COLUMN");
  clause.skipExistenceTest();

  // MariaDB lets the table's name come before the column's.
  return /^(\S+ )?\. /.test(clause.outline) ? undefined : verb;
}

function dropsCascade(clause: TokenReader, cascades: readonly Cascade[]): boolean {
  if (!clause.accept("DROP", "FOREIGN", "KEY") && !clause.accept("DROP", "CONSTRAINT")) {
    return false;
  }

  clause.skipExistenceTest();
  const dropped = clause.name().toLowerCase();
  return cascades.some(({ name }) => name.toLowerCase() === dropped);
}

/** Whether the clause repeats the column's current type, as MODIFY must even to change only a comment. */
export function restates(clause: TokenReader, column: ColumnDefinition): boolean {
  if (column.labels !== undefined || column.isGenerated) {
    return false;
  }

  const words = [...tokenize(column.declared)].map(({ value }) => value.toUpperCase());
  const declared = words.join(" ").replace(DISPLAY_WIDTH, "$1");
  const given = clause.outline.replace(DISPLAY_WIDTH, "$1");
  const attributes = given.slice(declared.length);

  const keepsNulls = attributes.includes("NOT NULL") !== column.isNullable;
  return given.startsWith(declared) && ATTRIBUTES.test(attributes) && keepsNulls;
}

/** Whether a column that the clause positions with FIRST or AFTER ends up after all captured columns. */
function staysBehind(clause: TokenReader, leading: readonly string[]): boolean {
  for (let place = clause.skipPast("FIRST", "AFTER"); place; place = clause.skipPast("FIRST", "AFTER")) {
    const neighbour = clause.name();
    if (place === "FIRST" || leading.slice(0, -1).some((column) => isSameColumn(column, neighbour))) {
      return false;
    }
  }
  return true;
}

/**
 * Recognises the clauses of ALTER TABLE that cannot change a captured value or move a captured column.
 * The catalog alone cannot tell: a column that was dropped and added again looks untouched there.
 */

import { type Cascade, type ColumnDefinition, type Definition, isSameColumn } from "../catalog/definition.ts";
import type { Phrase } from "./phrase.ts";
import { tokenize } from "./tokens.ts";

const KEEPS_ALL_VALUES = [
  /^(ADD|DROP|ALTER|RENAME) (INDEX|KEY|UNIQUE|FULLTEXT|SPATIAL|CONSTRAINT|CHECK|FOREIGN)\b/,
  /^ALTER (COLUMN )?\S+ (SET|DROP) (DEFAULT|VISIBLE|INVISIBLE)\b/,
  /^(ALGORITHM|LOCK|FORCE|COMMENT|ENGINE|AUTO_INCREMENT|ROW_FORMAT|KEY_BLOCK_SIZE|STATS_\w+)\b/,
  /^(DEFAULT )?(CHARACTER SET|CHARSET|COLLATE)\b/,
  /^((ADD|COALESCE|REBUILD|OPTIMIZE|ANALYZE|CHECK) PARTITION|PARTITION BY|REMOVE PARTITIONING)\b/,
  /^((DISABLE|ENABLE) KEYS)?$/,
];

/** These change which rows the log shows, or how rows are told apart. */
const CHANGES_LOGGING = /\b(PRIMARY|CASCADE|SET NULL|VERSIONING|ENGINE (?!(= )?INNODB\b))/;

/** What may follow a restated type: none of it touches the stored values. */
const ATTRIBUTES = /^( (NOT NULL|NULL|COMMENT 'text'|(DEFAULT|ON UPDATE) (- )?\S+( \. \d+| \( (\d )?\))?))*$/;
const DISPLAY_WIDTH = /^(\w*INT)(?:EGER)?(?: \( \d+ \))?/;

/** Whether a clause is about one column, and so adds and removes no row. */
export function altersColumn({ outline }: Phrase): boolean {
  return /^(ADD|DROP|MODIFY|CHANGE|RENAME COLUMN) (?!(PARTITION|PERIOD|SYSTEM|FOREIGN|CONSTRAINT)\b)/.test(
    outline,
  );
}

/** Whether a clause leaves every column's place and type alone, as one about an index or an option does. */
export function keepsColumns({ outline }: Phrase): boolean {
  return KEEPS_ALL_VALUES.some((pattern) => pattern.test(outline));
}

/** Whether a clause may give a column another default. */
export function changesDefault({ outline }: Phrase): boolean {
  return /^(ALTER (COLUMN )?\S+ (SET|DROP) DEFAULT|MODIFY|CHANGE)\b/.test(outline);
}

/** Whether the clause leaves the captured columns as they were. */
export function isHarmless(original: Phrase, definition: Omit<Definition, "width">): boolean {
  const clause = original.fork();
  const { outline } = clause;
  if (CHANGES_LOGGING.test(outline) || dropsCascade(original.fork(), definition.cascades)) return false;
  if (keepsColumns(clause)) return true;
  if (/^\S+ (PARTITION|PERIOD)\b/.test(outline)) return false;

  const verb = ["ADD", "DROP", "MODIFY", "CHANGE"].find((word) => clause.accept(word));
  if (verb === undefined && !clause.accept("RENAME", "COLUMN")) return false;
  clause.accept("COLUMN");
  if (!clause.accept("IF", "EXISTS")) clause.accept("IF", "NOT", "EXISTS");

  // MariaDB lets the table's name come before the column's.
  if (/^(\S+ )?\. /.test(clause.outline)) return false;

  const name = clause.name();
  const redefines = verb === "MODIFY" || (verb === "CHANGE" && isSameColumn(clause.name(), name));
  const captured = definition.columns.find((column) => isSameColumn(column.name, name));
  if (captured !== undefined) return redefines && restates(clause, captured);

  // A generated column may be computed from any other.
  if (definition.isWhole || definition.columns.some(({ isGenerated }) => isGenerated)) return false;

  // The end of a version may be a hidden column, which any other can move.
  if (definition.rowEnd !== undefined) return false;

  const isLeading = definition.leading.some((column) => isSameColumn(column, name));
  return isLeading
    ? redefines && !clause.skipPast("FIRST", "AFTER")
    : staysBehind(clause, definition.leading);
}

function dropsCascade(clause: Phrase, cascades: readonly Cascade[]): boolean {
  if (!clause.accept("DROP", "FOREIGN", "KEY") && !clause.accept("DROP", "CONSTRAINT")) return false;

  clause.accept("IF", "EXISTS");
  const dropped = clause.name().toLowerCase();
  return cascades.some(({ name }) => name.toLowerCase() === dropped);
}

/** Whether the clause gives a column the type that it has, as one must to change its comment. */
function restates(clause: Phrase, column: ColumnDefinition): boolean {
  if (column.labels !== undefined || column.isGenerated) return false;

  const words = [...tokenize(column.declared)].map(({ value }) => value.toUpperCase());
  const declared = words.join(" ").replace(DISPLAY_WIDTH, "$1");
  const given = clause.outline.replace(DISPLAY_WIDTH, "$1");
  const attributes = given.slice(declared.length);

  const keepsNulls = attributes.includes("NOT NULL") !== column.isNullable;
  return given.startsWith(declared) && ATTRIBUTES.test(attributes) && keepsNulls;
}

/** Whether a column that the clause places ends up behind all captured columns. */
function staysBehind(clause: Phrase, leading: readonly string[]): boolean {
  for (let place = clause.skipPast("FIRST", "AFTER"); place; place = clause.skipPast("FIRST", "AFTER")) {
    const neighbour = clause.name();
    if (place === "FIRST" || leading.slice(0, -1).some((column) => isSameColumn(column, neighbour)))
      return false;
  }
  return true;
}

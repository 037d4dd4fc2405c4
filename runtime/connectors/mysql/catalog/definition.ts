import type { TableSchema } from "../../database/reader.ts";
import type { Labels } from "../values/labels.ts";
import type { TableName } from "./names.ts";

/** A table as the reader stores it. */
export type Schema = TableSchema<Definition>;

/**
 * What is needed to read a table's rows from the log, as it was at the table's snapshot. Old rows are never
 * read with today's catalog. This is stored, so later releases may only add optional fields.
 */
export interface Definition {
  /** The captured columns, in the order of the table and of `TableSchema.columns`. */
  readonly columns: readonly ColumnDefinition[];
  /** The names of the table's columns, up to the last captured one. */
  readonly leading: readonly string[];
  /** How many columns the table has. The log may add hidden ones after them. */
  readonly width: number;
  /** Whether every column is captured, including any that is added later. */
  readonly isWhole: boolean;
  readonly cascades: readonly Cascade[];
  /** The request no longer means this table, as when a shard is dropped. It has no rows. */
  readonly isDropped?: boolean;
}

/** One column, in the catalog's words. */
export interface ColumnDefinition {
  readonly name: string;
  /** Its place in the table, from 0. */
  readonly ordinal: number;
  /** `int` */
  readonly type: string;
  /** `int(10) unsigned` */
  readonly declared: string;
  readonly characterSet: string | null;
  readonly isNullable: boolean;
  readonly isGenerated: boolean;
  /** MariaDB's JSON, which is text with a constraint. */
  readonly holdsJson: boolean;
  readonly labels?: Labels;
}

/** Changes to a table that reach the captured one through foreign keys, which InnoDB does not log. */
export interface Cascade extends TableName {
  readonly onDelete: boolean;
  /** The ordinals of the columns whose updates cascade. */
  readonly onUpdate: readonly number[];
}

/** Column names never depend on case. */
export function isSameColumn(first: string, second: string): boolean {
  return first.toLowerCase() === second.toLowerCase();
}

/** Whether the stored schema still reads the log rightly, now that the catalog shows `current`. */
export function stillFits(stored: Schema, current: Schema): boolean {
  const { columns, cascades, width, isWhole } = stored.definition;
  const keyOf = ({ key, columns }: Schema): string =>
    JSON.stringify(key.map((index) => columns[index]?.name));
  const identify = ({ name, ordinal, declared, characterSet }: ColumnDefinition): string =>
    JSON.stringify([name, ordinal, declared.replace(/(?<=^\w*int)\(\d+\)/, ""), characterSet]);

  const currentColumns = new Set(current.definition.columns.map(identify));
  const knownCascades = new Set(cascades.map((cascade) => JSON.stringify(cascade)));

  return (
    columns.every((column) => currentColumns.has(identify(column))) &&
    (!isWhole || width === current.definition.width) &&
    (stored.key.length === 0 || keyOf(stored) === keyOf(current)) &&
    current.definition.cascades.every((cascade) => knownCascades.has(JSON.stringify(cascade)))
  );
}

import { isDeepStrictEqual } from "node:util";
import type { TableDescription, TableSchema } from "../../cdc/reader.ts";
import { keyNames } from "../../cdc/table-schema.ts";
import type { MemberLabels } from "../values/text.ts";
import type { MySqlTableName } from "./names.ts";

/** The widths of the integer types, narrowest first. */
export const INTEGER_BITS: Readonly<Record<string, number>> = {
  tinyint: 8,
  smallint: 16,
  mediumint: 24,
  int: 32,
  bigint: 64,
};

/** A table's schema as it is stored in the job's state. */
export type MySqlTableSchema = TableSchema<MySqlDefinition>;

/** A table as the catalog shows it now. */
export type Description = TableDescription<MySqlDefinition>;

/** A subset of a table's columns, with their positions in the log's rows. */
export interface Projection {
  readonly columns: readonly ColumnDefinition[];
  /** The names of the table's columns, up to the last of `columns`. */
  readonly leading: readonly string[];
  /** In a system-versioned table, the ordinal of the ROW END column. */
  readonly rowEnd?: number;
}

/**
 * What is needed to decode a table's rows from the log, as of the table's snapshot. The current catalog may
 * be ahead of the log, so it is never used for that. `columns` is in table order, like `TableSchema.columns`.
 *
 * This is stored in the job's state, so later releases may only add optional fields.
 */
export interface MySqlDefinition extends Projection {
  /** How many columns the catalog shows. The log may add hidden ones after them. */
  readonly width: number;
  /** Whether the job reads every column that can be captured, including any that is added later. */
  readonly isWhole: boolean;
  /** The foreign keys through which a logged change can cascade to the table: its own, and its ancestors'. */
  readonly cascades: readonly Cascade[];
  /** Set for `from: "latest"`. The job holds only rows that changed since it started, so the server may have more. */
  readonly isLatest?: boolean;
  /** Set when the request no longer matches this table, as when a shard is dropped. It then has no rows. */
  readonly isDropped?: boolean;
}

/** One column, as `information_schema.columns` describes it. */
export interface ColumnDefinition {
  readonly name: string;
  /** Its position in the table, from 0. */
  readonly ordinal: number;
  /** The type's name, such as `int`. */
  readonly type: string;
  /** The full type, such as `int(10) unsigned`. */
  readonly declared: string;
  readonly characterSet: string | null;
  readonly collation: string | null;
  readonly isNullable: boolean;
  readonly isGenerated: boolean;
  /** Set if it is generated, and computing it again from the same row may give another value. */
  readonly volatility?: Volatility;
  /** MariaDB's JSON, which is text with a constraint. */
  readonly holdsJson: boolean;
  readonly labels?: MemberLabels;
  /** The server's text of the column's default. Absent unless the default is a known constant. */
  readonly default?: string | null;
}

/** When a generated column can change with nothing in the log: at each read, or when its table is rebuilt. */
export type Volatility = "read" | "rebuild";

/** A foreign key with an action, which InnoDB carries out without logging it. */
export interface Cascade {
  /** The constraint's name. */
  readonly name: string;
  readonly child: MySqlTableName;
  readonly columns: readonly string[];
  /** The parent and its referenced columns, in the order of `columns`. There are none if the parent is missing. */
  readonly parent: MySqlTableName & Projection;
  /** Null where there is no action, or it cannot reach a captured column. */
  readonly onDelete: ReferentialAction | null;
  readonly onUpdate: ReferentialAction | null;
}

/** What a foreign key does to the rows that refer to a changed one. */
export type ReferentialAction = "CASCADE" | "SET NULL";

/** Compares column names, which are always case-insensitive. */
export function isSameColumn(first: string, second: string): boolean {
  return first.toLowerCase() === second.toLowerCase();
}

/** A column's declared type, without the display width of an integer, which changes no value. */
export function storedType({ declared }: ColumnDefinition): string {
  return declared.replace(/(?<=^\w*int)\(\d+\)/, "");
}

/** Whether the stored schema still decodes the log correctly, given that the catalog now shows `current`. */
export function stillFits(stored: MySqlTableSchema, current: MySqlTableSchema): boolean {
  const { columns, width, isWhole, rowEnd } = stored.definition;
  const currentColumns = new Set(current.definition.columns.map(identifyColumn));

  return (
    columns.every((column) => currentColumns.has(identifyColumn(column))) &&
    (!isWhole || width === current.definition.width) &&
    rowEnd === current.definition.rowEnd &&
    hasSameKeys(stored, current)
  );
}

/** Whether the stored key and foreign keys are still those that the catalog shows. */
export function hasSameKeys(stored: MySqlTableSchema, current: MySqlTableSchema): boolean {
  const cascadesOf = ({ definition }: MySqlTableSchema): string[] => definition.cascades.map(identifyCascade);

  return (
    (stored.key.length === 0 || isDeepStrictEqual(keyNames(stored), keyNames(current))) &&
    isDeepStrictEqual(cascadesOf(stored), cascadesOf(current))
  );
}

function identifyColumn(column: ColumnDefinition): string {
  return JSON.stringify([column.name, column.ordinal, storedType(column), column.characterSet]);
}

function identifyCascade({ parent, ...rest }: Cascade): string {
  return JSON.stringify([
    rest,
    parent.database,
    parent.table,
    parent.rowEnd,
    parent.columns.map(identifyColumn),
  ]);
}

/**
 * Removes the defaults after DDL may have changed them. The catalog may be ahead of the log, so it cannot
 * supply them.
 */
export function withoutDefaults(definition: MySqlDefinition): MySqlDefinition {
  return { ...definition, columns: definition.columns.map(({ default: _, ...column }) => column) };
}

/** Writes the TypeScript types of tables' rows, as a job gets them. */

import type { ValueKind } from "../../connector.ts";
import type { DatabaseSettings, ValueOptions } from "../connection/settings.ts";
import { kindInJob } from "./row-builder.ts";

/** What the type of a column depends on. */
export interface TypedColumn {
  readonly name: string;
  /** Undefined if no job can read it. */
  readonly kind: ValueKind | undefined;
  readonly isNullable: boolean;
  /** How deep its arrays are declared to be. */
  readonly dimensions: number;
  /** The members of an enum. */
  readonly labels: readonly string[] | undefined;
}

/** A table, by the name that a job would give it. */
export interface TypedTable {
  readonly name: string;
  readonly columns: readonly TypedColumn[];
}

/** Describes the named tables, or without any, all of the database's. It needs no replication grant. */
export type DescribeRows = (settings: DatabaseSettings, tables: readonly string[]) => Promise<TypedTable[]>;

/** The only global type that the declarations name, which a table must not hide. */
const BYTES = "Uint8Array";

const TYPE_OF_KIND: Readonly<Record<ValueKind | "unknown", string>> = {
  number: "number",
  bigint: "bigint",
  boolean: "boolean",
  text: "string",
  decimal: "string",
  timestamp: "string",
  json: "string",
  binary: BYTES,
  unknown: "unknown",
};

/**
 * A module with an interface for each table, and one for the database that has them all by their names. Whatever a
 * name or a label holds, it stays text.
 */
export function declareRows(database: string, tables: readonly TypedTable[], values: ValueOptions): string {
  const taken = new Set([BYTES]);
  // Two ways to write a name may have found the same table.
  const distinct = new Map(tables.map((table) => [table.name, table]));
  const named = [...distinct.values()].map((table) => ({
    ...table,
    type: claim(typeNameOf(table.name, "Table"), taken),
  }));

  const rows = named.map(({ name, type, columns }) =>
    declare(
      `A row of ${literal(name)}.`,
      type,
      columns.map((column) => memberOf(column, values)),
    ),
  );

  const stem = typeNameOf(database, "Database");
  const whole = declare(
    `The tables of ${literal(database)}.`,
    claim(taken.has(stem) ? `${stem}Database` : stem, taken),
    named.map(({ name, type }) => `${keyOf(name)}: ${type};`),
  );
  return [...rows, whole].join("\n");
}

function declare(comment: string, type: string, members: readonly string[]): string {
  const body = members.map((member) => `  ${member}\n`).join("");
  return `/** ${comment.replaceAll("*/", "*\\/")} */\nexport interface ${type} {\n${body}}\n`;
}

/** Reserves the type name `stem`, with a number appended if it is taken already. */
function claim(stem: string, taken: Set<string>): string {
  let name = stem;
  for (let number = 2; taken.has(name); number++) {
    name = `${stem}_${number}`;
  }
  taken.add(name);
  return name;
}

function keyOf(name: string): string {
  return /^[A-Za-z_$][\w$]*$/.test(name) ? name : literal(name);
}

/** `sales.order_items` is `SalesOrderItems`. No reserved word starts with a capital. `prefix` goes before a digit. */
function typeNameOf(sqlName: string, prefix: string): string {
  const words = sqlName.match(/(?:(?!_)\p{ID_Continue})+/gu) ?? [];
  const name = words.map((word) => word.replace(/^./u, (first) => first.toUpperCase())).join("");
  return /^\p{ID_Start}/u.test(name) ? name : `${prefix}${name}`;
}

function memberOf({ name, kind, isNullable, dimensions, labels }: TypedColumn, values: ValueOptions): string {
  const key = keyOf(name);
  if (kind === undefined) {
    return `// ${key} cannot be read. Leave it out with the columns option.`;
  }

  const scalar = labels?.length
    ? labels.map(literal).join(" | ")
    : TYPE_OF_KIND[kindInJob(kind, values) ?? "unknown"];
  const orNull = (type: string): string => (type === "unknown" ? type : `${type} | null`);
  // No constraint keeps null out of an array.
  const type = dimensions === 0 ? scalar : `(${orNull(scalar)})${"[]".repeat(dimensions)}`;
  return `${key}: ${isNullable ? orNull(type) : type};`;
}

/** A string literal. JSON leaves some Unicode line breaks unescaped, and they would end a line comment. */
function literal(text: string): string {
  return JSON.stringify(text).replace(
    /[\u0085\u2028\u2029]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

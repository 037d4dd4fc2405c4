// Turns a database table's stored values into the row objects that a job sees. It applies the value options, such as
// `decimals: "number"`, and leaves out the columns that the job does not read. This runs for every change, so each
// table gets a compiled function.

import type { Column, Row, TableConsumers, ValueKind } from "../../connector.ts";
import { fromJson, JobError, objectLiteral, toMillis } from "../../connector.ts";
import type { ValueOptions } from "../connection/settings.ts";
import type { TableSchema, Values } from "./reader.ts";

/** Makes a new row object, as the job sees it, from stored values. */
export type RowBuilder = (values: Values) => Row;

/** The options of a `table(...)` call that decide which columns its rows have, and in what form. */
export interface RowForm {
  readonly columns: readonly string[] | undefined;
  readonly values: ValueOptions;
  /** The name of an added column that holds each row's table name. */
  readonly origin?: string;
}

/** Those options, with the columns that the job reads. */
type ProjectedForm = RowForm & Pick<TableConsumers, "projection">;

type OptionConversion = (value: never, column: string) => unknown;

/** The kind of a column's values once the value options have converted them. Parsed JSON may be anything. */
export function kindInJob(kind: ValueKind | undefined, options: ValueOptions): ValueKind | undefined {
  if (kind === undefined || conversionOf(kind, options) === undefined) {
    return kind;
  }
  return kind === "json" ? undefined : "number";
}

/** Compiles the function that builds a table's rows. `tableName` is the value of the form's `origin` column. */
export function rowBuilderOf(schema: TableSchema, form: ProjectedForm, tableName: string): RowBuilder {
  const columns = projectedColumns(schema, form);
  const converters: ((value: unknown) => unknown)[] = [];

  const names = columns.map(([, { name }]) => name);
  const expressions = columns.map(([index, { name, kind }]) => {
    const conversion = conversionOf(kind, form.values);
    if (conversion === undefined) {
      return `values[${index}]`;
    }
    converters[index] = converterOf(conversion, `${schema.table}.${name}`);
    return `converters[${index}](values[${index}])`;
  });

  if (form.origin !== undefined && (form.projection?.has(form.origin) ?? true)) {
    names.push(form.origin);
    expressions.push("tableName");
  }

  const code = `return (values) => (${objectLiteral(names, expressions)});`;
  return new Function("converters", "tableName", code)(converters, tableName) as RowBuilder;
}

/** The stored columns that rows are built from, each with its index among the stored values. */
export function projectedColumns(schema: TableSchema, form: ProjectedForm): [number, Column][] {
  const all = [...schema.columns.entries()];
  const chosen = form.columns?.flatMap((wanted) => all.filter(([, { name }]) => name === wanted)) ?? all;
  return chosen.filter(([, { name }]) => form.projection?.has(name) ?? true);
}

function conversionOf(kind: ValueKind, options: ValueOptions): OptionConversion | undefined {
  const conversions: Partial<Record<ValueKind, OptionConversion | false>> = {
    decimal: options.decimals === "number" && ((text: string) => Number(text)),
    bigint: options.bigints === "number" && toSafeNumber,
    timestamp: options.timestamps === "millis" && timestampToMillis,
    json: options.json === "parsed" && ((text: string) => fromJson(text)),
  };
  return conversions[kind] || undefined;
}

function converterOf(conversion: OptionConversion, column: string): (value: unknown) => unknown {
  return function convert(value: unknown): unknown {
    if (value === null) {
      return null;
    }
    return Array.isArray(value) ? value.map(convert) : conversion(value as never, column);
  };
}

function toSafeNumber(value: bigint, column: string): number {
  if (!Number.isSafeInteger(Number(value))) {
    const advice = 'Remove the option bigints: "number", and start with --rebuild.';
    throw new JobError(
      "fatal",
      `${column} holds ${value}, which is beyond 2^53 and would be rounded. ${advice}`,
    );
  }
  return Number(value);
}

function timestampToMillis(text: string, column: string): number {
  const millis = text.endsWith("infinity") ? Number(text.replace("inf", "Inf")) : toMillis(text);
  if (millis === undefined) {
    const advice = 'Remove the option timestamps: "millis", and start with --rebuild.';
    throw new JobError(
      "fatal",
      `${column} holds ${text}, which has no form in epoch milliseconds. ${advice}`,
    );
  }
  return millis;
}

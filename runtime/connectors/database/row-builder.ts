import { fromJson } from "../../data/json.ts";
import { objectLiteral } from "../../data/row.ts";
import type { Column, Row, Shape, ValueKind } from "../../data/schema.ts";
import { toMillis } from "../../data/time.ts";
import { JobError } from "../../errors.ts";
import type { TableSchema, Values } from "./reader.ts";
import type { ValueOptions } from "./settings.ts";

/** Makes a new row object, as the job sees it, from stored values. */
export type RowBuilder = (values: Values) => Row;

/** What decides how a table's rows look. */
export interface RowForm {
  readonly columns: readonly string[] | undefined;
  readonly values: ValueOptions;
}

type Conversion = (value: never, column: string) => unknown;

/** The shape of a table's rows. */
export function shapeOf(schema: TableSchema, form: RowForm): Shape {
  const columns = selectColumns(schema, form).map(([, column]): Column => {
    const converted = column.kind !== "json" && conversionOf(column.kind, form.values) !== undefined;
    return converted ? { ...column, kind: "number" } : column;
  });
  return { columns, exact: true };
}

/** Compiles the function that builds a table's rows. */
export function rowBuilderOf(schema: TableSchema, form: RowForm): RowBuilder {
  const columns = selectColumns(schema, form);
  const converters: ((value: unknown) => unknown)[] = [];

  const expressions = columns.map(([index, { name, kind }]) => {
    const conversion = conversionOf(kind, form.values);
    if (conversion === undefined) {
      return `values[${index}]`;
    }
    converters[index] = converterOf(conversion, `${schema.table}.${name}`);
    return `converters[${index}](values[${index}])`;
  });

  const names = columns.map(([, { name }]) => name);
  return new Function("converters", `return (values) => (${objectLiteral(names, expressions)});`)(
    converters,
  ) as RowBuilder;
}

function selectColumns(schema: TableSchema, form: RowForm): [number, Column][] {
  const all = [...schema.columns.entries()];
  const find = (name: string): [number, Column] => {
    const found = all.find(([, column]) => column.name === name);
    if (found === undefined) {
      throw new JobError(
        "settings",
        `${schema.table}: there is no column "${name}". Correct the columns option.`,
      );
    }
    return found;
  };
  return form.columns?.map(find) ?? all;
}

function conversionOf(kind: ValueKind, options: ValueOptions): Conversion | undefined {
  const conversions: Partial<Record<ValueKind, Conversion | false>> = {
    decimal: options.decimals === "number" && ((text: string) => Number(text)),
    bigint: options.bigints === "number" && toSafeNumber,
    timestamp: options.timestamps === "millis" && timestampToMillis,
    json: options.json === "parsed" && ((text: string) => fromJson(text)),
  };
  return conversions[kind] || undefined;
}

function converterOf(conversion: Conversion, column: string): (value: unknown) => unknown {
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

// A trace is what the planner knows of a value before any row flows: its structure, its type, and which source
// columns it is a copy of. A row's trace travels through the plan as its rows will.

import { commonType } from "../../data/comparison/rules.ts";
import type { ColumnProblem, Schema, SchemaColumn, ValueType } from "../../data/schema.ts";

/** A column of a source. `read` names the source's node in the plan. */
export interface Origin {
  readonly read: string;
  readonly column: string;
}

interface Traced {
  /** Whether it may differ when it is computed a second time from the same source rows. */
  readonly isVolatile?: boolean;
  /**
   * Probes the job's function to find out more, which is done only where the value is compared. An unknown value may have
   * it, and so may a scalar in whose place a helper may have put another value.
   */
  readonly reveal?: () => Trace;
}

/** A value that the planner does not look into: a column's, a constant, or the result of arithmetic. */
export interface ScalarTrace extends Traced {
  readonly is: "scalar";
  readonly valueType: ValueType;
  readonly origins: readonly Origin[];
  /** A function made it. Its kind helps to draft a table, but says nothing of how it compares. */
  readonly isComputed?: boolean;
  readonly constant?: unknown;
  /** A constant of another kind may stand in its place. It still compares by its type, but no sink can count on that. */
  readonly isMixed?: boolean;
}

export interface FieldTrace {
  readonly trace: Trace;
  readonly isOptional?: boolean;
  /** Whether it is always undefined, which a sink takes for no column at all. */
  readonly isUndefined?: boolean;
  /** Whether it has come all the way from a source without being named by the job, as through a spread. */
  readonly isCarried?: boolean;
  /** Why no row has it. Reading it is an error. */
  readonly problem?: ColumnProblem;
}

/** An object, or a tuple, whose fields are named by their indexes. */
export interface RowTrace extends Traced {
  readonly is: "row";
  readonly fields: ReadonlyMap<string, FieldTrace>;
  /** The source nodes whose columns it carries under their own names, including any that they gain. */
  readonly reads: readonly string[];
  /** Present if the object may have other fields than those listed. Each of them is traced as a field of this value. */
  readonly rest?: UnknownTrace;
  /** For a row that was handed to a helper: probes whether the helper has added a field of this name. */
  readonly mayGain?: (name: string) => boolean;
  readonly isTuple?: boolean;
  /** Whether there may be null in its place, as for the missing side of an outer join. */
  readonly isNullable?: boolean;
}

/** An array of any length. */
export interface ListTrace extends Traced {
  readonly is: "list";
  readonly item: Trace;
}

export interface UnknownTrace extends Traced {
  readonly is: "unknown";
  /** Where in a source's rows it lies, if it is a plain copy from there. */
  readonly path?: string;
}

/** What is known of a value. The trace `null` stands for a value that is always null or undefined. */
export type Trace = ScalarTrace | RowTrace | ListTrace | UnknownTrace | (Traced & { readonly is: "null" });

/** Told of each value that can no longer be followed. */
export type OnLost = (trace: Trace) => void;

export const UNKNOWN: UnknownTrace = { is: "unknown" };
export const NULL: Trace = { is: "null" };

/** A value that livejoin itself makes. */
export function scalar(valueType: ValueType): ScalarTrace {
  return { is: "scalar", valueType, origins: [] };
}

/** An object with exactly these fields, all named by the job or by livejoin. */
export function rowOf(fields: Iterable<readonly [name: string, trace: Trace]>): RowTrace {
  return { is: "row", fields: new Map(Array.from(fields, ([name, trace]) => [name, { trace }])), reads: [] };
}

/** The rows of a source's node. Only a source that knows all of its columns can leave some out. */
export function traceOfSource(read: string, { columns, exact }: Schema): RowTrace {
  const fields = columns.map(({ name, isOptional, problem, ...valueType }): [string, FieldTrace] => [
    name,
    {
      trace: { is: "scalar", valueType, origins: exact ? [{ read, column: name }] : [] },
      isOptional: isOptional || !exact,
      isCarried: exact,
      problem,
    },
  ]);
  return {
    is: "row",
    fields: new Map(fields),
    reads: exact ? [read] : [],
    rest: exact ? undefined : { ...UNKNOWN, path: read },
  };
}

/** What lies under `name` in a value. `"*"` is any item of an array, for which `onLost` is as in `either`. */
export function fieldOf(trace: Trace, name: string, onLost?: OnLost): Trace {
  const { isVolatile } = trace;
  switch (trace.is) {
    case "null":
      return trace;
    case "list":
      return name === "length" ? { ...scalar({ kind: "number" }), isVolatile } : trace.item;
    case "row": {
      const isAnyItem = name === "*" && trace.isTuple;
      const field = isAnyItem ? either(fieldTraces(trace), onLost) : trace.fields.get(name)?.trace;
      const rest =
        trace.rest ?? (field === undefined && trace.mayGain?.(name) ? asVolatile(UNKNOWN) : undefined);
      return field ?? (rest === undefined ? { is: "null", isVolatile } : fieldOf(rest, name));
    }
    case "scalar": {
      const isItem = trace.valueType.array && /^(\*|\d+)$/.test(name);
      return isItem
        ? { ...trace, valueType: { ...trace.valueType, array: false } }
        : { is: "unknown", isVolatile };
    }
    case "unknown":
      return {
        is: "unknown",
        isVolatile,
        path: trace.path && `${trace.path}.${name}`,
        reveal: trace.reveal && (() => fieldOf(revealed(trace), name)),
      };
  }
}

/** The trace after probing, where that is possible. */
export function revealed(trace: Trace): Trace {
  return trace.reveal ? revealed(trace.reveal()) : trace;
}

/** The source columns that a value is a copy of. */
export function originsOf(trace: Trace): readonly Origin[] {
  return trace.is === "scalar" ? trace.origins : [];
}

/** The values inside a value. */
export function childrenOf(trace: Trace): Trace[] {
  if (trace.is === "row") {
    return [...fieldTraces(trace), ...(trace.rest ? [trace.rest] : [])];
  }
  return trace.is === "list" ? [trace.item] : [];
}

function fieldTraces(row: RowTrace): Trace[] {
  return Array.from(row.fields.values(), (field) => field.trace);
}

/** The row's fields, each with another trace. */
export function mapFields(row: RowTrace, map: (trace: Trace, name: string) => Trace): RowTrace["fields"] {
  return new Map(
    Array.from(row.fields, ([name, field]) => [name, { ...field, trace: map(field.trace, name) }]),
  );
}

/** Whether any part of a value is volatile. */
export function hasVolatile(trace: Trace): boolean {
  return trace.isVolatile === true || childrenOf(trace).some(hasVolatile);
}

/** The same value, with every part of it volatile. */
export function asVolatile<T extends Trace>(trace: T): T {
  if (trace.is === "row") {
    const rest = trace.rest && asVolatile(trace.rest);
    return { ...trace, fields: mapFields(trace, asVolatile), rest, isVolatile: true };
  }
  return { ...trace, ...(trace.is === "list" && { item: asVolatile(trace.item) }), isVolatile: true };
}

/**
 * A value that is one of several. If they are too unlike to be described as one, it is unknown, and `onLost` is told
 * of each, since later reads of it can no longer be followed.
 */
export function either(all: readonly Trace[], onLost: OnLost = () => undefined): Trace {
  const options = all.filter(({ is }) => is !== "null");
  const isVolatile = all.some((option) => option.isVolatile);
  const [first] = options;

  if (first === undefined) {
    return { is: "null", isVolatile };
  }
  const canReveal = options.some((option) => option.reveal);
  const reveal = canReveal ? (): Trace => either(options.map(revealed)) : undefined;
  if (options.every((option) => option.is === "scalar")) {
    return { ...eitherScalar(options), isVolatile, reveal };
  }
  const isTuple = first.is === "row" && first.isTuple;
  if (options.every((option): option is RowTrace => option.is === "row" && !option.isTuple === !isTuple)) {
    const row = eitherRow(options, onLost);
    return { ...row, isNullable: row.isNullable || options.length < all.length, isVolatile };
  }
  if (options.every((option) => option.is === "list" || (option.is === "row" && option.isTuple))) {
    return { is: "list", item: either(options.flatMap(childrenOf), onLost), isVolatile };
  }

  options.forEach(onLost);
  return { is: "unknown", isVolatile: options.some(hasVolatile), reveal };
}

/** As in SQL's COALESCE, a constant takes the type of the columns that it stands in for. */
function eitherScalar(options: readonly ScalarTrace[]): ScalarTrace {
  const [only] = options;
  if (only !== undefined && options.length === 1) {
    return only;
  }

  const variables = options.filter(({ constant }) => constant === undefined);
  const typed = variables.length > 0 ? variables : options;
  const types = typed.map(({ valueType }) => valueType);
  const { kind, array, type } = types.length === 1 ? (types[0] as ValueType) : commonType(types);
  const longest = Math.max(
    ...options.map(({ constant }) => (typeof constant === "string" ? constant.length : 0)),
  );
  const isTooShort = type?.length !== undefined && type.family === "text" && type.length < longest;
  const { length: _, ...unlimited } = type ?? {};

  return {
    is: "scalar",
    valueType: { kind, array, type: isTooShort ? { ...unlimited, family: "text", declared: "text" } : type },
    origins: options.flatMap(({ origins }) => origins),
    isComputed: typed.some((option) => option.isComputed),
    isMixed: options.some(
      ({ isMixed, constant }) => isMixed || (constant !== undefined && !isOfKind(constant, kind)),
    ),
  };
}

function isOfKind(constant: unknown, kind: ValueType["kind"]): boolean {
  if (typeof constant === "string") {
    return kind === "text" || kind === "decimal" || kind === "timestamp" || kind === "json";
  }
  return typeof constant === "boolean"
    ? kind === "boolean"
    : kind === "number" || kind === "bigint" || kind === "decimal";
}

function eitherRow(options: readonly RowTrace[], onLost: OnLost): RowTrace {
  const names = new Set(options.flatMap(({ fields }) => [...fields.keys()]));
  const fields = Array.from(names, (name): [string, FieldTrace] => {
    const present = options.flatMap((option) => option.fields.get(name) ?? []);
    const values = options.map((option) => fieldOf(option, name));
    const isOptional = present.length < options.length || present.some((field) => field.isOptional);
    return [name, { ...eitherField(present, either(values, onLost)), isOptional }];
  });

  const rests = options.flatMap(({ rest }) => rest ?? []);
  return {
    is: "row",
    fields: new Map(fields),
    reads: [...new Set(options.flatMap(({ reads }) => reads))],
    rest: rests.length === 0 ? undefined : (either(rests) as UnknownTrace),
    mayGain: (name) => options.some(({ mayGain }) => mayGain?.(name)),
    isTuple: options[0]?.isTuple,
    isNullable: options.some(({ isNullable }) => isNullable),
  };
}

/** A field that is one of several, whose value is `trace`. */
export function eitherField(options: readonly FieldTrace[], trace: Trace): FieldTrace {
  return {
    trace,
    isUndefined: options.every(({ isUndefined }) => isUndefined),
    isCarried: options.every(({ isCarried }) => isCarried),
    problem: options.find(({ problem }) => problem !== undefined)?.problem,
  };
}

/** The columns of a table or stream whose rows are `trace`, for the threads. `has` picks those that really arrive. */
export function schemaOf(trace: Trace, has: (name: string, field: FieldTrace) => boolean): Schema {
  if (trace.is !== "row" || trace.isTuple) {
    return { columns: [], exact: false };
  }

  const columns = [...trace.fields]
    .filter(([name, field]) => has(name, field) && !field.isUndefined)
    .map(
      ([name, { trace: value, isOptional }]): SchemaColumn => ({ name, ...valueTypeOf(value), isOptional }),
    );
  return { columns, exact: trace.rest === undefined };
}

/** A sink takes an object or a mixed array as JSON. */
function valueTypeOf(trace: Trace): ValueType {
  if (trace.is === "scalar") {
    return trace.isMixed || trace.reveal ? {} : trace.valueType;
  }
  if (trace.is === "list" && trace.item.is === "scalar" && !trace.item.valueType.array) {
    return { ...valueTypeOf(trace.item), array: true };
  }
  return trace.is === "row" || trace.is === "list" ? { kind: "json" } : {};
}

// The abstract values that the interpreter computes with. Each stands for all that an expression may be at run time.

import type { Function as FunctionNode } from "acorn";
import type { ValueKind } from "../../data/schema.ts";
import type { ArgumentPath, ArgumentRead, Expression, ObjectPart } from "./summary.ts";

/** An argument, or an object or array that the function made. Its content is in a cell, so aliases see changes. */
export interface Reference {
  readonly is: "reference";
  readonly cell: string;
}

/** A local variable or parameter. */
export interface Variable {
  readonly cell: string;
  /** Reads that count only if the variable is used, as that of `secret` in `({ secret, ...rest }) => rest`. */
  readonly readsIfUsed: ArgumentRead[];
}

/** The variables that are visible at one place in the text. */
export interface LexicalScope {
  readonly variables: ReadonlyMap<string, Variable>;
  readonly parent?: LexicalScope;
}

/** A function that is written inside the one being read. */
export interface Closure {
  readonly is: "closure";
  readonly site: string;
  readonly node: FunctionNode;
  readonly scope: LexicalScope;
  /** Whether its `this` is that of the code around the job's function, as an arrow function's may be. */
  readonly hasOuterThis: boolean;
}

/** One step in building an object. A spread holds a copy, which later assignments to the original do not change. */
export type ObjectField = ObjectPart<Value>;

export interface ObjectContent {
  readonly is: "object";
  readonly parts: readonly ObjectField[];
}

export interface ListContent {
  readonly is: "list";
  readonly items: readonly Value[];
  readonly isTuple: boolean;
}

/** A value that is not a choice among several. */
export type Option =
  | Extract<Expression, { is: "access" | "constant" | "computed" | "unknown" }>
  | Reference
  | Closure
  | ObjectContent
  | ListContent
  /** A name from outside the function, with the fields read from it: `Math.max`, or a captured `limits.upper`. */
  | { readonly is: "global"; readonly name: string };

/** All that an expression may be. */
export type Value = Option | { readonly is: "either"; readonly options: readonly Option[] };

/** The step of a path that stands for any item of an array. */
export const ANY_ITEM = "*";

export const UNKNOWN = { is: "unknown" } as const;
export const UNDEFINED: Option = { is: "constant", value: undefined };
/** The value of an expression that never has one, such as a call that throws. */
export const NEVER: Value = { is: "either", options: [] };
/** Fields of which not even the names are known. */
export const UNKNOWN_FIELDS = spreadOf(UNKNOWN);

/** A new value that is no object. */
export function computed(kind?: ValueKind): Option {
  return { is: "computed", kind };
}

/** What lies one step inside `access`. */
export function inside(access: ArgumentPath, name: string): ArgumentPath {
  return { ...access, path: [...access.path, name] };
}

/** Whether a step of a path names an item of an array. */
export function isIndex(name: string): boolean {
  return name === ANY_ITEM || /^(0|[1-9]\d*)$/.test(name);
}

/** Whether `inner` may be `outer`, or lie inside it. */
export function mayContain(outer: ArgumentPath, inner: ArgumentPath): boolean {
  return (
    outer.argument === inner.argument &&
    outer.path.length <= inner.path.length &&
    outer.path.every((name, at) => name === inner.path[at] || [name, inner.path[at]].includes(ANY_ITEM))
  );
}

export function isNullish(value: Value): boolean {
  return value.is === "constant" && (value.value === null || value.value === undefined);
}

/** Each thing that the value may be. */
export function optionsOf(value: Value): readonly Option[] {
  return value.is === "either" ? value.options : [value];
}

/** The values without repeats, in the order in which they first occur. */
export function distinct<T extends Value>(values: readonly T[]): T[] {
  return [...new Map(values.map((value) => [keyOf(value), value])).values()];
}

/** One of these values. The options of the result are distinct, and none is itself a choice. */
export function either(values: readonly Value[]): Value {
  const options = distinct(values.flatMap(optionsOf));
  return options.length === 1 && options[0] ? options[0] : { is: "either", options };
}

export function objectOf(parts: readonly ObjectField[]): ObjectContent {
  return { is: "object", parts };
}

/** The part `...value` of an object. */
export function spreadOf(value: Value): ObjectField {
  return { spread: value, except: [] };
}

/** An array with any number of any of these values. */
export function listOf(values: readonly Value[]): ListContent {
  return { is: "list", items: optionsOf(either(values)), isTuple: false };
}

const keys = new WeakMap<Value, string>();

/** Text that is equal for equal values. Its length is also the measure of a value's size. */
export function keyOf(value: Value): string {
  return keys.getOrInsertComputed(value, serialize);
}

export function keyOfField(field: ObjectField): string {
  return "name" in field
    ? `${JSON.stringify(field.name)}:${keyOf(field.value)}`
    : `...${keyOf(field.spread)}-${JSON.stringify(field.except)}`;
}

function serialize(value: Value): string {
  switch (value.is) {
    case "access":
      return `$${value.argument}${JSON.stringify(value.path)}`;
    case "constant":
      return `${typeof value.value}${JSON.stringify(String(value.value))}`;
    case "computed":
      return `computed ${value.kind}`;
    case "unknown":
      return "?";
    case "reference":
      return `&${value.cell}`;
    case "closure":
      return `=>${value.site}`;
    case "global":
      return `global${JSON.stringify(value.name)}`;
    case "object":
      return `{${value.parts.map(keyOfField).join()}}`;
    case "list":
      return `[${value.items.map(keyOf).join()}]${value.isTuple}`;
    case "either":
      return `(${value.options.map(keyOf).sort().join("|")})`;
  }
}

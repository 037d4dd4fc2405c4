import { excerpt } from "../data/json.ts";
import { compositeKey, decimalKey, type Key, toKey } from "../data/key.ts";
import type { ValueKind } from "../data/schema.ts";
import { JobError } from "../errors.ts";
import { checkColumn, kindsOf, type Reader, readerOf, type Selector } from "./column.ts";
import { LEFT, RIGHT, type RowContext, type Side, type Site } from "./operator.ts";
import { judgeKeyLengths, judgeKeys, KEY_TYPES } from "./sightings.ts";

/** A column name, a list of names, or a function that gives a value or a list of values. */
export type KeySelector = Selector | readonly Selector[];

/** The keys of a join's two sides. */
export type JoinKeys = readonly [left: KeySelector, right: KeySelector];

/** A key's selectors as a list. */
export function partsOf(key: KeySelector): readonly Selector[] {
  return Array.isArray(key) ? key : [key as Selector];
}

/** A key in a form that can be stored as part of an operator's settings. */
export function describeKey(key: KeySelector): string[] {
  return partsOf(key).map((part) => (typeof part === "string" ? part : "(function)"));
}

/** Reads a key's value as the job sees it: a list if it has several parts. */
export function keyValueReader(key: KeySelector, context: RowContext, input: number): Reader {
  const readers = partsOf(key).map((part) => readerOf(part, context, input));
  return readers.length === 1 ? (readers[0] as Reader) : (row) => readers.map((read) => read(row));
}

/** The kind of each part of a key, where it is known. */
export function keyKinds(key: KeySelector, site: Site, input: number): (ValueKind | undefined)[] {
  const kinds = partsOf(key).map((part) => kindsOf(part, site.inputs[input]));
  return kinds.length === 1 ? kinds.flat() : kinds.map(([kind]) => kind);
}

/** Throws if the input is known to lack one of the key's columns. */
export function checkKey(key: KeySelector, site: Site, input: number): void {
  for (const part of partsOf(key)) {
    checkColumn(part, site, input);
  }
}

const TYPE_OF_KIND: Partial<Record<ValueKind, number>> = {
  number: KEY_TYPES.numbers,
  bigint: KEY_TYPES.numbers,
  decimal: KEY_TYPES.numbers,
  text: KEY_TYPES.text,
  timestamp: KEY_TYPES.text,
  boolean: KEY_TYPES.booleans,
  binary: KEY_TYPES.bytes,
};

/** Throws if the schemas already show that the keys can never be equal. */
export function checkJoinKeys(on: JoinKeys, site: Site): void {
  checkKey(on[LEFT], site, LEFT);
  checkKey(on[RIGHT], site, RIGHT);

  const [left, right] = [partsOf(on[LEFT]), partsOf(on[RIGHT])];
  if ([...left, ...right].every((part) => typeof part === "string")) {
    judgeKeyLengths(site.name, 1 << left.length, 1 << right.length);
  }

  if (site.inputs.every((shape) => shape.exact)) {
    const [leftKinds, rightKinds] = [keyKinds(on[LEFT], site, LEFT), keyKinds(on[RIGHT], site, RIGHT)];
    const typeOf = (kind: ValueKind | undefined): number => (kind && TYPE_OF_KIND[kind]) ?? 0;
    for (const [part, kind] of leftKinds.entries()) {
      judgeKeys(site.name, typeOf(kind), typeOf(rightKinds[part]));
    }
  }
}

/** One side's key in a join. It is null if any part is, and a part is decimal if either side's is. */
export function joinKeyReader(on: JoinKeys, context: RowContext, side: Side): (row: unknown) => Key {
  const read = keyValueReader(on[side], context, side);
  const kinds = [keyKinds(on[LEFT], context, LEFT), keyKinds(on[RIGHT], context, RIGHT)];

  const lengths = context.sightings.watch(["length", context.name, side, 0]);
  const converters: ((value: unknown) => Key)[] = [];
  const convert = (value: unknown, part: number): Key => {
    converters[part] ??= watchedConverter(
      context,
      side,
      part,
      kinds.some((some) => some[part] === "decimal"),
    );
    return converters[part](value);
  };

  return (row) => {
    const value = read(row);
    if (!Array.isArray(value) || value.length === 1) {
      const single: unknown = Array.isArray(value) ? value[0] : value;
      lengths.seen |= single == null ? 0 : 1 << 1;
      return convert(single, 0);
    }

    lengths.seen |= 1 << value.length;
    const parts = value.map(convert);
    return parts.includes(null) ? null : compositeKey(parts);
  };
}

/** A key for grouping, where null is a value like any other. */
export function groupKeyOf(value: unknown, kinds: readonly (ValueKind | undefined)[], operator: string): Key {
  if (!Array.isArray(value)) {
    return convertPart(value, kinds[0] === "decimal", operator);
  }
  return compositeKey(value.map((part, index) => convertPart(part, kinds[index] === "decimal", operator)));
}

/** Reads the grouping key of an operator's only input. */
export function groupKeyReader(key: KeySelector, context: RowContext): (row: unknown) => Key {
  const read = keyValueReader(key, context, LEFT);
  const kinds = keyKinds(key, context, LEFT);
  return (row) => groupKeyOf(read(row), kinds, context.name);
}

function watchedConverter(
  context: RowContext,
  side: Side,
  part: number,
  isDecimal: boolean,
): (value: unknown) => Key {
  const cell = context.sightings.watch(["key", context.name, side, part]);

  return (value: unknown): Key => {
    if (value != null) {
      cell.seen |= isDecimal && typeof value === "string" ? KEY_TYPES.numbers : typeOfKey(value);
    }
    return convertPart(value, isDecimal, context.name);
  };
}

function typeOfKey(value: unknown): number {
  if (typeof value === "string") {
    return KEY_TYPES.text;
  }
  if (typeof value !== "object") {
    return typeof value === "boolean" ? KEY_TYPES.booleans : KEY_TYPES.numbers;
  }
  if (Array.isArray(value)) {
    return KEY_TYPES.lists;
  }
  return value instanceof Uint8Array ? KEY_TYPES.bytes : KEY_TYPES.numbers;
}

function convertPart(value: unknown, isDecimal: boolean, operator: string): Key {
  const key = isDecimal && typeof value === "string" ? decimalKey(value) : toKey(value);
  if (key === undefined) {
    const allowed = "A key is text, a number, a boolean, a date, bytes, or a list of those.";
    throw new JobError("fatal", `${operator}: ${excerpt(value)} cannot be a key. ${allowed}`);
  }
  return key;
}

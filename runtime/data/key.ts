import { Buffer } from "node:buffer";
import { formatDecimal, parseDecimal } from "./decimal.ts";

// Keys and their hash decide where state is stored, so both are part of the stored format.

/** A value in normalized form: equal values have identical keys, so a `Map` can compare them. */
export type Key = string | number | null;

/** Keys hash into this many key groups, and each partition owns a range of them. */
export const KEY_GROUPS = 256;

/** A range of key groups, both ends included. */
export interface GroupRange {
  readonly first: number;
  readonly last: number;
}

/** The range of a thread that has all of an operator's keys. */
export const ALL_GROUPS: GroupRange = { first: 0, last: KEY_GROUPS - 1 };

/** Starts every key that is neither plain text nor a plain number. */
const TAG = "\u0000";

/** The key of one value, or undefined if it cannot be a key. `5` equals `5n`, and text equals only itself. */
export function toKey(value: unknown): Key | undefined {
  switch (typeof value) {
    case "number":
      return Number.isInteger(value) && !Number.isSafeInteger(value) ? `${TAG}n${BigInt(value)}` : value;
    case "string":
      // A leading NUL would look like a tag, and a lone surrogate would not survive encoding as UTF-8.
      return value.charCodeAt(0) === 0 || !value.isWellFormed() ? `${TAG}s${JSON.stringify(value)}` : value;
    case "bigint":
      return Number.isSafeInteger(Number(value)) ? Number(value) : `${TAG}n${value}`;
    case "boolean":
      return `${TAG}${value}`;
    case "undefined":
      return null;
    default:
      return objectKey(value);
  }
}

function objectKey(value: unknown): Key | undefined {
  if (value === null) {
    return null;
  }
  if (value instanceof Date) {
    return value.getTime();
  }
  if (value instanceof Uint8Array) {
    return `${TAG}b${Buffer.from(value).toString("base64")}`;
  }
  if (Array.isArray(value)) {
    const parts = value.map(toKey);
    return parts.includes(undefined) ? undefined : compositeKey(parts as Key[]);
  }
  return undefined;
}

/** The key of decimal text by its value, so that `"5.00"` equals `"5"` and `5`. */
export function decimalKey(text: string): Key {
  const decimal = parseDecimal(text);
  if (decimal === undefined) {
    return /^(NaN|-?Infinity)$/.test(text) ? Number(text) : (toKey(text) as Key);
  }

  const digits = formatDecimal(decimal);
  const shortest = decimal.scale > 0 ? digits.replace(/\.?0*$/, "") : digits;
  const number = Number(shortest);
  const printed = Math.abs(number) <= Number.MAX_SAFE_INTEGER ? parseDecimal(String(number)) : undefined;
  return printed !== undefined && formatDecimal(printed) === shortest ? number : `${TAG}n${shortest}`;
}

/** A key that differs from every value's key. */
export function uniqueKey(id: number): Key {
  return `${TAG}u${id}`;
}

/** Combines several keys into one. Text parts are length-prefixed, so different lists give different keys. */
export function compositeKey(parts: readonly Key[]): Key {
  let key = `${TAG}c`;
  for (const part of parts) {
    key += typeof part === "string" ? `${part.length}:${part}` : `${part};`;
  }
  return key;
}

/** The key group of a key: FNV-1a over text, then MurmurHash3's finaliser. */
export function keyGroup(key: Key): number {
  let hash = typeof key === "number" && (key | 0) === key ? key : hashText(String(key));
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return (hash ^ (hash >>> 16)) & (KEY_GROUPS - 1);
}

function hashText(text: string): number {
  let hash = 0x811c9dc5 | 0;
  for (let index = 0; index < text.length; index++) {
    hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  }
  return hash;
}

/** The number of key groups that are in both ranges. */
export function sharedGroups(a: GroupRange, b: GroupRange): number {
  return Math.max(Math.min(a.last, b.last) - Math.max(a.first, b.first) + 1, 0);
}

/** The partition that owns a key group. */
export function partitionOf(group: number, parallelism: number): number {
  return Math.floor((group * parallelism) / KEY_GROUPS);
}

/** The key groups that a partition owns. */
export function groupsOf(partition: number, parallelism: number): GroupRange {
  return {
    first: Math.ceil((partition * KEY_GROUPS) / parallelism),
    last: Math.ceil(((partition + 1) * KEY_GROUPS) / parallelism) - 1,
  };
}

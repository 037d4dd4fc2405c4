// What is known of the names that a function takes from outside. Any name that is not listed is a captured value.

import type { ValueKind } from "../../data/schema.ts";

/** Standard functions that read their arguments and give a value of this kind. */
const RESULT_KINDS: readonly (readonly [RegExp, ValueKind])[] = [
  [/^(Number|(Number\.)?parse(Int|Float)|Math\.(?!random$)[a-z]\w*|Date\.(parse|UTC))$/, "number"],
  [/^(String(\.from(CharCode|CodePoint))?|JSON\.stringify|(en|de)codeURI(Component)?|atob|btoa)$/, "text"],
  [/^BigInt(\.as(Int|Uint)N)?$/, "bigint"],
  [/^(Boolean|isNaN|isFinite|Number\.is[A-Z]\w*|Array\.isArray|Object\.(is|hasOwn))$/, "boolean"],
  [/^Object\.prototype\.hasOwnProperty\.call$/, "boolean"],
];

/** The other functions that give equal results for equal arguments. */
const DETERMINISTIC = new Set([
  ...["Object.keys", "Object.values", "Object.entries", "Object.fromEntries", "Object.groupBy"],
  ...["Object.assign", "Object.freeze", "structuredClone", "JSON.parse"],
  ...["Array", "Array.from", "Array.of", "Map", "Map.groupBy", "Set", "RegExp", "String.raw"],
  ...["Error", "TypeError", "RangeError", "SyntaxError", "URL", "URLSearchParams"],
  ...["Uint8Array", "Uint8Array.from", "DataView", "TextDecoder", "TextEncoder", "Buffer.from"],
]);

/** Names that keep a function pure only when they lead to one of the functions above, as `Math` does in `Math.max`. */
export const NAMESPACES = /^(Math|Date|JSON|Buffer|Object(\.prototype(\.hasOwnProperty)?)?)$/;

export const NUMERIC_CONSTANTS = /^(NaN|Infinity|Math\.[A-Z][A-Z\d_]*|Number\.([A-Z_]+|NaN))$/;

/** What reads the clock or a random number, and how a message writes it. */
export const NONDETERMINISTIC = new Map([
  ["Date.now", "Date.now()"],
  ["performance.now", "performance.now()"],
  ["Math.random", "Math.random()"],
  ["crypto.randomUUID", "crypto.randomUUID()"],
  ["crypto.getRandomValues", "crypto.getRandomValues"],
  ["Temporal.Now", "Temporal.Now"],
  ["process.hrtime", "process.hrtime"],
  ["Bun.nanoseconds", "Bun.nanoseconds"],
]);

/** The kind of what a standard function gives, if that is never an object. */
export function resultKind(name: string): ValueKind | undefined {
  return RESULT_KINDS.find(([pattern]) => pattern.test(name))?.[1];
}

/** Whether this is a standard function that gives equal results for equal arguments. */
export function isDeterministic(name: string): boolean {
  return DETERMINISTIC.has(name) || resultKind(name) !== undefined;
}

/**
 * Whether a function stays pure if it passes this value to code that is not followed. `Math` fails, since it holds
 * `Math.random`.
 */
export function isHarmlessValue(name: string): boolean {
  return isDeterministic(name) && name !== "Object.assign";
}

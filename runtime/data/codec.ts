// Encodes plain data as msgpack, for batches and stored records. It also makes safe the object keys that msgpackr
// would alter.

import { Buffer } from "node:buffer";
// The package's main entry also loads streams and a native add-on, which takes every thread three times as long.
import { Packr, RESET_BUFFER_MODE } from "msgpackr/pack";
import { JobError, messageOf } from "../failures/errors.ts";
import { LARGE_BYTES, makeRoomFor } from "./large.ts";
import { isPlainObject } from "./row.ts";

/** Encoded bytes that own their buffer, and so can be transferred to another thread. */
export type Bytes = Uint8Array<ArrayBuffer>;

/**
 * msgpackr renames the first of these keys and takes the second for one of its own. Given both, it writes to
 * `Array.prototype`, so it must never see them. Both are legal column names.
 */
const RESERVED_KEYS = ["__proto__", "__keys__"];

const FIRST_BUFFER_BYTES = 8192;

function createPackr(): Packr {
  return new Packr({ moreTypes: true, useBigIntExtension: true, copyBuffers: true });
}

let packr = createPackr();

/** Encodes plain data as self-contained msgpack. Batches and records are made with it. */
export function encode(value: unknown): Bytes {
  const packed = packDirectly(value) ?? packEscaped(value);
  if (packed.length < LARGE_BYTES) {
    return new Uint8Array(packed);
  }

  // msgpackr would keep its grown buffer forever. So it gets a new one, and the caller gets the large one uncopied.
  packr.useBuffer(Buffer.allocUnsafeSlow(FIRST_BUFFER_BYTES));
  return new Uint8Array(packed.buffer as ArrayBuffer, packed.byteOffset, packed.length);
}

/** Reverses `encode`. The caller vouches for the type. */
export function decode<T>(bytes: Uint8Array): T {
  makeRoomFor(bytes.length);
  const [escaped, value] = packr.unpack(bytes) as [boolean, unknown];
  return (escaped ? renameKeys(value, (key) => key.slice(1)) : value) as T;
}

function packDirectly(value: unknown): Buffer | undefined {
  try {
    // The result is copied at once, so msgpackr can use the same warm memory every time.
    return hasReservedKey(value) ? undefined : packr.pack([false, value], RESET_BUFFER_MODE);
  } catch {
    return undefined;
  }
}

/** It overflows the stack on a cycle. */
function hasReservedKey(value: unknown): boolean {
  if (typeof value !== "object" || value === null || ArrayBuffer.isView(value)) {
    return false;
  }
  if (Array.isArray(value) || value instanceof Map || value instanceof Set) {
    return [...value].some(hasReservedKey);
  }

  const object = value as { toJSON?: () => unknown; cause?: unknown };
  if (!isPlainObject(value) && object.toJSON !== undefined) {
    return hasReservedKey(object.toJSON());
  }
  const items = value instanceof Error ? [value.cause] : Object.values(object);
  return RESERVED_KEYS.some((key) => Object.hasOwn(object, key)) || items.some(hasReservedKey);
}

/** Prefixes every key with `$`. It is slow, and is for data with a key that JavaScript or msgpackr treats specially. */
function packEscaped(value: unknown): Buffer {
  packr = createPackr();
  try {
    return packr.pack([true, renameKeys(value, (key) => `$${key}`)]);
  } catch (cause) {
    const advice = "Rows must be plain data, without functions, symbols or cycles.";
    throw new JobError("fatal", `A row cannot be encoded: ${messageOf(cause)} ${advice}`, { cause });
  }
}

function renameKeys(value: unknown, rename: (key: string) => string): unknown {
  const visit = (item: unknown): unknown => renameKeys(item, rename);

  if (Array.isArray(value)) {
    return value.map(visit);
  }
  if (value instanceof Map) {
    return new Map([...value].map((entry) => visit(entry) as [unknown, unknown]));
  }
  if (value instanceof Set) {
    return new Set([...value].map(visit));
  }
  if (Object.prototype.toString.call(value) !== "[object Object]") {
    return value;
  }

  const object = value as { toJSON?: () => unknown };
  if (!isPlainObject(value) && object.toJSON !== undefined) {
    return visit(object.toJSON());
  }
  return Object.fromEntries(Object.entries(object).map(([key, item]) => [rename(key), visit(item)]));
}

/** What a reference or a number takes in an array. */
const SLOT_BYTES = 8;
/** What a string, an array or another object takes beyond its contents. */
const OBJECT_BYTES = 32;
/** Text may be held as UTF-16. */
const CHARACTER_BYTES = 2;
const LONGEST_SMALL_BIGINT = 2n ** 64n;

/** An estimate of the heap that plain data takes, for bounding a cache. */
export function heapBytes(value: unknown): number {
  if (typeof value === "string") {
    return OBJECT_BYTES + value.length * CHARACTER_BYTES;
  }
  if (typeof value === "bigint") {
    const isSmall = value < LONGEST_SMALL_BIGINT && -value < LONGEST_SMALL_BIGINT;
    return OBJECT_BYTES + (isSmall ? 0 : value.toString(16).length / 2);
  }
  return typeof value === "object" && value !== null ? OBJECT_BYTES + contentBytes(value) : SLOT_BYTES;
}

function contentBytes(object: object): number {
  if (ArrayBuffer.isView(object)) {
    return object.byteLength;
  }

  const isIterable = Array.isArray(object) || object instanceof Map || object instanceof Set;
  let bytes = 0;
  for (const item of isIterable ? (object as Iterable<unknown>) : Object.values(object)) {
    bytes += heapBytes(item);
  }
  return bytes;
}

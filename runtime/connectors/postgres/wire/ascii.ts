/** The byte of an ASCII character, for naming protocol constants. */
export function code(character: string): number {
  return character.charCodeAt(0);
}

/** Escapes the next byte, in `COPY` rows and in arrays. */
export const BACKSLASH = code("\\");

/** A copy of `bytes[start..end)` with each backslash dropped, and the byte after it passed through `meanings`. */
export function removeEscapes(
  bytes: Buffer,
  start: number,
  end: number,
  meanings?: ReadonlyMap<number, number>,
): Buffer {
  const plain = Buffer.allocUnsafe(end - start);
  let length = 0;

  for (let at = start; at < end; at++) {
    let byte = bytes[at] ?? 0;
    if (byte === BACKSLASH) {
      byte = bytes[++at] ?? 0;
      byte = meanings?.get(byte) ?? byte;
    }
    plain[length++] = byte;
  }
  return plain.subarray(0, length);
}

import { TextDecoder } from "node:util";
import { type Cursor, Malformed } from "../cursor.ts";

/** Reads `length` bytes as text. */
export type TextReader = (cursor: Cursor, length: number) => string;

const UTF16_NAMES: ReadonlyMap<string, string> = new Map([
  ["ucs2", "utf-16be"],
  ["utf16", "utf-16be"],
  ["utf16le", "utf-16le"],
]);

const LAST_CODE_POINT = 0x10ffff;

/** The reader of a character set, if it is one of Unicode's own. */
export function unicodeReader(characterSet: string): TextReader | undefined {
  if (/^utf8(mb[34])?$/.test(characterSet)) return readUtf8;
  if (characterSet === "utf32") return readUtf32;

  const name = UTF16_NAMES.get(characterSet);
  if (name === undefined) return undefined;

  // A byte order mark is part of the value.
  const decoder = new TextDecoder(name, { ignoreBOM: true });
  return (cursor, length) => decoder.decode(cursor.bytes(length));
}

/** Reads `length` bytes into an array of their own, followed by zeros up to `size`. */
export function readBinary(cursor: Cursor, length: number, size: number = length): Uint8Array {
  const bytes = cursor.bytes(length);
  const copy = new Uint8Array(Math.max(length, size));
  copy.set(bytes);
  return copy;
}

function readUtf8(cursor: Cursor, length: number): string {
  return cursor.text(length);
}

function readUtf32(cursor: Cursor, length: number): string {
  const characters = cursor.slice(length);
  let text = "";

  while (characters.remaining > 0) {
    const codePoint = characters.bigEndian(4);
    if (codePoint > LAST_CODE_POINT) throw new Malformed("a utf32 value is not Unicode");
    text += String.fromCodePoint(codePoint);
  }
  return text;
}

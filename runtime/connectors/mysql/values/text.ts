import { Buffer, isUtf8 } from "node:buffer";
import { TextDecoder } from "node:util";
import { LogGap } from "../../cdc/gap.ts";
import type { CursorDecoder } from "../binlog/rows.ts";
import { type Cursor, hasBit, Malformed } from "../cursor.ts";

export const QUESTION_MARK = 0x3f;
const SURROGATE = /[\ud800-\udfff]/;

/** Detects lossy decoding. `sign` is a cheap first test, and `isIn` runs only on text that matches it. */
interface Loss {
  readonly sign: RegExp;
  isIn(text: string, bytes: Buffer): boolean;
}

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
  if (/^utf8(mb[34])?$/.test(characterSet)) {
    return readUtf8;
  }
  if (characterSet === "utf32") {
    return readUtf32;
  }

  const name = UTF16_NAMES.get(characterSet);
  if (name === undefined) {
    return undefined;
  }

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
    if (codePoint > LAST_CODE_POINT) {
      throw new Malformed("a utf32 value is not Unicode");
    }
    text += String.fromCodePoint(codePoint);
  }
  return text;
}

/**
 * Wraps `read` for a key column, to throw a `LogGap` if the text could also have come from other bytes. Invalid bytes
 * decode to `?` or U+FFFD, so two rows whose keys differ only in such bytes would be mistaken for one.
 */
export function keyReader(name: string, characterSet: string, read: TextReader): TextReader {
  const { sign, isIn } = lossOf(characterSet);

  return (cursor, length) => {
    const text = read(cursor, length);
    if (!sign.test(text)) {
      return text;
    }

    const bytes = cursor.buffer.subarray(cursor.offset - length, cursor.offset);
    if (!isIn(text, bytes)) {
      return text;
    }
    throw new LogGap(`the key column "${name}" holds bytes that are not ${characterSet} text`);
  };
}

function lossOf(characterSet: string): Loss {
  if (characterSet.startsWith("utf8")) {
    return { sign: /\ufffd/, isIn: (_, bytes) => !isUtf8(bytes) };
  }
  if (characterSet === "ucs2") {
    return { sign: /\ufffd/, isIn: (text, bytes) => text !== readUnits(bytes) };
  }
  if (characterSet === "utf32") {
    return {
      sign: SURROGATE,
      isIn: (text, bytes) => !text.isWellFormed() || 4 * [...text].length < bytes.length,
    };
  }

  // The server rejects lone surrogates in UTF-16. In the remaining sets, the byte of `?` is never part of
  // another character.
  if (characterSet.startsWith("utf16")) {
    return { sign: /\ufffd/, isIn: () => false };
  }
  return {
    sign: /\?/,
    isIn: (text, bytes) => text.split("?").length - 1 > bytes.filter((byte) => byte === QUESTION_MARK).length,
  };
}

function readUnits(bytes: Buffer): string {
  return Buffer.from(bytes).swap16().toString("utf16le");
}

/** The members of an ENUM or SET, in order. Null where the text is not known. */
export type MemberLabels = readonly (string | null)[];

/**
 * An ENUM is logged as its member's number. Number 0 is the empty string, which the server stores for an
 * invalid value.
 */
export function enumReader(labels: MemberLabels): CursorDecoder {
  return (cursor, length) => {
    const member = cursor.unsigned(length);
    return member === 0 ? "" : labelAt(labels, member - 1);
  };
}

/** A SET is logged as one bit for each member. */
export function setReader(labels: MemberLabels): CursorDecoder {
  return (cursor, length) => {
    const start = cursor.take(length);
    let text = "";

    for (let bit = 0; bit < length * 8; bit++) {
      if (hasBit(cursor.buffer, start, bit)) {
        text += (text === "" ? "" : ",") + labelAt(labels, bit);
      }
    }
    return text;
  };
}

function labelAt(labels: MemberLabels, index: number): string {
  const label = labels[index];
  if (typeof label !== "string") {
    throw new LogGap("a row has an ENUM or SET member that the catalog does not show");
  }
  return label;
}

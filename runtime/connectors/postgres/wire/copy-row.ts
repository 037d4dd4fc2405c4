import { makeRoomFor } from "../../../connector.ts";
import type { Values } from "../../cdc/reader.ts";
import { BACKSLASH, code, malformed, removeEscapes, type ValueParser } from "./message-reader.ts";

const TAB = code("\t");
const NEWLINE = code("\n");
const NULL_MARK = code("N");

/** The escapes that `COPY TO` writes, apart from the backslash itself. */
const ESCAPES = new Map(
  Object.entries({ b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" }).map(([letter, meaning]) => [
    code(letter),
    code(meaning),
  ]),
);

/** Decodes one row of `COPY`'s text format. The server sends each row as a message of its own. */
export function readCopyRow(bytes: Buffer, parsers: readonly ValueParser[]): Values {
  makeRoomFor(bytes.length);
  const last = bytes.length - 1;
  const values: Values = new Array(parsers.length);
  let index = 0;
  let start = 0;

  for (const parse of parsers) {
    if (start > last) {
      throw malformed("a snapshot row has too few columns");
    }

    let end = start;
    let escaped = false;
    for (; end < last && bytes[end] !== TAB; end++) {
      escaped ||= bytes[end] === BACKSLASH;
    }

    values[index++] = escaped ? readEscaped(bytes, start, end, parse) : parse(bytes, start, end);
    start = end + 1;
  }

  if (start < last || bytes[last] !== NEWLINE || bytes[start - 1] === TAB) {
    throw malformed("a snapshot row does not end after its last column");
  }
  return values;
}

function readEscaped(bytes: Buffer, start: number, end: number, parse: ValueParser): unknown {
  if (end - start === 2 && bytes[start + 1] === NULL_MARK) {
    return null;
  }

  const plain = removeEscapes(bytes, start, end, ESCAPES);
  return parse(plain, 0, plain.length);
}

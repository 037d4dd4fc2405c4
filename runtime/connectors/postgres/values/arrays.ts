import { BACKSLASH, code, malformed, removeEscapes, type ValueParser } from "../wire/message-reader.ts";

const OPEN = code("{");
const CLOSE = code("}");
const QUOTE = code('"');
const NULL_TEXT = Buffer.from("NULL");
const MAX_DIMENSIONS = 6;

/** The parser of arrays whose elements `parseElement` reads. Explicit bounds, as in `[0:1]={7,8}`, are dropped. */
export function arrayParser(parseElement: ValueParser, delimiter: string): ValueParser {
  return (bytes, start, end) => {
    const text = bytes.subarray(start, end);
    return new ArrayScanner(text, parseElement, code(delimiter)).readAll();
  };
}

class ArrayScanner {
  readonly #bytes: Buffer;
  readonly #parseElement: ValueParser;
  readonly #delimiter: number;
  #at: number;

  constructor(bytes: Buffer, parseElement: ValueParser, delimiter: number) {
    this.#bytes = bytes;
    this.#parseElement = parseElement;
    this.#delimiter = delimiter;
    this.#at = bytes.indexOf(OPEN);
  }

  readAll(): unknown[] {
    const elements = this.#readArray(1);
    if (this.#at !== this.#bytes.length) {
      throw malformed("an array runs on past its end");
    }
    return elements;
  }

  #readArray(dimension: number): unknown[] {
    if (this.#peek() !== OPEN || dimension > MAX_DIMENSIONS) {
      throw malformed("an array is not well formed");
    }
    this.#at++;

    const elements: unknown[] = [];
    while (this.#peek() !== CLOSE) {
      elements.push(this.#readElement(dimension));
      if (this.#peek() === this.#delimiter) {
        this.#at++;
      }
    }

    this.#at++;
    return elements;
  }

  #readElement(dimension: number): unknown {
    switch (this.#peek()) {
      case OPEN:
        return this.#readArray(dimension + 1);
      case QUOTE:
        return this.#readQuoted();
      default:
        return this.#readBare();
    }
  }

  #readQuoted(): unknown {
    const start = ++this.#at;
    while (this.#peek() !== QUOTE) {
      this.#at += this.#peek() === BACKSLASH ? 2 : 1;
    }

    const plain = removeEscapes(this.#bytes, start, this.#at++);
    return this.#parseElement(plain, 0, plain.length);
  }

  /** Reads an unquoted element. An unquoted NULL is SQL's null, since the server quotes the text "NULL". */
  #readBare(): unknown {
    const start = this.#at;
    while (this.#peek() !== this.#delimiter && this.#peek() !== CLOSE) {
      this.#at++;
    }

    const end = this.#at;
    const isNull = end - start === NULL_TEXT.length && NULL_TEXT.compare(this.#bytes, start, end) === 0;
    return isNull ? null : this.#parseElement(this.#bytes, start, end);
  }

  #peek(): number {
    const byte = this.#bytes[this.#at];
    if (byte === undefined) {
      throw malformed("an array ends early");
    }
    return byte;
  }
}

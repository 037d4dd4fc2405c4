import { JobError } from "../../../connector.ts";
import { type Lsn, UPPER_HALF } from "./lsn.ts";

/** PostgreSQL counts time from the year 2000. */
export const POSTGRES_EPOCH = Date.UTC(2000, 0, 1);

/** Parses the value in `bytes[start..end)` of a message. It neither changes the bytes nor keeps them. */
export type ValueParser = (bytes: Buffer, start: number, end: number) => unknown;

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

/** The error for bytes that do not follow the protocol. */
export function malformed(problem: string): JobError {
  return new JobError("fatal", `PostgreSQL sent data that livejoin cannot read: ${problem}.`);
}

/** Reads the fields of one message in turn, and never past its end. */
export class MessageReader {
  readonly bytes: Buffer;
  offset = 0;

  constructor(bytes: Buffer) {
    this.bytes = bytes;
  }

  /** Skips `length` bytes, and returns the offset of the first. */
  skip(length: number): number {
    const start = this.offset;
    if (length > this.bytes.length - start) {
      throw malformed("a message ends early");
    }
    this.offset = start + length;
    return start;
  }

  uint8(): number {
    return this.bytes[this.skip(1)] ?? 0;
  }

  uint16(): number {
    return this.bytes.readUInt16BE(this.skip(2));
  }

  uint32(): number {
    return this.bytes.readUInt32BE(this.skip(4));
  }

  lsn(): Lsn {
    return this.uint32() * UPPER_HALF + this.uint32();
  }

  /** A timestamp, in epoch milliseconds. */
  time(): number {
    const microseconds = this.bytes.readInt32BE(this.skip(4)) * UPPER_HALF + this.uint32();
    return Math.floor(microseconds / 1000) + POSTGRES_EPOCH;
  }

  /** Text that ends at a zero byte. */
  text(): string {
    const end = this.bytes.indexOf(0, this.offset);
    if (end === -1) {
      throw malformed("a name has no end");
    }
    return this.bytes.toString("utf8", this.skip(end + 1 - this.offset), end);
  }

  /** Checks that the whole message has been read, and returns `result`. */
  finish<Result>(result: Result): Result {
    if (this.offset !== this.bytes.length) {
      throw malformed("a message is longer than its fields");
    }
    return result;
  }
}

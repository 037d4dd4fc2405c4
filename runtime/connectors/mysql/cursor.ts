import type { Buffer } from "node:buffer";

/** Bytes from the server that do not follow the protocol. Whoever catches it knows where they were. */
export class Malformed extends Error {}

const TWO_BYTES_FOLLOW = 0xfc;
const THREE_BYTES_FOLLOW = 0xfd;
const EIGHT_BYTES_FOLLOW = 0xfe;

/** Reads a range of a buffer from front to back, and never past its end. */
export class Cursor {
  readonly buffer: Buffer;
  offset: number;
  end: number;

  constructor(buffer: Buffer, offset: number = 0, end: number = buffer.length) {
    this.buffer = buffer;
    this.offset = offset;
    this.end = end;
  }

  get remaining(): number {
    return this.end - this.offset;
  }

  /** Steps over `length` bytes, and gives the offset of the first. */
  take(length: number): number {
    const start = this.offset;
    if (length < 0 || length > this.end - start) {
      throw new Malformed("a value runs past the end of its message");
    }

    this.offset = start + length;
    return start;
  }

  byte(): number {
    return this.buffer[this.take(1)] ?? 0;
  }

  /** A little-endian integer, exact below 2^53. */
  unsigned(length: number): number {
    const start = this.take(length);
    let value = 0;
    for (let index = start + length - 1; index >= start; index--) {
      value = value * 256 + (this.buffer[index] ?? 0);
    }
    return value;
  }

  /** A big-endian integer, exact below 2^53. */
  bigEndian(length: number): number {
    const start = this.take(length);
    let value = 0;
    for (let index = start; index < start + length; index++) {
      value = value * 256 + (this.buffer[index] ?? 0);
    }
    return value;
  }

  /** The protocol's length-encoded integer. */
  packed(): number {
    const first = this.byte();
    switch (first) {
      case TWO_BYTES_FOLLOW:
        return this.unsigned(2);
      case THREE_BYTES_FOLLOW:
        return this.unsigned(3);
      case EIGHT_BYTES_FOLLOW:
        return this.unsigned(8);
      default:
        return first;
    }
  }

  /** A view, which keeps the whole buffer alive. */
  bytes(length: number): Buffer {
    return this.buffer.subarray(this.take(length), this.offset);
  }

  text(length: number, encoding: "utf8" | "latin1" | "hex" = "utf8"): string {
    return this.buffer.toString(encoding, this.take(length), this.offset);
  }

  /** A cursor of its own over the next `length` bytes. */
  slice(length: number): Cursor {
    return new Cursor(this.buffer, this.take(length), this.offset);
  }

  /** A second cursor at the same place. */
  fork(): Cursor {
    return new Cursor(this.buffer, this.offset, this.end);
  }
}

/** Whether a bit is set in the bitmap that starts at `start`. */
export function hasBit(buffer: Uint8Array, start: number, bit: number): boolean {
  return ((buffer[start + (bit >> 3)] ?? 0) & (1 << (bit & 7))) !== 0;
}

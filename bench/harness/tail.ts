import { closeSync, existsSync, openSync, readSync } from "node:fs";

const CHUNK_BYTES = 2 ** 20;

/** Searches a file as it grows, and reads no part of it twice but for a short overlap. */
export class Tail {
  readonly #path: string;
  readonly #chunk = Buffer.alloc(CHUNK_BYTES);
  #position = 0;

  constructor(path: string) {
    this.#path = path;
  }

  /** Reads on until `text` or the end of the file, and says whether it was there. */
  reaches(text: string): boolean {
    if (!existsSync(this.#path)) {
      return false;
    }

    const wanted = Buffer.from(text);
    const file = openSync(this.#path, "r");
    try {
      for (;;) {
        const size = readSync(file, this.#chunk, 0, CHUNK_BYTES, this.#position);
        if (size < wanted.length) {
          return false;
        }
        if (this.#chunk.subarray(0, size).includes(wanted)) {
          return true;
        }
        // The text may begin in the last few bytes.
        this.#position += size - wanted.length + 1;
      }
    } finally {
      closeSync(file);
    }
  }
}

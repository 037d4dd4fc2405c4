import type { StateFile } from "../files/state-file.ts";

const EMPTY = new Uint8Array(0);
const EMPTY_VIEW = new DataView(EMPTY.buffer);

/** The bytes that one reader last read from a file, past the block cache. */
export class ReadWindow {
  view: DataView = EMPTY_VIEW;

  readonly #readBytes: number;
  #bytes = EMPTY;
  #file: StateFile | undefined;
  #start = 0;
  #end = 0;

  /** It reads at least `readBytes` at a time. */
  constructor(readBytes: number) {
    this.#readBytes = readBytes;
  }

  /** Makes `view` hold `size` bytes from `offset` on, as far as the file has them, and gives where they start there. */
  cover(file: StateFile, offset: number, size: number): number {
    const at = offset - this.#start;
    const isInside = file === this.#file && at >= 0 && Math.min(offset + size, file.length) <= this.#end;
    if (isInside && at + size <= this.#bytes.length) {
      return at;
    }

    const wanted = Math.max(size, Math.min(this.#readBytes, file.length - offset));
    if (wanted > this.#bytes.length) {
      this.#bytes = new Uint8Array(wanted);
      this.view = new DataView(this.#bytes.buffer);
    }
    this.#file = undefined;
    file.read(wanted === this.#bytes.length ? this.#bytes : this.#bytes.subarray(0, wanted), offset);
    this.#file = file;
    this.#start = offset;
    this.#end = Math.min(offset + wanted, file.length);
    return 0;
  }
}

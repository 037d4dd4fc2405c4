import type { Bytes } from "../data/codec.ts";
import { collectAtBreak, LARGE_BYTES } from "../data/large.ts";
import { appendBatch, batchesIn } from "./files/batch-file.ts";
import { StateFile } from "./files/state-file.ts";
import type { Storage } from "./files/storage.ts";

const DEFAULT_HEAP_BYTES = 1024 * 1024;

/** An encoded batch, and a number that the caller stores with it. */
export type Spooled = readonly [bytes: Bytes, note: number];

/** A queue of encoded batches. Beyond a limit it goes to a file, which is never committed. */
export class Spool {
  readonly #storage: Storage;
  readonly #heapBytes: number;
  /** The oldest batches. */
  readonly #onHeap: Spooled[] = [];
  #bytesOnHeap = 0;
  /** The rest, and their notes. */
  #file: StateFile | undefined;
  #notes: number[] = [];

  /** The first `heapBytes` are kept as they are given, so those batches must not be transferred meanwhile. */
  constructor(storage: Storage, heapBytes = DEFAULT_HEAP_BYTES) {
    this.#storage = storage;
    this.#heapBytes = heapBytes;
  }

  get bytes(): number {
    return this.#bytesOnHeap + (this.#file?.length ?? 0);
  }

  push(bytes: Bytes, note = 0): void {
    if (this.#file === undefined && this.#bytesOnHeap + bytes.length <= this.#heapBytes) {
      this.#onHeap.push([bytes, note]);
      this.#bytesOnHeap += bytes.length;
      return;
    }

    this.#file ??= new StateFile(this.#storage, "spool");
    appendBatch(this.#file, bytes);
    this.#notes.push(note);
    if (bytes.length >= LARGE_BYTES) {
      collectAtBreak();
    }
  }

  /** All that it holds, oldest first. */
  *read(): Generator<Spooled> {
    yield* this.#onHeap;
    if (this.#file !== undefined) {
      yield* batchesIn(this.#file).map((bytes, index): Spooled => [bytes, this.#notes[index] as number]);
    }
  }

  /** Like `read`, and then empties the queue. It must be read to its end, and nothing may be pushed meanwhile. */
  *take(): Generator<Spooled> {
    yield* this.read();
    this.clear();
  }

  clear(): void {
    this.#onHeap.length = 0;
    this.#bytesOnHeap = 0;
    this.#file?.close();
    this.#file = undefined;
    this.#notes = [];
  }
}

import { type Budget, BudgetShare, CHUNK_BYTES } from "./budget.ts";

/** The unit in which files are read and cached. It is what the system reads at least. */
export const BLOCK_BYTES = 4096;
export const BLOCK_WORDS = BLOCK_BYTES / Int32Array.BYTES_PER_ELEMENT;

const FRAMES_PER_CHUNK = CHUNK_BYTES / BLOCK_BYTES;
const CHUNK_SHIFT = Math.log2(FRAMES_PER_CHUNK);
const LOADS_PER_REVIEW = 1024;

/** The `frames` of a file that has no block in the cache. */
export const NO_FRAMES: Int32Array = new Int32Array(0);

/** A file whose blocks can be cached. A block must not change once it has been loaded. */
export interface BlockSource {
  /** For each block, one more than the number of the frame that holds it, or 0. Only the cache writes this. */
  frames: Int32Array;
  load(block: number, into: Uint8Array): void;
}

/**
 * One thread's cache of file blocks, off the JavaScript heap. It grows as blocks are read, up to the thread's share of
 * the memory budget, and then evicts by the CLOCK algorithm: a block that was used since the hand last passed stays.
 */
export class BlockCache {
  /** The size of all the files that it may be asked for. Their owners keep it current. */
  fileBytes = 0;
  /** The memory that others in this thread hold, and that counts against the same share. */
  reservedBytes = 0;

  readonly #share: BudgetShare;
  // By chunk: two views of the same memory.
  readonly #words: Int32Array[] = [];
  readonly #views: DataView[] = [];
  // By frame.
  readonly #sources: (BlockSource | undefined)[] = [];
  readonly #blocks: number[] = [];
  #wasUsed = new Uint8Array(FRAMES_PER_CHUNK);

  #freeFrames: number[] = [];
  #hand = 0;
  #loads = 0;
  #mayGrow = true;

  constructor(budget: Budget, thread: number) {
    this.#share = new BudgetShare(budget, thread);
  }

  /** The memory of its frames. */
  get bytes(): number {
    return this.#words.length * CHUNK_BYTES;
  }

  /** The bytes that this thread is entitled to. */
  get fairBytes(): number {
    return this.#share.fair * CHUNK_BYTES;
  }

  /** Gives the frame that holds a block. It is valid until the next `fetch` or `review`. */
  fetch(source: BlockSource, block: number): number {
    const { frames } = source;
    const frame = (block < frames.length ? (frames[block] as number) : 0) - 1;
    if (frame < 0) {
      return this.#load(source, block);
    }
    this.#wasUsed[frame] = 1;
    return frame;
  }

  /** The memory that a frame lies in. Its block starts at word `wordOf(frame)`. */
  wordsOf(frame: number): Int32Array {
    return this.#words[frame >> CHUNK_SHIFT] as Int32Array;
  }

  /** The same memory as bytes. */
  viewOf(frame: number): DataView {
    return this.#views[frame >> CHUNK_SHIFT] as DataView;
  }

  /** Frees the frames of a file that will not be read again. */
  forget(source: BlockSource): void {
    for (const frame of source.frames) {
      if (frame > 0) {
        this.#freeFrames.push(this.#evict(frame - 1));
      }
    }
    source.frames = NO_FRAMES;
  }

  /** Gives back the memory that other threads have come to need. */
  review(): void {
    this.#declare();
    const kept = Math.max(this.#share.kept - this.#reservedChunks, 1);
    if (kept < this.#words.length) {
      this.#shrinkTo(kept);
    }
    this.#loads = 0;
    this.#mayGrow = true;
  }

  get #reservedChunks(): number {
    return Math.floor(this.reservedBytes / CHUNK_BYTES);
  }

  #load(source: BlockSource, block: number): number {
    if (++this.#loads === LOADS_PER_REVIEW) {
      this.review();
    }
    if (this.#freeFrames.length === 0 && this.#mayGrow) {
      this.#grow();
    }

    const frame = this.#freeFrames.pop() ?? this.#evict(this.#victim());
    const start = wordOf(frame) * Int32Array.BYTES_PER_ELEMENT;
    source.load(block, new Uint8Array(this.wordsOf(frame).buffer, start, BLOCK_BYTES));

    if (block >= source.frames.length) {
      const frames = new Int32Array(2 * (block + 1));
      frames.set(source.frames);
      source.frames = frames;
    }
    source.frames[block] = frame + 1;
    this.#sources[frame] = source;
    this.#blocks[frame] = block;
    this.#wasUsed[frame] = 0;
    return frame;
  }

  /** A thread always gets one chunk, or it could not work at all. */
  #grow(): void {
    this.#mayGrow = this.#words.length < Math.max(this.#share.available - this.#reservedChunks, 1);
    if (!this.#mayGrow) {
      return;
    }

    const chunk = new ArrayBuffer(CHUNK_BYTES);
    this.#words.push(new Int32Array(chunk));
    this.#views.push(new DataView(chunk));
    for (let count = 0; count < FRAMES_PER_CHUNK; count++) {
      this.#freeFrames.push(this.#sources.push(undefined) - 1);
      this.#blocks.push(0);
    }
    if (this.#sources.length > this.#wasUsed.length) {
      this.#wasUsed = new Uint8Array(2 * this.#sources.length);
    }
    this.#declare();
  }

  #shrinkTo(chunks: number): void {
    const frames = chunks * FRAMES_PER_CHUNK;
    for (let frame = frames; frame < this.#sources.length; frame++) {
      this.#evict(frame);
    }
    this.#sources.length = frames;
    this.#blocks.length = frames;
    this.#freeFrames = this.#freeFrames.filter((frame) => frame < frames);

    this.#views.length = chunks;
    for (const { buffer } of this.#words.splice(chunks)) {
      // Frees the memory now. An idle thread might never collect it.
      (buffer as ArrayBuffer).transfer(0);
    }
    this.#declare();
  }

  #victim(): number {
    for (;;) {
      this.#hand = (this.#hand + 1) % this.#sources.length;
      if (this.#wasUsed[this.#hand] === 0) {
        return this.#hand;
      }
      this.#wasUsed[this.#hand] = 0;
    }
  }

  #evict(frame: number): number {
    const source = this.#sources[frame];
    if (source !== undefined) {
      source.frames[this.#blocks[frame] as number] = 0;
      this.#sources[frame] = undefined;
    }
    return frame;
  }

  #declare(): void {
    const reserved = this.#reservedChunks;
    this.#share.declare(reserved + Math.ceil(this.fileBytes / CHUNK_BYTES), reserved + this.#words.length);
  }
}

/** Where a frame starts in its chunk, in words. */
export function wordOf(frame: number): number {
  return (frame & (FRAMES_PER_CHUNK - 1)) * BLOCK_WORDS;
}

import { type Budget, CHUNK_BYTES, Share } from "./budget.ts";
import { SpillFile } from "./spill-file.ts";

/** The size of a page in 32-bit words: 4 KB, which is what the system reads and writes at least. */
export const PAGE_WORDS = 1024;

/** A page while it is in memory. */
export type Page = Int32Array;

const PAGE_BYTES = PAGE_WORDS * Int32Array.BYTES_PER_ELEMENT;
const FRAMES_PER_CHUNK = CHUNK_BYTES / PAGE_BYTES;
/** The least recently used of this many frames is evicted. So the last 15 pages asked for always stay. */
const CANDIDATES = 16;
const OPERATIONS_PER_REVIEW = 4096;
const NONE = -1;

/**
 * One thread's pages. As many as its share of the budget allows are held in frames, off the JavaScript heap,
 * and the rest in its spill file.
 */
export class PagePool {
  readonly #share: Share;
  readonly #file: SpillFile;

  /** By page number: its frame, if it is in memory. */
  readonly #frameOf: number[] = [];
  readonly #freePages: number[] = [];

  // By frame.
  readonly #frames: Page[] = [];
  readonly #pageIn: number[] = [];
  readonly #lastUse: number[] = [];
  readonly #dirty: boolean[] = [];
  #freeFrames: number[] = [];

  #uses = 0;
  #hand = 0;
  #operations = 0;
  #mayGrow = true;

  /** `folder` is where it spills. */
  constructor(budget: Budget, thread: number, folder: string) {
    this.#share = new Share(budget, thread);
    this.#file = new SpillFile(folder);
  }

  /** The bytes of all pages that are in use, and of the frames. */
  get bytes(): { readonly total: number; readonly inMemory: number } {
    return { total: this.#livePages * PAGE_BYTES, inMemory: this.#frames.length * PAGE_BYTES };
  }

  /** A page to look at. It stays valid until the next `begin`, or until 15 others have been asked for. */
  read(number: number): Page {
    return this.#frames[this.#use(number)] as Page;
  }

  /** Like `read`, for a page that is about to be changed. */
  write(number: number): Page {
    const frame = this.#use(number);
    this.#dirty[frame] = true;
    return this.#frames[frame] as Page;
  }

  /** The number of a new page, which may hold anything. */
  allocate(): number {
    const number = this.#freePages.pop() ?? this.#frameOf.push(NONE) - 1;
    this.#dirty[this.#place(number)] = true;
    return number;
  }

  free(number: number): void {
    const frame = this.#frameOf[number] as number;
    if (frame !== NONE) {
      this.#frameOf[number] = NONE;
      this.#pageIn[frame] = NONE;
      this.#dirty[frame] = false;
      this.#freeFrames.push(frame);
    }
    this.#freePages.push(number);
  }

  /** Starts an operation. No page is held at this point, so it is a chance to give memory back. */
  begin(): void {
    if (++this.#operations === OPERATIONS_PER_REVIEW) {
      this.review();
    }
  }

  /** Gives back the memory that other threads have come to need. No page may be held. */
  review(): void {
    this.#declare();
    const kept = Math.max(this.#share.kept, 1) * FRAMES_PER_CHUNK;
    if (kept < this.#frames.length) {
      this.#shrinkTo(kept);
    }
    this.#operations = 0;
    this.#mayGrow = true;
  }

  close(): void {
    this.#file.close();
  }

  get #livePages(): number {
    return this.#frameOf.length - this.#freePages.length;
  }

  #use(number: number): number {
    let frame = this.#frameOf[number] as number;
    if (frame === NONE) {
      frame = this.#place(number);
      this.#file.read(number, this.#frames[frame] as Page);
    }
    this.#lastUse[frame] = ++this.#uses;
    return frame;
  }

  #place(number: number): number {
    if (this.#freeFrames.length === 0 && this.#mayGrow) {
      this.#grow();
    }

    const frame = this.#freeFrames.pop() ?? this.#evict(this.#victim());
    this.#frameOf[number] = frame;
    this.#pageIn[frame] = number;
    this.#lastUse[frame] = ++this.#uses;
    return frame;
  }

  /** A thread always gets one chunk, or it could not work at all. */
  #grow(): void {
    this.#mayGrow = this.#frames.length < Math.max(this.#share.available, 1) * FRAMES_PER_CHUNK;
    if (!this.#mayGrow) {
      return;
    }

    const chunk = new ArrayBuffer(CHUNK_BYTES);
    for (let offset = 0; offset < CHUNK_BYTES; offset += PAGE_BYTES) {
      this.#freeFrames.push(this.#frames.length);
      this.#frames.push(new Int32Array(chunk, offset, PAGE_WORDS));
      this.#pageIn.push(NONE);
      this.#lastUse.push(0);
      this.#dirty.push(false);
    }
    this.#declare();
  }

  #shrinkTo(frames: number): void {
    for (let frame = frames; frame < this.#frames.length; frame++) {
      if (this.#pageIn[frame] !== NONE) {
        this.#evict(frame);
      }
    }
    for (const list of [this.#frames, this.#pageIn, this.#lastUse, this.#dirty]) {
      list.length = frames;
    }
    this.#freeFrames = this.#freeFrames.filter((frame) => frame < frames);
    this.#declare();
  }

  #victim(): number {
    const lastUse = this.#lastUse;
    const first = this.#hand < lastUse.length ? this.#hand : 0;
    this.#hand = first + CANDIDATES;

    let victim = first;
    for (let frame = first + 1; frame < this.#hand; frame++) {
      if ((lastUse[frame] as number) < (lastUse[victim] as number)) {
        victim = frame;
      }
    }
    return victim;
  }

  #evict(frame: number): number {
    const number = this.#pageIn[frame] as number;
    if (this.#dirty[frame]) {
      this.#file.write(number, this.#frames[frame] as Page);
      this.#dirty[frame] = false;
    }
    this.#frameOf[number] = NONE;
    return frame;
  }

  #declare(): void {
    this.#share.declare(
      Math.ceil(this.#livePages / FRAMES_PER_CHUNK),
      this.#frames.length / FRAMES_PER_CHUNK,
    );
  }
}

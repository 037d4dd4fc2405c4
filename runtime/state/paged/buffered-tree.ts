// Adding an entry to a leaf that is on disk costs a read and, later, a write. So a new entry whose leaf is there
// waits in a second, small tree, which is swept into the first in order of keys. One read and one write then serve
// all that have gathered for a leaf. See `bun run bench large-state`.

import { Words } from "../../data/words/words.ts";
import { writeGroupStart } from "./key-words.ts";
import type { PagePool } from "./pool.ts";
import { Tree } from "./tree.ts";

/** The part of its thread's frames that all its buffers together may fill. */
const SHARE = 1 / 3;
/** Enough to free a page or more, and few enough that no call is long. */
const MOVES_PER_SWEEP = 256;

const candidate = new Words();
const moved = new Words();

/** A `Tree` that also has `add`. An entry is in either the main tree or the buffer, and never in both. */
export class BufferedTree {
  readonly #pool: PagePool;
  readonly #main: Tree;
  readonly #buffer: Tree;
  /** The one that has the entry which was just found. */
  #current: Tree;
  /** The last key that was swept. */
  #swept: Words | undefined;

  constructor(pool: PagePool) {
    this.#pool = pool;
    this.#main = new Tree(pool);
    this.#buffer = new Tree(pool);
    this.#current = this.#main;
  }

  get size(): number {
    return this.#main.size + this.#buffer.size;
  }

  get pages(): number {
    return this.#main.pages + this.#buffer.pages;
  }

  find(key: Words): boolean {
    this.#current = this.#buffer.find(key) ? this.#buffer : this.#main;
    return this.#current === this.#buffer || this.#main.find(key);
  }

  findAfter(key: Words, prefix: number, found: Words): boolean {
    const isInBuffer = this.#buffer.findAfter(key, prefix, candidate);
    const isInMain = this.#main.findAfter(key, prefix, found);

    this.#current = this.#main;
    if (isInBuffer && !(isInMain && isBefore(found, candidate))) {
      this.#current = this.#buffer;
      found.length = 0;
      found.append(candidate.array, 0, candidate.length);
    }
    return isInBuffer || isInMain;
  }

  count(prefix: Words, most: number): number {
    const buffered = this.#buffer.count(prefix, most);
    return buffered < most ? buffered + this.#main.count(prefix, most - buffered) : most;
  }

  appendValue(value: Words): void {
    this.#current.appendValue(value);
  }

  /** Like `set`, for a key that is known not to be there. */
  add(key: Words, value: Words): void {
    if (this.#main.isInMemory(key)) {
      this.#main.set(key, value);
      return;
    }

    const { buffers, frames } = this.#pool;
    buffers.add(this);
    this.#buffer.set(key, value);
    if (this.#buffer.pages * buffers.size > frames * SHARE) {
      this.#sweep();
    }
  }

  set(key: Words, value: Words): boolean {
    return (this.#buffer.find(key) ? this.#buffer : this.#main).set(key, value);
  }

  delete(key: Words): boolean {
    return this.#buffer.delete(key) || this.#main.delete(key);
  }

  clear(): void {
    this.#main.clear();
    this.#buffer.clear();
    this.#pool.buffers.delete(this);
  }

  /** Goes on from where the last sweep stopped, which is where most entries have gathered. */
  #sweep(): void {
    const key = this.#swept ?? new Words();
    if (this.#swept === undefined) {
      writeGroupStart(key, 0);
    }

    for (let moves = 0; moves < MOVES_PER_SWEEP; moves++) {
      this.#swept = this.#buffer.findAfter(key, 0, key) ? key : undefined;
      if (this.#swept === undefined) {
        return;
      }
      moved.length = 0;
      this.#buffer.appendValue(moved);
      this.#buffer.delete(key);
      this.#main.set(key, moved);
    }
  }
}

function isBefore(a: Words, b: Words): boolean {
  for (let word = 0; word < a.length && word < b.length; word++) {
    if (a.array[word] !== b.array[word]) {
      return (a.array[word] as number) < (b.array[word] as number);
    }
  }
  return a.length < b.length;
}

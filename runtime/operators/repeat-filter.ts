/** With three bits for each key, about one key in thirty is then wrongly taken for a repeat. */
const KEYS_PER_WORD = 2;
/** 16 MB. With more keys than this has room for, it is wrong more often. */
const MOST_WORDS = 4 * 1024 * 1024;
const HALF_BITS = 16;

/**
 * Tells which hashes were added more than once. It is two Bloom filters in the two halves of each word: one of the
 * hashes that were added, and one of those that were added again. So it may report a repeat that there was not, and never
 * misses one.
 */
export class RepeatFilter {
  readonly #words: Int32Array;

  constructor(expectedKeys: number) {
    this.#words = new Int32Array(Math.min(Math.ceil(expectedKeys / KEYS_PER_WORD) + 1, MOST_WORDS));
  }

  add(hash: number): void {
    const at = this.#wordOf(hash);
    const word = this.#words[at] as number;
    const mask = maskOf(hash);
    this.#words[at] = word | ((word & mask) === mask ? mask << HALF_BITS : mask);
  }

  mayRepeat(hash: number): boolean {
    const mask = maskOf(hash);
    return (((this.#words[this.#wordOf(hash)] as number) >>> HALF_BITS) & mask) === mask;
  }

  #wordOf(hash: number): number {
    return ((hash >>> 1) % this.#words.length) | 0;
  }
}

function maskOf(hash: number): number {
  const bits = Math.imul(hash, 0x9e3779b1);
  return (1 << (bits >>> 28)) | (1 << ((bits >>> 24) & 15)) | (1 << ((bits >>> 20) & 15));
}

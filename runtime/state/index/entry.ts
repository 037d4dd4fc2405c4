// An index entry is a few 32-bit words. It starts with its "sort words", of which the first is a hash of the row's key.
// The last two say where the row lies: the number of its log file, and twice its offset there.
//
// To delete a row, the index gets a tombstone: the same entry with 1 added to its last word. A tombstone cancels
// exactly one entry, and sorts directly after it. So merging never needs to look at a row.

export const LOCATION_WORDS = 2;
export const TOMBSTONE = 1;
/** These sort before and after every other word. */
export const LEAST_WORD = -(2 ** 31);
export const GREATEST_WORD = 2 ** 31 - 1;

/** Compares `count` words of two arrays. */
export function compareWords(a: Int32Array, aAt: number, b: Int32Array, bAt: number, count: number): number {
  for (let index = 0; index < count; index++) {
    const first = a[aAt + index] as number;
    const second = b[bAt + index] as number;
    if (first !== second) {
      return first < second ? -1 : 1;
    }
  }
  return 0;
}

/** Copies a few words. For so few, a loop is quicker than a call of `set`. */
export function copyWords(
  from: Int32Array,
  fromAt: number,
  to: Int32Array,
  toAt: number,
  count: number,
): void {
  for (let index = 0; index < count; index++) {
    to[toAt + index] = from[fromAt + index] as number;
  }
}

/** A hash of some words. For a single word it is one-to-one. It is part of the stored format. */
export function hashWords(array: Int32Array, start: number, end: number): number {
  let hash = 0x2545f491;
  for (let index = start; index < end; index++) {
    hash = Math.imul(hash ^ (array[index] as number), 0x85ebca6b);
    hash = Math.imul(hash ^ (hash >>> 15), 0xc2b2ae35);
    hash ^= hash >>> 16;
  }
  return hash;
}

/** Hashes are spread evenly. So of `count` entries with hashes from `low` to `high`, this one is near to `hash`. */
export function interpolate(hash: number, low: number, high: number, count: number): number {
  const guess = (((hash - low) / (high - low + 1)) * count) | 0;
  return Math.max(Math.min(guess, count - 1), 0);
}

/** Of `count` sorted entries that start at word `start`, the number that sort before `target`. It gallops from `guess`. */
export function countBefore(
  array: Int32Array,
  start: number,
  count: number,
  target: Int32Array,
  guess: number,
): number {
  const width = target.length;
  let before = 0;
  let after = count;
  let probe = guess;

  for (let step = 2; before < after; step *= 2) {
    if (compareWords(array, start + probe * width, target, 0, width) < 0) {
      before = probe + 1;
      probe += step;
    } else {
      after = probe;
      probe -= step;
    }
    if (probe < before || probe >= after) {
      probe = (before + after) >> 1;
    }
  }
  return before;
}

import { compareWords, copyWords, LEAST_WORD } from "./entry.ts";

// A node's words.
const LEFT = 0;
const RIGHT = 1;
const ENTRY = 2;
/** Stands for no node. No node lies at 0, because the buckets come first. */
const NIL = 0;
/** New entries wait until there are this many, and then go into their buckets together. */
const PENDING = 64;
/** A bitmap of this many words tells which hashes may be among them. */
const PENDING_MAP_WORDS = 64;

/** Shared scratch for `#settle`. */
const roots = new Int32Array(PENDING);
/** Sums what is read only to be cached, or the compiler would drop the reads. */
const sink = new Int32Array(1);

/**
 * The newest entries of an index, in memory and in order. The top bits of an entry's hash choose its bucket, so the
 * buckets are in order too, and most hold one entry or none. Each bucket is a treap, a binary search tree balanced by
 * random priorities, so a key with very many entries is still quick.
 *
 * Buckets and nodes lie in one array, and a link is the position of a node in it. The array is larger than the
 * processor's cache, so adding an entry mostly waits for memory. Entries are therefore linked in small groups, whose
 * waits overlap, or when their hash is searched for. See `bun run bench live-join`.
 */
export class Memtable {
  readonly array: Int32Array;
  /** A power of two. */
  readonly capacity: number;
  size = 0;
  /** Counts additions and removals. */
  changes = 0;

  readonly #width: number;
  readonly #shift: number;
  #unused: number;
  /** Removed nodes, linked through `LEFT`. */
  #free = NIL;
  /** The nodes that are not linked yet. */
  readonly #pending = new Int32Array(PENDING);
  readonly #pendingMap = new Int32Array(PENDING_MAP_WORDS);
  #pendingCount = 0;

  constructor(width: number, capacity: number) {
    this.array = new Int32Array(capacity * (1 + ENTRY + width));
    this.capacity = capacity;
    this.#width = width;
    this.#shift = Math.clz32(capacity) + 1;
    this.#unused = capacity;
  }

  /** Adds the entry that starts at `from[at]`. There must be room. */
  add(from: Int32Array, at: number): void {
    const hash = from[at] as number;
    const node = this.#allocate();
    copyWords(from, at, this.array, node + ENTRY, this.#width);

    const word = (hash >>> 5) & (PENDING_MAP_WORDS - 1);
    this.#pendingMap[word] = (this.#pendingMap[word] as number) | (1 << hash);
    this.#pending[this.#pendingCount++] = node;
    if (this.#pendingCount === PENDING) {
      this.#settle();
    }
  }

  /** Replaces each of `count` hashes by where the entry at the root of its bucket starts, or 0, and reads that entry. */
  findRoots(hashes: Int32Array, count: number): void {
    const { array } = this;
    for (let index = 0; index < count; index++) {
      hashes[index] = array[this.#bucketOf(hashes[index] as number)] as number;
    }

    this.#touch(hashes, count);
    for (let index = 0; index < count; index++) {
      const node = hashes[index] as number;
      hashes[index] = node + Math.sign(node) * ENTRY;
    }
  }

  /** Removes an entry, and says whether it was there. */
  remove(entry: Int32Array): boolean {
    const { array } = this;
    if (this.#mayBePending(entry[0] as number)) {
      this.#settle();
    }

    let link = this.#bucketOf(entry[0] as number);
    for (let node = array[link] as number; node !== NIL; node = array[link] as number) {
      const order = compareWords(entry, 0, array, node + ENTRY, this.#width);
      if (order === 0) {
        this.#unlink(link, node);
        return true;
      }
      link = node + (order < 0 ? LEFT : RIGHT);
    }
    return false;
  }

  /**
   * Where in `array` the first entry after `from[at]` starts, or 0 if there is none. If that entry's hash is beyond
   * `lastHash`, it may give another such entry or 0 instead.
   */
  after(from: Int32Array, at: number, lastHash: number): number {
    const { array } = this;
    const last = this.#bucketOf(lastHash);
    let best = NIL;
    if (lastHash === from[at] ? this.#mayBePending(lastHash) : this.#pendingCount > 0) {
      this.#settle();
    }

    for (let bucket = this.#bucketOf(from[at] as number); best === NIL && bucket <= last; bucket++) {
      for (let node = array[bucket] as number; node !== NIL; ) {
        const isAfter = compareWords(from, at, array, node + ENTRY, this.#width) < 0;
        best = isAfter ? node : best;
        node = array[node + (isAfter ? LEFT : RIGHT)] as number;
      }
    }
    return best === NIL ? 0 : best + ENTRY;
  }

  /** Whether the entry that `after` has just given is the only one in its bucket. */
  isAlone(at: number): boolean {
    const { array } = this;
    const node = at - ENTRY;
    const children = (array[node + LEFT] as number) | (array[node + RIGHT] as number);
    return children === NIL && array[this.#bucketOf(array[at] as number)] === node;
  }

  /** Gives `into` all entries, in order. */
  copyTo(into: Pick<Memtable, "add">): void {
    const { array } = this;
    const ancestors: number[] = [];
    this.#settle();

    for (let bucket = 0; bucket < this.capacity; bucket++) {
      if (bucket % PENDING === 0) {
        this.#touchBuckets(bucket, Math.min(bucket + PENDING, this.capacity));
      }

      let node = array[bucket] as number;
      while (node !== NIL || ancestors.length > 0) {
        if (node !== NIL && array[node + LEFT] !== NIL) {
          ancestors.push(node);
          node = array[node + LEFT] as number;
        } else {
          node = node === NIL ? (ancestors.pop() as number) : node;
          into.add(array, node + ENTRY);
          node = array[node + RIGHT] as number;
        }
      }
    }
  }

  clear(): void {
    if (this.size > 0) {
      this.array.fill(NIL, 0, this.capacity);
      this.#pendingMap.fill(0);
      this.#pendingCount = 0;
    }
    this.size = 0;
    this.changes++;
    this.#unused = this.capacity;
    this.#free = NIL;
  }

  #bucketOf(hash: number): number {
    return (hash ^ LEAST_WORD) >>> this.#shift;
  }

  #allocate(): number {
    const node = this.#free === NIL ? this.#unused : this.#free;
    if (node === this.#unused) {
      this.#unused += ENTRY + this.#width;
    } else {
      this.#free = this.array[node + LEFT] as number;
    }
    this.size++;
    this.changes++;
    return node;
  }

  /** Reads the roots of some buckets and their children, so that the processor caches them. */
  #touchBuckets(first: number, end: number): void {
    for (let bucket = first; bucket < end; bucket++) {
      roots[bucket - first] = this.array[bucket] as number;
    }
    this.#touch(roots, end - first);
  }

  #touch(nodes: Int32Array, count: number): void {
    const { array } = this;
    let sum = 0;
    for (let index = 0; index < count; index++) {
      const node = nodes[index] as number;
      sum ^=
        (array[array[node + LEFT] as number] as number) ^ (array[array[node + RIGHT] as number] as number);
    }
    sink[0] = sum;
  }

  #mayBePending(hash: number): boolean {
    return ((this.#pendingMap[(hash >>> 5) & (PENDING_MAP_WORDS - 1)] as number) & (1 << hash)) !== 0;
  }

  /** Links all pending nodes. */
  #settle(): void {
    const count = this.#pendingCount;
    const pending = this.#pending;
    for (let index = 0; index < count; index++) {
      roots[index] = this.array[(pending[index] as number) + ENTRY] as number;
    }
    this.findRoots(roots, count);

    for (let index = 0; index < count; index++) {
      const node = pending[index] as number;
      this.#pendingMap[((this.array[node + ENTRY] as number) >>> 5) & (PENDING_MAP_WORDS - 1)] = 0;
      this.#link(node);
    }
    this.#pendingCount = 0;
  }

  #link(node: number): void {
    const { array } = this;
    const width = this.#width;
    const at = node + ENTRY;
    let link = this.#bucketOf(array[at] as number);
    let other = array[link] as number;
    const priority = priorityOf(node);
    for (; other !== NIL && priorityOf(other) > priority; other = array[link] as number) {
      link = other + (compareWords(array, at, array, other + ENTRY, width) < 0 ? LEFT : RIGHT);
    }
    array[link] = node;

    // Splits the subtree that was here into the new node's two children.
    let left = node + LEFT;
    let right = node + RIGHT;
    while (other !== NIL) {
      if (compareWords(array, at, array, other + ENTRY, width) < 0) {
        array[right] = other;
        right = other + LEFT;
        other = array[right] as number;
      } else {
        array[left] = other;
        left = other + RIGHT;
        other = array[left] as number;
      }
    }
    array[left] = NIL;
    array[right] = NIL;
  }

  /** Replaces the node at `parentLink` by the merge of its children. */
  #unlink(parentLink: number, node: number): void {
    const { array } = this;
    let link = parentLink;
    let left = array[node + LEFT] as number;
    let right = array[node + RIGHT] as number;

    while (left !== NIL && right !== NIL) {
      if (priorityOf(left) > priorityOf(right)) {
        array[link] = left;
        link = left + RIGHT;
        left = array[link] as number;
      } else {
        array[link] = right;
        link = right + LEFT;
        right = array[link] as number;
      }
    }
    array[link] = left === NIL ? right : left;

    array[node + LEFT] = this.#free;
    this.#free = node;
    this.size--;
    this.changes++;
  }
}

/** As good as random, and needs no room in the node. */
function priorityOf(node: number): number {
  const product = Math.imul(node, 0x9e3779b1);
  return Math.imul(product ^ (product >>> 15), 0x85ebca6b);
}

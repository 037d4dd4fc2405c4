import type { Key } from "../../data/key.ts";
import type { Store } from "../../state/store.ts";
import { ValueState } from "../../state/value-state.ts";
import { heapBytes } from "../multiset/heap-bytes.ts";

/** The heap that an entry of a `Map` takes beyond its key. */
const ENTRY_BYTES = 48;

/**
 * The keys of the groups that the open epoch has changed, each with whether its group has stored accumulators. They are
 * on the heap up to a limit, and spill to temporary state beyond it.
 */
export class ChangedGroups {
  readonly #recent = new Map<Key, boolean>();
  readonly #spilled: ValueState<boolean>;
  readonly #mostBytes: number;
  #bytes = 0;
  #hasSpilled = false;

  constructor(store: Store, mostBytes: number) {
    this.#spilled = new ValueState(store.storage);
    this.#mostBytes = mostBytes;
  }

  /** What was last noted for `key`, unless that has spilled. It saves a read of the state for each row. */
  isStored(key: Key): boolean | undefined {
    return this.#recent.get(key);
  }

  note(key: Key, isStored: boolean): void {
    const { size } = this.#recent;
    if (this.#recent.set(key, isStored).size > size) {
      this.#bytes += ENTRY_BYTES + heapBytes(key);
    }
    if (this.#bytes > this.#mostBytes) {
      this.#spill();
    }
  }

  /** Lists each key once, and then forgets them all. */
  *drain(): Generator<[key: Key, isStored: boolean]> {
    if (this.#hasSpilled) {
      this.#spill();
      yield* this.#spilled.entries();
      this.#spilled.release();
      this.#hasSpilled = false;
    } else {
      yield* this.#recent;
      this.#clearRecent();
    }
  }

  #spill(): void {
    for (const [key, isStored] of this.#recent) {
      this.#spilled.set(key, isStored);
    }
    this.#hasSpilled = true;
    this.#clearRecent();
  }

  #clearRecent(): void {
    this.#recent.clear();
    this.#bytes = 0;
  }
}

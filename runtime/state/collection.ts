import type { Batch } from "../data/batch.ts";
import type { Bytes } from "../data/codec.ts";
import { type GroupRange, type Key, keyGroup } from "../data/key.ts";
import type { StateReader } from "./blob.ts";
import type { EntryVisitor, Journal } from "./journal.ts";

/** What a collection is attached to. */
export interface Backing {
  readonly journal: Journal;
  /** The groups that this thread writes. A broadcast table holds the others too, and leaves them to their owners. */
  readonly groups: GroupRange;
  /** Called at the first change in an epoch. */
  touched(): void;
}

/**
 * Keyed state, held in memory by key group. A `Slot` is all that one key holds.
 * Every change goes through `apply`, both when it is made and when it is replayed.
 */
export abstract class Collection<Slot> {
  readonly #backing: Backing;
  readonly #slots: (Map<Key, Slot> | undefined)[] = [];
  #touched = false;
  #size = 0;

  constructor(backing: Backing) {
    this.#backing = backing;
  }

  /** Changes `slots` by one entry, and gives the number of entries that this made garbage. */
  protected abstract apply(slots: Map<Key, Slot>, key: Key, id: unknown, value: unknown): number;
  /** Lists the entries that rebuild a slot. */
  protected abstract describe(key: Key, slot: Slot, visit: EntryVisitor): void;

  /** The number of live entries. */
  get size(): number {
    return this.#size;
  }

  /** What `key` holds. The caller must not change it. */
  get(key: Key): Slot | undefined {
    return this.#slots[keyGroup(key)]?.get(key);
  }

  /** Every key with what it holds. Keys may be changed or deleted meanwhile. */
  *entries(): Generator<[Key, Slot]> {
    for (const slots of this.#slots) {
      if (slots !== undefined) {
        yield* slots;
      }
    }
  }

  /** Loads the committed entries of `groups`. For the store's use. */
  restore(reader: StateReader, groups: GroupRange): void {
    this.#backing.journal.replay(reader, groups, (key, id, value) =>
      this.#change(keyGroup(key), key, id, value),
    );
  }

  /** Stages what the epoch changed. For the store's use. */
  finishEpoch(): void {
    this.#touched = false;
    this.#backing.journal.finishEpoch((group, visit) => {
      this.#slots[group]?.forEach((slot, key) => {
        this.describe(key, slot, visit);
      });
    });
  }

  protected write(key: Key, id: unknown, value: unknown): void {
    const group = keyGroup(key);
    const dead = this.#change(group, key, id, value);

    const { journal, groups } = this.#backing;
    if (group < groups.first || group > groups.last) {
      return;
    }
    journal.write(key, id, value, dead);
    this.#touch();
  }

  /** Like `write` with no id for each row of a batch, whose own bytes become the journal's blob. */
  protected writeBatch({ keys, rows }: Batch, bytes: Bytes): void {
    for (let index = 0; index < rows.length; index++) {
      const key = keys[index] as Key;
      this.#change(keyGroup(key), key, null, rows[index]);
    }
    this.#backing.journal.writeBatch(bytes, rows.length);
    this.#touch();
  }

  #touch(): void {
    if (!this.#touched) {
      this.#touched = true;
      this.#backing.touched();
    }
  }

  #change(group: number, key: Key, id: unknown, value: unknown): number {
    const slots = this.#slots[group] ?? new Map<Key, Slot>();
    this.#slots[group] = slots;

    const dead = this.apply(slots, key, id, value);
    this.#size += (value === null ? 0 : 1) - dead;
    return dead;
  }
}

import type { Version } from "../data/change.ts";
import type { Key } from "../data/key.ts";
import { SortedMap } from "../data/sorted-map.ts";
import { Collection } from "./collection.ts";
import type { EntryVisitor } from "./journal.ts";

interface MapLike<Id, Value> {
  readonly size: number;
  set(id: Id, value: Value): unknown;
  delete(id: Id): boolean;
  entries(): Iterable<[Id, Value]>;
}

/** A map for each key. A change costs the same however much the key holds. */
abstract class NestedState<Id, Value, Slot extends MapLike<Id, Value>> extends Collection<Slot> {
  protected abstract createSlot(): Slot;

  set(key: Key, id: Id, value: Value): void {
    this.write(key, id, value);
  }

  delete(key: Key, id: Id): void {
    this.write(key, id, null);
  }

  protected apply(slots: Map<Key, Slot>, key: Key, id: unknown, value: unknown): number {
    let slot = slots.get(key);
    if (value === null) {
      const deleted = slot?.delete(id as Id) ?? false;
      if (slot?.size === 0) {
        slots.delete(key);
      }
      return Number(deleted);
    }

    if (slot === undefined) {
      slot = this.createSlot();
      slots.set(key, slot);
    }
    const before = slot.size;
    slot.set(id as Id, value as Value);
    return Number(slot.size === before);
  }

  protected describe(key: Key, slot: Slot, visit: EntryVisitor): void {
    for (const [id, value] of slot.entries()) {
      visit(key, id, value);
    }
  }
}

/** Each key's values by row version. */
export class MapState<Value> extends NestedState<Version, Value, Map<Version, Value>> {
  protected createSlot(): Map<Version, Value> {
    return new Map();
  }
}

/** A time, and a serial number that tells equal times apart. */
export type Moment = readonly [time: number, serial: number];

/** Orders by time, then by serial number. Times may be infinite. */
export function compareMoments(a: Moment, b: Moment): number {
  return a[0] === b[0] ? a[1] - b[1] : a[0] - b[0];
}

/** Each key's values in order of time. */
export class TimelineState<Value> extends NestedState<Moment, Value, SortedMap<Moment, Value>> {
  /** The entries with a time from `from` to `to`, both included. The key may be changed afterwards. */
  between(key: Key, from: number, to: number): [Moment, Value][] {
    return this.get(key)?.getRange([from, -Number.MAX_VALUE], [to, Number.MAX_VALUE]) ?? [];
  }

  protected createSlot(): SortedMap<Moment, Value> {
    return new SortedMap<Moment, Value>(undefined, compareMoments);
  }
}

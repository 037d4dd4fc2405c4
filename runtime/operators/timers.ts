import type { Key } from "../data/key.ts";
import { SortedMap } from "../data/sorted-map.ts";
import type { TimelineState } from "../state/map-state.ts";

/**
 * Says which keys to look at when a time has come. Timers are not stored: an operator sets them again from
 * its state when it starts, so the two cannot disagree.
 */
export class Timers {
  readonly #keys = new SortedMap<number, Set<Key>>(undefined, (a, b) => (a === b ? 0 : a - b));

  add(time: number, key: Key): void {
    const keys = this.#keys.get(time);
    if (keys === undefined) {
      this.#keys.set(time, new Set([key]));
    } else {
      keys.add(key);
    }
  }

  /** Sets a timer `delay` after each entry of a timeline. */
  addAll(timeline: TimelineState<unknown>, delay = 0): void {
    for (const [key, entries] of timeline.entries()) {
      for (const [time] of entries.keys()) {
        this.add(time + delay, key);
      }
    }
  }

  delete(time: number, key: Key): void {
    const keys = this.#keys.get(time);
    if (keys?.delete(key) && keys.size === 0) {
      this.#keys.delete(time);
    }
  }

  /** The earliest time. */
  next(): number | undefined {
    return this.#keys.minKey();
  }

  /** Removes and gives the timers at or before `time`, earliest first, including those set meanwhile. */
  *take(time: number): Generator<[time: number, key: Key]> {
    for (let next = this.next(); next !== undefined && next <= time; next = this.next()) {
      const keys = this.#keys.get(next) ?? [];
      this.#keys.delete(next);
      for (const key of keys) {
        yield [next, key];
      }
    }
  }
}

// Tumbling and sliding windows. Time is cut into slices at every window's start and end, and a row is stored
// once, in its slice, however many windows cover it. A window fires at watermark ≥ end − 1 by merging its
// slices. A slice is dropped whole when its last window is past the allowed lateness.

import type { Batch } from "../../data/batch.ts";
import type { Coroutine } from "../../data/change.ts";
import type { Key } from "../../data/key.ts";
import { SortedMap } from "../../data/sorted-map.ts";
import type { ListState } from "../../state/list-state.ts";
import { LEFT, RIGHT, type Side } from "../context.ts";
import type { EpochProgress, Operator, OperatorContext } from "../operator.ts";
import type { PreviousState } from "../previous-state.ts";
import { CONDENSE_AT, type FixedWindows, type Pane, type WindowFunction } from "./window.ts";
import { WindowSide } from "./window-side.ts";

type WindowSlice = readonly [left: ListState<unknown>, right: ListState<unknown>];

/** A key's items are counted, to see whether they should be condensed, after about one in this many appends. */
const APPENDS_PER_COUNT = 8;
const NO_ITEMS: readonly unknown[] = [];

export class FixedWindowOperator implements Operator {
  readonly #context: OperatorContext;
  readonly #windows: FixedWindows;
  readonly #allowedLateness: number;
  readonly #function: WindowFunction;
  readonly #slices = new SortedMap<number, WindowSlice>(undefined, (a, b) => a - b);
  /** Every window with `end − 1` at or before this has fired. */
  #fired: number;
  #appends = 0;

  constructor(context: OperatorContext, windows: FixedWindows, lateness: number, apply: WindowFunction) {
    this.#context = context;
    this.#windows = windows;
    this.#allowedLateness = lateness;
    this.#function = apply;
    this.#fired = context.previous.watermark;

    for (const name of context.store.names()) {
      this.#slice(Number.parseInt(name, 10));
    }
  }

  /** Most batches are on time and lie in one slice, and are then stored whole. */
  receive(side: Side, batch: Batch): Coroutine {
    const start = this.#function.lift === undefined ? this.#onlySliceOf(batch) : undefined;
    if (start === undefined) {
      return this.#receiveEach(side, batch);
    }
    this.#slice(start)[side].appendAll(batch);
    return [];
  }

  #onlySliceOf(batch: Batch): number | undefined {
    let earliest = Number.POSITIVE_INFINITY;
    let latest = Number.NEGATIVE_INFINITY;
    while (batch.next()) {
      earliest = Math.min(earliest, batch.time);
      latest = Math.max(latest, batch.time);
    }

    const start = this.#sliceStart(earliest);
    const onTime = this.#endAfter(earliest) - 1 > this.#fired && latest < this.#lastEnd(earliest);
    return onTime && start === this.#sliceStart(latest) ? start : undefined;
  }

  *#receiveEach(side: Side, batch: Batch): Coroutine {
    const { lift } = this.#function;

    while (batch.next()) {
      const { key, time } = batch;
      const row = batch.row();
      const lastEnd = this.#lastEnd(time);
      if (time >= lastEnd) {
        // Windows that slide by more than their size leave gaps.
        continue;
      }
      if (lastEnd - 1 + this.#allowedLateness <= this.#fired) {
        this.#context.late(row, time);
        continue;
      }

      const item = lift === undefined ? row : lift(row);
      if (this.#endAfter(time) - 1 <= this.#fired) {
        yield* this.#fireLate(side, key, item, time);
      }
      this.#append(this.#slice(this.#sliceStart(time))[side], key, item);
    }
  }

  *close({ watermark }: EpochProgress): Coroutine {
    for (let due = this.nextDue(); due !== undefined && due <= watermark; due = this.nextDue()) {
      yield* this.#fire(due + 1);
      this.#fired = due;
    }
    this.#fired = watermark;

    for (let start = this.#slices.minKey(); start !== undefined; start = this.#slices.minKey()) {
      if (this.#lastEnd(start) - 1 + this.#allowedLateness > watermark) {
        break;
      }
      this.#slices.delete(start);
      this.#context.store.drop(`${start}:${LEFT}`);
      this.#context.store.drop(`${start}:${RIGHT}`);
    }
  }

  *migrate({ store, keyOf }: PreviousState): Coroutine {
    for (const name of store.names()) {
      const [start, side] = name.split(":").map(Number) as [number, Side];
      for (const { key: earlier, value } of store.lists(name).items()) {
        const key =
          this.#function.keyOf === undefined ? keyOf(side, value, earlier) : this.#function.keyOf(value);
        if (this.#context.owns(key)) {
          this.#append(this.#slice(start)[side], key, value);
        }
        if (this.#context.scheduler.shouldYield()) {
          yield;
        }
      }
    }
  }

  /** `end − 1` of the first window that has rows and has not fired. */
  nextDue(): number | undefined {
    const nextEnd = Number.isFinite(this.#fired) ? this.#endAfter(this.#fired + 1) : this.#fired;
    const start = this.#slices.nextHigherKey(nextEnd - this.#windows.size - 1);
    return start === undefined ? undefined : Math.max(nextEnd, this.#endAfter(start)) - 1;
  }

  /** The end of the last window that starts at or before `time`. */
  #lastEnd(time: number): number {
    const { size, slide, offset } = this.#windows;
    return time - floorMod(time - offset, slide) + size;
  }

  /** The first window end after `time`. */
  #endAfter(time: number): number {
    const { size, slide, offset } = this.#windows;
    return time - floorMod(time - offset - size, slide) + slide;
  }

  #sliceStart(time: number): number {
    const { size, slide } = this.#windows;
    return Math.max(this.#lastEnd(time) - size, this.#endAfter(time) - slide);
  }

  #slice(start: number): WindowSlice {
    let slice = this.#slices.get(start);
    if (slice === undefined) {
      const { store } = this.#context;
      slice = [store.lists(`${start}:${LEFT}`), store.lists(`${start}:${RIGHT}`)];
      this.#slices.set(start, slice);
    }
    return slice;
  }

  #slicesOf(end: number): WindowSlice[] {
    return this.#slices.getRange(end - this.#windows.size, end, false).map(([, slice]) => slice);
  }

  #append(list: ListState<unknown>, key: Key, item: unknown): void {
    list.append(key, item);

    const { condense } = this.#function;
    // Counting costs as much as several appends. The multiplier keeps a regular pattern of keys from hiding one.
    const isCounted = Math.imul(++this.#appends, 0x9e3779b1) >>> 0 < 2 ** 32 / APPENDS_PER_COUNT;
    if (condense !== undefined && isCounted && list.seemsToReach(key, CONDENSE_AT)) {
      const items = list.get(key);
      list.delete(key);
      list.append(key, condense(items));
    }
  }

  *#fire(end: number): Coroutine {
    const window = { start: end - this.#windows.size, end };
    const slices = this.#slicesOf(end);
    const { storage } = this.#context.store;
    const listsOf = (side: Side): ListState<unknown>[] => slices.map((slice) => slice[side]);
    using left = new WindowSide(listsOf(LEFT), storage);
    using right = new WindowSide(listsOf(RIGHT), storage);

    if (this.#function.fireAll !== undefined) {
      yield* this.#function.fireAll(window, [left, right]);
      return;
    }
    for (const [key, items] of left.lists.entries()) {
      const others = right.lists.get(key);
      yield* this.#function.fire(window, (side) => (side === LEFT ? items : others), []);
    }
    for (const [key, items] of right.lists.entries()) {
      if (!left.lists.has(key)) {
        yield* this.#function.fire(window, (side) => (side === RIGHT ? items : NO_ITEMS), []);
      }
    }
  }

  /** Adds a row to those of its windows that have fired but are still kept. */
  *#fireLate(side: Side, key: Key, item: unknown, time: number): Coroutine {
    const { size, slide } = this.#windows;
    const fresh: Pane = (asked) => (asked === side ? [item] : NO_ITEMS);
    const firstKept = this.#endAfter(Math.max(time, this.#fired + 1 - this.#allowedLateness));

    for (let end = firstKept; end - size <= time && end - 1 <= this.#fired; end += slide) {
      const slices = this.#slicesOf(end);
      const fired: Pane = (asked) => slices.flatMap((slice) => slice[asked].get(key));
      yield* this.#function.fire({ start: end - size, end }, fresh, [fired]);
    }
  }
}

function floorMod(dividend: number, divisor: number): number {
  return dividend - Math.floor(dividend / divisor) * divisor;
}

// Session windows. Each row opens [time, time + gap), and windows of one key that touch or overlap merge,
// whichever side they come from. A row is late only if the session that it ends up in is past the allowed
// lateness.

import type { Batch } from "../../data/batch.ts";
import type { Coroutine } from "../../data/change.ts";
import type { Key } from "../../data/key.ts";
import type { TimelineState } from "../../state/map-state.ts";
import type { Moment } from "../../state/order.ts";
import type { TimerState } from "../../state/timer-state.ts";
import { LEFT, RIGHT, type Side } from "../context.ts";
import type { EpochProgress, Operator, OperatorContext } from "../operator.ts";
import type { PreviousState } from "../previous-state.ts";
import { CONDENSE_AT, type Pane, type SessionWindows, type WindowFunction } from "./window.ts";

/** Records that the items in `[start, end)` with a serial number below `before` have fired together. */
type Firing = readonly [start: number, end: number, before: number];

interface SessionWindow {
  readonly start: number;
  readonly end: number;
  /** The number of its items. */
  readonly size: number;
  /** More than one if a late row has merged sessions that had fired. */
  readonly firings: readonly Firing[];
  readonly fired: boolean;
}

export class SessionWindowOperator implements Operator {
  readonly #context: OperatorContext;
  readonly #gap: number;
  readonly #allowedLateness: number;
  readonly #function: WindowFunction;
  readonly #sessions: TimelineState<SessionWindow>;
  readonly #items: readonly [TimelineState<unknown>, TimelineState<unknown>];
  readonly #firings: TimerState;
  readonly #expiries: TimerState;

  constructor(context: OperatorContext, { gap }: SessionWindows, lateness: number, apply: WindowFunction) {
    this.#context = context;
    this.#gap = gap;
    this.#allowedLateness = lateness;
    this.#function = apply;
    this.#sessions = context.store.timelines("sessions");
    this.#items = [context.store.timelines(`items:${LEFT}`), context.store.timelines(`items:${RIGHT}`)];
    this.#firings = context.store.timers("firings");
    this.#expiries = context.store.timers("expiries");

    // Formats 1 to 3 stored no timers.
    const hasTimers = this.#firings.size + this.#expiries.size > 0;
    for (const { key, value: session } of hasTimers ? [] : this.#sessions.entries()) {
      this.#timersFor(session).add(session.end - 1, key);
    }
  }

  *receive(side: Side, batch: Batch): Coroutine {
    const { previous, store } = this.#context;

    while (batch.next()) {
      const { key, time } = batch;
      const row = batch.row();
      const touching = this.#touching(key, time);
      const session = merge(touching, time, time + this.#gap);
      if (session.end - 1 + this.#allowedLateness <= previous.watermark) {
        this.#context.late(row, time);
        continue;
      }

      const item = this.#function.lift?.(row) ?? row;
      const hasPassed = session.end - 1 <= previous.watermark;
      if (hasPassed) {
        const fired = touching.map((old) => this.#paneOf(key, old));
        yield* this.#function.fire(session, (asked) => (asked === side ? [item] : []), fired);
      }

      for (const old of touching) {
        this.#remove(key, old);
      }
      this.#items[side].add(key, [time, store.nextId()], item);
      const condensed = this.#condensed(key, session);
      this.#put(key, hasPassed ? this.#asFired(condensed) : condensed);
    }
  }

  *close({ watermark }: EpochProgress): Coroutine {
    for (const [time, key] of this.#firings.take(watermark)) {
      yield* this.#fire(key, this.#sessions.get(key, [time + 1, 0]) as SessionWindow);
    }

    for (const [time, key] of this.#expiries.take(watermark - this.#allowedLateness)) {
      const session = this.#sessions.get(key, [time + 1, 0]) as SessionWindow;
      this.#remove(key, session);
      this.#takeItems(LEFT, key, session);
      this.#takeItems(RIGHT, key, session);
      if (this.#context.scheduler.shouldYield()) {
        yield;
      }
    }
  }

  nextDue(): number | undefined {
    return this.#firings.next();
  }

  /** Sessions whose keys have become equal merge where they touch. */
  *migrate({ store, keyOf }: PreviousState): Coroutine {
    const items = [store.timelines(`items:${LEFT}`), store.timelines(`items:${RIGHT}`)] as const;

    for (const { key: earlier, value: session } of store.timelines<SessionWindow>("sessions").entries()) {
      const sizes = new Map<Key, number>();
      for (const side of [LEFT, RIGHT] as const) {
        for (const { id, value } of items[side].between(earlier, session.start, session.end - 1)) {
          const key =
            this.#function.keyOf === undefined ? keyOf(side, value, earlier) : this.#function.keyOf(value);
          if (this.#context.owns(key)) {
            // An item that has not fired gets a new serial number, so that no other session's firing covers it.
            const hasFired = session.firings.some((firing) => covers(firing, id));
            this.#items[side].set(key, hasFired ? id : [id[0], this.#context.store.nextId()], value);
            sizes.set(key, (sizes.get(key) ?? 0) + 1);
          }
        }
      }
      for (const [key, size] of sizes) {
        this.#adopt(key, { ...session, size });
      }
      if (this.#context.scheduler.shouldYield()) {
        yield;
      }
    }
  }

  #adopt(key: Key, session: SessionWindow): void {
    const later = this.#sessions.between(key, session.start, Number.POSITIVE_INFINITY);
    const touching = Array.from(later, ({ value }) => value).filter(({ start }) => start <= session.end);
    for (const old of touching) {
      this.#remove(key, old);
    }

    const merged = merge(touching, session.start, session.end);
    this.#put(key, {
      ...merged,
      size: merged.size - 1 + session.size,
      firings: [...merged.firings, ...session.firings],
      fired: session.fired && touching.every(({ fired }) => fired),
    });
  }

  /** Sessions are stored by their end, and none is shorter than the gap, so at most two can touch a new one. */
  #touching(key: Key, time: number): SessionWindow[] {
    const next = this.#sessions.between(key, time, Number.POSITIVE_INFINITY).take(2);
    return Array.from(next, ({ value }) => value).filter(({ start }) => start <= time + this.#gap);
  }

  *#fire(key: Key, session: SessionWindow): Coroutine {
    const { start, end, firings } = session;
    const firedIn = (id: Moment): Firing | undefined => firings.find((firing) => covers(firing, id));

    const entries = this.#items.map((items) => items.between(key, start, end - 1).toArray());
    const paneOf = (firing: Firing | undefined): Pane => {
      const sides = entries.map((some) => some.filter(({ id }) => firedIn(id) === firing));
      const [left = [], right = []] = sides.map((some) => some.map(({ value }) => value));
      return (side) => (side === LEFT ? left : right);
    };

    yield* this.#function.fire({ start, end }, paneOf(undefined), firings.map(paneOf));
    this.#put(key, this.#asFired(session));
  }

  #paneOf(key: Key, { start, end }: SessionWindow): Pane {
    return (side) => Array.from(this.#items[side].between(key, start, end - 1), ({ value }) => value);
  }

  #asFired(session: SessionWindow): SessionWindow {
    return { ...session, fired: true, firings: [[session.start, session.end, this.#context.store.nextId()]] };
  }

  #condensed(key: Key, session: SessionWindow): SessionWindow {
    const { condense } = this.#function;
    if (condense === undefined || session.size < CONDENSE_AT) {
      return session;
    }

    const item = condense(this.#takeItems(LEFT, key, session));
    this.#items[LEFT].set(key, [session.start, this.#context.store.nextId()], item);
    return { ...session, size: 1 };
  }

  #takeItems(side: Side, key: Key, { start, end }: SessionWindow): unknown[] {
    return Array.from(this.#items[side].between(key, start, end - 1), ({ id, value }) => {
      this.#items[side].delete(key, id);
      return value;
    });
  }

  #put(key: Key, session: SessionWindow): void {
    this.#sessions.set(key, [session.end, 0], session);
    this.#timersFor(session).add(session.end - 1, key);
  }

  #remove(key: Key, session: SessionWindow): void {
    this.#sessions.delete(key, [session.end, 0]);
    this.#timersFor(session).delete(session.end - 1, key);
  }

  #timersFor(session: SessionWindow): TimerState {
    return session.fired ? this.#expiries : this.#firings;
  }
}

function covers([start, end, before]: Firing, [time, serial]: Moment): boolean {
  return time >= start && time < end && serial < before;
}

/** The session that a new row's window `[start, end)` forms with those that it touches. */
function merge(sessions: readonly SessionWindow[], start: number, end: number): SessionWindow {
  return {
    start: Math.min(start, sessions[0]?.start ?? start),
    end: Math.max(end, sessions.at(-1)?.end ?? end),
    size: sessions.reduce((sum, session) => sum + session.size, 1),
    firings: sessions.flatMap((session) => session.firings),
    fired: false,
  };
}

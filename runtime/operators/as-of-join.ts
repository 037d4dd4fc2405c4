// Gives each event the table's rows of its key as they were at the event's time.
//
// Events and table changes wait until the watermark reaches them, and are then replayed in order of time,
// changes first. So the table is held as of the watermark, and nothing older is kept. Snapshot rows have a
// time of −∞: they hold from the beginning.

import type { Batch } from "../data/batch.ts";
import type { Coroutine, Version, Weight } from "../data/change.ts";
import type { Key } from "../data/key.ts";
import type { MapState, TimelineState } from "../state/map-state.ts";
import type { TimerState } from "../state/timer-state.ts";
import { LEFT, RIGHT, type Side } from "./context.ts";
import { strayRetraction } from "./guard.ts";
import type { EpochProgress, Operator, OperatorContext, OperatorDefinition } from "./operator.ts";
import { type Combine, combinerOf, type Pairing, pairingDefinition } from "./pairing.ts";
import { type PreviousState, rekey } from "./previous-state.ts";

export interface AsOfJoinOptions extends Pairing {
  readonly allowedLateness: number;
}

/** The operator behind `stream.asOfJoin`. Lateness is allowed by waiting that much longer. */
export function asOfJoin(options: AsOfJoinOptions): OperatorDefinition {
  const { allowedLateness } = options;
  return {
    ...pairingDefinition(options, { allowedLateness }),
    label: "asOfJoin",
    clock: "event",
    historical: RIGHT,
    create: (context) => new AsOfJoin(context, options),
    lag: allowedLateness,
  };
}

type TableChange = readonly [version: Version, weight: Weight, row: unknown];

class AsOfJoin implements Operator {
  readonly #context: OperatorContext;
  readonly #options: AsOfJoinOptions;
  readonly #combine: Combine;
  readonly #events: TimelineState<unknown>;
  readonly #changes: TimelineState<TableChange>;
  readonly #table: MapState<unknown>;
  readonly #eventTimers: TimerState;
  readonly #changeTimers: TimerState;

  constructor(context: OperatorContext, options: AsOfJoinOptions) {
    this.#context = context;
    this.#options = options;
    this.#combine = combinerOf(options, context);
    this.#events = context.store.timelines("events");
    this.#changes = context.store.timelines("changes");
    this.#table = context.store.maps("table");
    this.#eventTimers = context.store.timers("event-timers");
    this.#changeTimers = context.store.timers("change-timers");
    this.#deriveTimers();
  }

  receive(side: Side, batch: Batch): Coroutine {
    const { store, previous } = this.#context;

    while (batch.next()) {
      const { key, time } = batch;
      const row = batch.row();

      if (side === LEFT && time + this.#options.allowedLateness < previous.watermark) {
        this.#context.late(row, time);
      } else if (side === LEFT) {
        this.#events.add(key, [time, store.nextId()], row);
        this.#eventTimers.add(time, key);
      } else if (key !== null) {
        const change: TableChange = [batch.version, batch.weight, row];
        this.#changes.add(key, [time, store.nextId()], change);
        this.#changeTimers.add(time, key);
      }
    }
    return [];
  }

  *close({ watermark }: EpochProgress): Coroutine {
    const reached = watermark - this.#options.allowedLateness;

    for (const [time, key] of this.#eventTimers.take(reached)) {
      yield* this.#applyChanges(time);
      for (const { id: moment, value: event } of this.#events.between(key, time, time)) {
        this.#events.delete(key, moment);
        yield* this.#answer(key, event, time);
      }
    }
    yield* this.#applyChanges(reached);
  }

  *migrate({ store, keyOf }: PreviousState): Coroutine {
    const context = this.#context;
    const table = store.maps("table");
    const changes = store.timelines<TableChange>("changes");

    yield* rekey(context, store.timelines("events"), this.#events, (row, key) => keyOf(LEFT, row, key));
    yield* rekey(context, table, this.#table, (row, key) => keyOf(RIGHT, row, key));
    yield* rekey(context, changes, this.#changes, ([, , row], key) => keyOf(RIGHT, row, key));
    this.#deriveTimers();
  }

  nextDue(): number | undefined {
    const next = this.#eventTimers.next();
    return next === undefined ? undefined : next + this.#options.allowedLateness;
  }

  #deriveTimers(): void {
    this.#eventTimers.derive(this.#events.timers());
    this.#changeTimers.derive(this.#changes.timers());
  }

  *#applyChanges(until: number): Coroutine {
    for (const [time, key] of this.#changeTimers.take(until)) {
      for (const { id: moment, value } of this.#changes.between(key, time, time)) {
        const [version, weight, row] = value;
        this.#changes.delete(key, moment);
        if (weight > 0) {
          this.#table.set(key, version, row);
        } else if (!this.#table.delete(key, version)) {
          throw strayRetraction(this.#context.name, row);
        }
      }
      if (this.#context.scheduler.shouldYield()) {
        yield;
      }
    }
  }

  *#answer(key: Key, event: unknown, time: number): Coroutine {
    const isUnpaired = this.#options.type === "left" && this.#table.count(key, 1) === 0;

    for (const { value: row } of isUnpaired ? [{ value: null }] : this.#table.of(key)) {
      this.#context.emit(this.#combine(LEFT, event, row), time);
      if (this.#context.scheduler.shouldYield()) {
        yield;
      }
    }
  }
}

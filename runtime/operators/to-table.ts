// Turns events into a table that holds the latest event of each key, or every event. "Latest" and "older
// than `retain`" go by event time if the stream has one, and otherwise by arrival and processing time.

import type { Batch } from "../data/batch.ts";
import type { Coroutine, Version } from "../data/change.ts";
import type { Key } from "../data/key.ts";
import { copyRow } from "../data/row.ts";
import { nextRevision } from "../data/version.ts";
import type { TimerState } from "../state/timer-state.ts";
import type { ValueState } from "../state/value-state.ts";
import { LEFT, type Side } from "./context.ts";
import { describeKey, groupKeyReader, type KeySelector } from "./keys.ts";
import type { EpochProgress, Operator, OperatorContext, OperatorDefinition } from "./operator.ts";
import type { PreviousState } from "./previous-state.ts";
import { onProcessingTime } from "./processing-time.ts";
import { inTimeOrder } from "./time-order.ts";

export interface ToTableOptions {
  readonly key: KeySelector | undefined;
  readonly retain: number | undefined;
  readonly clock: "event" | "processing";
}

/** The operator behind `stream.toTable`. */
export function toTable(options: ToTableOptions): OperatorDefinition {
  const { key, retain, clock } = options;
  const monotonic = key === undefined && retain === undefined;
  const settings = { key: key === undefined ? null : describeKey(key), retain, clock };
  const definition: OperatorDefinition = {
    label: "toTable",
    settings,
    clock: retain === undefined ? undefined : clock,
    monotonic,
    isRecomputable: !monotonic,
    logic: { is: "toTable", key },
    route: (_side, context) => ({
      to: "key",
      keyOf: key === undefined ? () => context.nextId() : groupKeyReader(key, context),
      isArbitrary: key === undefined,
    }),
    create(context) {
      if (monotonic) {
        return everyEvent(context);
      }

      // Only expiry needs the processing time, which is not known until the epoch ends.
      const waits = clock === "processing" && retain !== undefined;
      const create = (timed: OperatorContext): Operator => new ToTable(timed, options, () => undefined);
      return waits ? onProcessingTime(context, create, { flushes: false }) : create(context);
    },
  };

  const history: OperatorDefinition = {
    ...definition,
    settings: { ...settings, history: true },
    clock: "event",
    create: (context) => inTimeOrder(context, new ToTable(context, options, context.late)),
  };
  return clock === "event" ? { ...definition, history } : definition;
}

/** No row is ever replaced or deleted, so none need be kept. */
function everyEvent({ emit, store }: OperatorContext): Operator {
  return {
    receive(_side, batch): Coroutine {
      while (batch.next()) {
        emit(batch.encoded(), batch.time, store.nextId(), 1);
      }
      return [];
    },
    close: () => [],
  };
}

type Latest = readonly [row: unknown, time: number, version: Version];

class ToTable implements Operator {
  readonly #context: OperatorContext;
  readonly #retain: number | undefined;
  readonly #byArrival: boolean;
  readonly #onOutdated: OperatorContext["late"];
  readonly #rows: ValueState<Latest>;
  readonly #expiries: TimerState;

  /** `onOutdated` gets each event that is older than the row which its key already has. */
  constructor(
    context: OperatorContext,
    { retain, clock }: ToTableOptions,
    onOutdated: OperatorContext["late"],
  ) {
    this.#onOutdated = onOutdated;
    this.#context = context;
    this.#retain = retain;
    this.#byArrival = clock === "processing";
    this.#rows = context.store.values("rows");
    this.#expiries = context.store.timers("expiries");

    this.#setExpiries();
  }

  receive(_side: Side, batch: Batch): Coroutine {
    for (const part of batch.parts()) {
      this.#rows.prefetchKeys(part);
      while (part.next()) {
        if (this.#retain !== undefined && part.time + this.#retain <= this.#context.previous.watermark) {
          this.#context.late(part.row(), part.time);
        } else {
          this.#accept(part);
        }
      }
    }
    return [];
  }

  *close({ watermark }: EpochProgress): Coroutine {
    for (const [expiry, key] of this.#expiries.take(watermark)) {
      const [row, , version] = this.#rows.get(key) as Latest;
      this.#rows.delete(key);
      this.#context.emit(row, expiry, version, -1, key);
      if (this.#context.scheduler.shouldYield()) {
        yield;
      }
    }
  }

  nextDue(): number | undefined {
    return this.#expiries.next();
  }

  /**
   * Of the rows whose keys have become equal, the latest stays. No source can replay these rows, so a recomputation
   * emits them from here.
   */
  *migrate({ store, isRecomputed, keyOf, retain }: PreviousState): Coroutine {
    const { emit, owns, scheduler, previous } = this.#context;

    for (const [earlier, entry] of store.values<Latest>("rows").entries()) {
      const key = keyOf(LEFT, entry[0], earlier);
      if (owns(key)) {
        retain(() => copyRow(entry[0]), entry[2], earlier, key);
      }
      const outdated = owns(key) ? this.#keepLatest(key, entry) : undefined;
      if (outdated !== undefined && !isRecomputed) {
        emit(outdated[0], previous.time, outdated[2], -1, key);
      }
      if (scheduler.shouldYield()) {
        yield;
      }
    }
    this.#setExpiries();

    for (const [key, [row, time, version]] of isRecomputed ? this.#rows.entries() : []) {
      emit(row, time, version, 1, key);
      if (scheduler.shouldYield()) {
        yield;
      }
    }
  }

  /** Stores a row unless its key has a later one, and gives the row that is left out, if any. */
  #keepLatest(key: Key, entry: Latest): Latest | undefined {
    const held = this.#rows.get(key);
    if (held !== undefined && entry[1] < held[1]) {
      return entry;
    }
    this.#rows.set(key, entry);
    return held;
  }

  #setExpiries(): void {
    const retain = this.#retain;
    if (retain !== undefined) {
      this.#expiries.derive(this.#rows.entries().map(([key, [, time]]) => [time + retain, key]));
    }
  }

  #accept(event: Batch): void {
    const { key, time } = event;
    const { emit, store } = this.#context;
    const held = this.#rows.peek(key);
    if (held !== undefined && !this.#byArrival && time < held[1]) {
      this.#onOutdated(event.row(), time);
      return;
    }

    const version = held === undefined ? store.nextId() : nextRevision(held[2]);
    if (held !== undefined) {
      emit(held[0], time, held[2], -1, key);
    }
    if (held !== undefined && this.#retain !== undefined) {
      this.#expiries.delete(held[1] + this.#retain, key);
    }
    const row = event.encoded();
    emit(row, time, version, 1, key);
    this.#rows.set(key, [row, time, version]);
    if (this.#retain !== undefined) {
      this.#expiries.add(time + this.#retain, key);
    }
  }
}

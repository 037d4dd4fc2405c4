// Pairs two events of one key when left.time + lower ≤ right.time ≤ left.time + upper. A pair is emitted as
// soon as its second event arrives, with the later of the two times.
//
// An event is kept until the watermark shows that no partner can still come. If it never had one, an outer
// join emits it then, with its own time.

import type { Batch } from "../data/batch.ts";
import type { Coroutine } from "../data/change.ts";
import type { TimelineState } from "../state/map-state.ts";
import type { TimerState } from "../state/timer-state.ts";
import { LEFT, RIGHT, type Side } from "./context.ts";
import type { EpochProgress, Operator, OperatorContext, OperatorDefinition } from "./operator.ts";
import { type Combine, combinerOf, opposite, type Pairing, pairingDefinition, preserves } from "./pairing.ts";
import { type PreviousState, rekey } from "./previous-state.ts";

/** Both bounds are included. */
export interface IntervalJoinOptions extends Pairing {
  readonly lower: number;
  readonly upper: number;
  readonly allowedLateness: number;
}

/** The operator behind `stream.intervalJoin`. */
export function intervalJoin(options: IntervalJoinOptions): OperatorDefinition {
  const { type, lower, upper, allowedLateness } = options;
  const waits = ([LEFT, RIGHT] as const)
    .filter((side) => preserves(type, side))
    .map((side) => keptFor(options, side));

  return {
    ...pairingDefinition(options, { lower, upper, allowedLateness }),
    label: "intervalJoin",
    clock: "event",
    create: (context) => new IntervalJoin(context, options),
    // The output's watermark is held back by as long as an event can wait, so that an unmatched event is not late
    // downstream.
    lag: Math.max(0, ...waits),
  };
}

/** How far the watermark must pass an event's time before its last possible partner is late. */
function keptFor({ lower, upper, allowedLateness }: IntervalJoinOptions, side: Side): number {
  return (side === LEFT ? upper : -lower) + allowedLateness + 1;
}

type BufferedEvent = readonly [row: unknown, unmatched: boolean];

interface IntervalSide {
  readonly events: TimelineState<BufferedEvent>;
  readonly expiries: TimerState;
  readonly keptFor: number;
  /** The range of times in which an event's partners lie, relative to its own time. */
  readonly from: number;
  readonly to: number;
  readonly preserved: boolean;
}

class IntervalJoin implements Operator {
  readonly #context: OperatorContext;
  readonly #allowedLateness: number;
  readonly #combine: Combine;
  readonly #sides: readonly [IntervalSide, IntervalSide];

  constructor(context: OperatorContext, options: IntervalJoinOptions) {
    this.#context = context;
    this.#allowedLateness = options.allowedLateness;
    this.#combine = combinerOf(options, context);
    this.#sides = [openSide(context, options, LEFT), openSide(context, options, RIGHT)];
  }

  *receive(side: Side, batch: Batch): Coroutine {
    const { emit, scheduler, previous, store } = this.#context;
    const own = this.#sides[side];
    const other = this.#sides[opposite(side)];

    while (batch.next()) {
      const { key, time } = batch;
      const row = batch.row();
      if (time + this.#allowedLateness < previous.watermark) {
        this.#context.late(row, time);
        continue;
      }

      let matched = false;
      for (const { id: moment, value } of other.events.between(key, time + own.from, time + own.to)) {
        const [partner, unmatched] = value;
        matched = true;
        emit(this.#combine(side, row, partner), Math.max(time, moment[0]));
        if (unmatched) {
          other.events.set(key, moment, [partner, false]);
        }
        if (scheduler.shouldYield()) {
          yield;
        }
      }

      own.events.add(key, [time, store.nextId()], [row, own.preserved && !matched]);
      own.expiries.add(time + own.keptFor, key);
    }
  }

  *close({ watermark }: EpochProgress): Coroutine {
    for (const side of [LEFT, RIGHT] as const) {
      const { events, expiries, keptFor } = this.#sides[side];

      for (const [expiry, key] of expiries.take(watermark)) {
        for (const { id: moment, value } of events.between(key, expiry - keptFor, expiry - keptFor)) {
          const [row, unmatched] = value;
          events.delete(key, moment);
          if (unmatched) {
            this.#context.emit(this.#combine(side, row, null), moment[0]);
          }
          if (this.#context.scheduler.shouldYield()) {
            yield;
          }
        }
      }
    }
  }

  *migrate({ store, keyOf }: PreviousState): Coroutine {
    for (const side of [LEFT, RIGHT] as const) {
      const { events, expiries, keptFor } = this.#sides[side];
      const earlier = store.timelines<BufferedEvent>(`events:${side}`);
      yield* rekey(this.#context, earlier, events, ([row], key) => keyOf(side, row, key));
      expiries.derive(events.timers(keptFor));
    }
  }

  nextDue(): number | undefined {
    const times = this.#sides.flatMap((side) => (side.preserved ? (side.expiries.next() ?? []) : []));
    return times.length > 0 ? Math.min(...times) : undefined;
  }
}

function openSide({ store }: OperatorContext, options: IntervalJoinOptions, side: Side): IntervalSide {
  const opened: IntervalSide = {
    events: store.timelines(`events:${side}`),
    expiries: store.timers(`expiries:${side}`),
    keptFor: keptFor(options, side),
    from: side === LEFT ? options.lower : -options.upper,
    to: side === LEFT ? options.upper : -options.lower,
    preserved: preserves(options.type, side),
  };

  opened.expiries.derive(opened.events.timers(opened.keptFor));
  return opened;
}

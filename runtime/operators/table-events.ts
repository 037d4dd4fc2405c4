// The changes of a computed table as events. Such a table has no log of its own, so there is one event for
// each row that an epoch changed, and it has the epoch's processing time.

import { Batch } from "../data/batch.ts";
import type { Coroutine, RowChange, Version } from "../data/change.ts";
import { type ChangeOperation, type Envelope, type EventView, flatEvent } from "../data/event.ts";
import { excerpt } from "../data/json.ts";
import { isPlainObject } from "../data/row.ts";
import { identityOf } from "../data/version.ts";
import { decoded } from "../data/words/value.ts";
import { JobError } from "../failures/errors.ts";
import { Consolidator } from "./consolidation.ts";
import type { Operator, OperatorDefinition } from "./operator.ts";

/** The operator behind `changes()` and `envelopes()` on a table that is not a source's. */
export function tableEvents(view: EventView): OperatorDefinition {
  return {
    label: view,
    settings: {},
    logic: { is: "events", view },
    isRecomputable: true,
    route: () => ({ to: "key", keyOf: (_row, version) => identityOf(decoded(version ?? "") as Version) }),
    stampsProcessingTime: true,
    create(context): Operator {
      const consolidator = new Consolidator(context);
      const toEvent = view === "changes" ? toFlatEvent : toEnvelope;

      return {
        *migrate({ store, isRecomputed }): Coroutine {
          yield* consolidator.takeOver(store, context.owns);
          if (isRecomputed) {
            consolidator.retractAll();
          }
        },
        receive: (_side, batch) => consolidator.add(batch),
        *close({ phase, time }): Coroutine {
          for (const bytes of consolidator.flush()) {
            for (const change of bytes === undefined ? [] : (Batch.from(bytes).rows() as RowChange[])) {
              context.emit(toEvent(change, phase === "first" ? "r" : change.op, time, context.name), time);
              if (context.scheduler.shouldYield()) {
                yield;
              }
            }
            yield;
          }
        },
      };
    },
  };
}

function toFlatEvent(change: RowChange, op: ChangeOperation, time: number, name: string): unknown {
  const row = change.after ?? change.before;
  if (!isPlainObject(row)) {
    const problem = `${excerpt(row)} has no columns to add op and ts_ms to`;
    throw new JobError("fatal", `${name}: ${problem}. Use table.envelopes() instead.`);
  }
  return flatEvent(row, op, time, name);
}

function toEnvelope(change: RowChange, op: ChangeOperation, time: number, name: string): Envelope<unknown> {
  const source = { connector: "livejoin", table: name, snapshot: String(op === "r"), ts_ms: time };
  return { before: change.before, after: change.after, source, op, ts_ms: time, transaction: null };
}

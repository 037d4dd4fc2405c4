// Feeds an operator its events in order of event time, by holding each until the watermark reaches it. The
// operator's own timers fire in between, so what it emits does not depend on where epochs were cut.

import { BatchWriter } from "../data/batch.ts";
import type { Coroutine } from "../data/change.ts";
import { LEFT } from "./context.ts";
import type { Operator, OperatorContext } from "./operator.ts";
import { rekey } from "./previous-state.ts";

/** Wraps an operator with one input. An event that is already behind the watermark goes through at once. */
export function inTimeOrder(context: OperatorContext, operator: Operator): Operator {
  const { store, scheduler } = context;
  const waiting = store.timelines<unknown>("waiting");
  const timers = store.timers("waiting-timers");
  timers.derive(waiting.timers());

  return {
    receive(_side, batch): Coroutine {
      while (batch.next()) {
        const { key, time } = batch;
        waiting.add(key, [time, store.nextId()], batch.encoded());
        timers.add(time, key);
      }
      return [];
    },
    *migrate(earlier): Coroutine {
      yield* rekey(context, earlier.store.timelines("waiting"), waiting, (row, key) =>
        earlier.keyOf(LEFT, row, key),
      );
      timers.derive(waiting.timers());
      yield* operator.migrate?.(earlier) ?? [];
    },
    *close(progress): Coroutine {
      for (const [time, key] of timers.take(progress.watermark)) {
        yield* operator.close({ ...progress, watermark: time });
        for (const { id: moment, value: row } of waiting.between(key, time, time)) {
          waiting.delete(key, moment);
          yield* operator.receive(LEFT, new BatchWriter().add(row, time, key).toBatch());
        }
        if (scheduler.shouldYield()) {
          yield;
        }
      }
      yield* operator.close(progress);
    },
  };
}

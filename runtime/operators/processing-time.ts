// Runs an event-time operator on processing time. All rows of an epoch get the time of its barrier, so a
// transaction is never split across windows, and every partition agrees on where each row falls.

import { Batch } from "../data/batch.ts";
import type { Coroutine } from "../data/change.ts";
import type { Bytes } from "../data/codec.ts";
import { Spool } from "../state/spool.ts";
import type { Side } from "./context.ts";
import type { EpochProgress, Operator, OperatorContext } from "./operator.ts";

/** No later row can have a processing time before the present. When the inputs end, no row can come at all. */
export function processingWatermark({ time, watermark }: Omit<EpochProgress, "phase">): number {
  return watermark === Number.POSITIVE_INFINITY ? watermark : time - 1;
}

/** Wraps the operator that `create` makes. With `flushes`, all its timers fire when its inputs end. */
export function onProcessingTime(
  context: OperatorContext,
  create: (context: OperatorContext) => Operator,
  { flushes }: { readonly flushes: boolean },
): Operator {
  const translate = (progress: EpochProgress): EpochProgress => ({
    ...progress,
    watermark: flushes ? processingWatermark(progress) : progress.time - 1,
  });
  const operator = create({
    ...context,
    get previous(): EpochProgress {
      return translate(context.previous);
    },
  });
  const held = new Spool(context.store.storage);

  return {
    receive(side, batch): Coroutine {
      held.push(batch.bytes as Bytes, side);
      return [];
    },
    *close(progress): Coroutine {
      for (const [bytes, side] of held.take()) {
        yield* operator.receive(side as Side, Batch.from(bytes, progress.time));
      }
      yield* operator.close(translate(progress));
    },
    migrate: (earlier) => operator.migrate?.(earlier) ?? [],
    nextDue(): number | undefined {
      const due = operator.nextDue?.();
      return due === undefined ? undefined : due + 1;
    },
  };
}

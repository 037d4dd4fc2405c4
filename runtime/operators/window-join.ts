// Pairs every left event with every right event of the same key and window, once for each window that they
// share. An outer join also emits each event whose window has nothing of its key on the other side.
//
// A row within the allowed lateness adds only its new pairs.

import type { Coroutine } from "../data/change.ts";
import { LEFT, RIGHT, type Side } from "./context.ts";
import type { OperatorContext, OperatorDefinition } from "./operator.ts";
import { combinerOf, opposite, type Pairing, pairingDefinition, preserves } from "./pairing.ts";
import type { Pane, WindowFunction } from "./window/window.ts";
import { type Windowing, windowedDefinition } from "./window/windowed.ts";

/** The operator behind `stream.windowJoin`. */
export function windowJoin(options: Pairing & Windowing): OperatorDefinition {
  const { window, allowedLateness } = options;
  return {
    label: "windowJoin",
    ...pairingDefinition(options, { window, allowedLateness }),
    ...windowedDefinition(options, (context) => joinFunction(options, context)),
  };
}

function joinFunction(pairing: Pairing, context: OperatorContext): WindowFunction {
  const { emit, scheduler } = context;
  const combine = combinerOf(pairing, context);
  const preserved = ([LEFT, RIGHT] as const).filter((side) => preserves(pairing.type, side));

  function* product(
    side: Side,
    rows: readonly unknown[],
    others: readonly unknown[],
    time: number,
  ): Coroutine {
    for (const row of rows) {
      for (const other of others) {
        emit(combine(side, row, other), time);
        if (scheduler.shouldYield()) {
          yield;
        }
      }
    }
  }

  /**
   * Emits the pairs of two panes. `a` is fetched first: it is the small, fresh one, and if it is empty the other
   * need not be fetched.
   */
  function* across(a: Pane, b: Pane, time: number): Coroutine {
    for (const side of [LEFT, RIGHT] as const) {
      if (a(side).length > 0) {
        yield* product(side, a(side), b(opposite(side)), time);
      }
    }
  }

  return {
    /** Only the smaller side is indexed by key. The larger is read once, in the order in which it was stored. */
    *fireAll({ end }, sides): Coroutine {
      const larger = sides[LEFT].size >= sides[RIGHT].size ? LEFT : RIGHT;
      const smaller = opposite(larger);
      const partners = sides[smaller].index();
      const cursor = partners.cursor();

      for (const batch of sides[larger].batches().flatMap((whole) => whole.parts())) {
        partners.prefetchKeys(batch);
        while (batch.next()) {
          cursor.seek(batch.key);
          let isMatch = cursor.next();
          if (!isMatch && preserved.includes(larger)) {
            emit(combine(larger, batch.encoded(), null), end - 1);
          }
          for (; isMatch; isMatch = cursor.next()) {
            emit(combine(larger, batch.encoded(), cursor.row.encoded()), end - 1);
            if (scheduler.shouldYield()) {
              yield;
            }
          }
          if (scheduler.shouldYield()) {
            yield;
          }
        }
      }

      for (const [key, rows] of preserved.includes(smaller) ? partners.entries() : []) {
        if (!sides[larger].lists.has(key)) {
          yield* product(smaller, rows, [null], end - 1);
        }
      }
    },

    *fire({ end }, fresh, fired): Coroutine {
      yield* product(LEFT, fresh(LEFT), fresh(RIGHT), end - 1);
      for (const [index, pane] of fired.entries()) {
        for (const earlier of [fresh, ...fired.slice(0, index)]) {
          yield* across(earlier, pane, end - 1);
        }
      }

      for (const side of preserved) {
        const isEmpty = (pane: Pane): boolean => pane(opposite(side)).length === 0;
        if (fresh(side).length > 0 && isEmpty(fresh) && fired.every(isEmpty)) {
          yield* product(side, fresh(side), [null], end - 1);
        }
      }
    },
  };
}

// Aggregates the events of each key and window. A row within the allowed lateness emits the window's
// result again, revised. Without `list`, a window's state does not grow with its number of events.

import type { Coroutine } from "../data/change.ts";
import { Aggregator, type GroupEntry, groupingDefinition } from "./aggregate/grouping.ts";
import { LEFT } from "./context.ts";
import type { Grouping } from "./logic.ts";
import type { OperatorContext, OperatorDefinition } from "./operator.ts";
import { itemsOf, type WindowFunction } from "./window/window.ts";
import { type Windowing, windowedDefinition } from "./window/windowed.ts";

/** The operator behind `stream.groupBy`. */
export function windowGroupBy(options: Grouping & Windowing): OperatorDefinition {
  const { window, allowedLateness } = options;
  return {
    ...groupingDefinition(options, { window, allowedLateness }),
    ...windowedDefinition(options, (context) => aggregateFunction(options, context)),
  };
}

function aggregateFunction(grouping: Grouping, context: OperatorContext): WindowFunction {
  const aggregator = new Aggregator(grouping, context);
  const condenses = aggregator.start().every((accumulator) => accumulator.condense !== undefined);

  return {
    lift: (row) => aggregator.lift(row),
    keyOf: (member) => aggregator.keyOf(member as GroupEntry),
    condense: condenses ? (members) => aggregator.condense(members) : undefined,
    *fire({ start, end }, fresh, fired): Coroutine {
      const row = aggregator.result(aggregator.accumulate(itemsOf(LEFT, fresh, fired)));

      context.emit({ ...row, window_start: start, window_end: end }, end - 1);
      if (context.scheduler.shouldYield()) {
        yield;
      }
    },
  };
}

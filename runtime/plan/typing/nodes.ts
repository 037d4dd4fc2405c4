import { checkFlattenable, type EventView } from "../../data/event.ts";
import type { Logic, RowFunction } from "../../operators/logic.ts";
import type { TracedCall } from "./calls.ts";
import { rulesOfGroups } from "./comparisons.ts";
import { typeGroupBy, WHOLE_NUMBER } from "./groups.ts";
import { typeCoGroup, typeJoin } from "./joins.ts";
import { probe } from "./probe.ts";
import type { Flow, StepScope, TypedNode } from "./step-scope.ts";
import {
  asVolatile,
  either,
  fieldOf,
  hasVolatile,
  NULL,
  rowOf,
  scalar,
  type Trace,
  UNKNOWN,
} from "./trace.ts";

/** Works out the rows of a step or an operator from its inputs. Throws at what would give a wrong result. */
export function typeNode(scope: StepScope, logic: Logic, inputs: readonly Flow[]): TypedNode {
  const [input, other] = inputs as [Flow, Flow];
  const { row, isTable } = input;

  switch (logic.is) {
    case "map":
      return { row: scope.call(logic.function, row).result };
    case "filter": {
      const call = isTable ? scope.decide("filter", logic.function, row) : scope.call(logic.function, row);
      const isVolatile = call.isVolatile || hasVolatile(call.result);
      return { row: filtered(scope, logic.function, call, row), isVolatile };
    }
    case "flatMap": {
      const { result, isVolatile } = scope.call(logic.function, row);
      const item = fieldOf(result, "*", scope.consume);
      return { row: item, isVolatile: isVolatile || result.isVolatile === true };
    }
    case "union": {
      const rows = inputs.map((one) => one.row);
      return { row: either(rows, scope.consume) };
    }
    case "eventTime":
      scope.select(logic.time, row);
      return { row };
    case "join":
      return typeJoin(scope, logic, [input, other]);
    case "coGroup":
      return typeCoGroup(scope, logic, [input, other]);
    case "groupBy":
      return typeGroupBy(scope, logic, input);
    case "toTable":
      return { row, rules: rulesOfGroups(scope.name, scope.key(logic.key ?? [], row, false).parts) };
    case "events":
      // Any column that changes makes an event.
      scope.pass(row);
      return { row: eventsOf(scope, logic.view, row) };
  }
}

/**
 * The functions that run again when a row that left this node is retracted. `inputs` are given only for a step: an
 * operator stores its input, so the functions before it do not run again.
 */
export function rerunFunctions(logic: Logic, inputs: readonly Flow[]): Pick<Flow, "rerun" | "deciding"> {
  const own = "function" in logic ? logic.function : logic.is === "join" ? logic.select : undefined;
  const rerun = [
    ...new Set([...inputs.flatMap((input) => input.rerun), ...(own === undefined ? [] : [String(own)])]),
  ];
  const decides = logic.is === "filter" || logic.is === "flatMap";
  return { rerun, deciding: decides ? rerun : [...new Set(inputs.flatMap((input) => input.deciding))] };
}

/** A filter passes on the row that it was given, and may have assigned to it. */
function filtered(scope: StepScope, test: RowFunction, { summary }: TracedCall, row: Trace): Trace {
  if (summary.assignsToArgument) {
    return scope.merge(row, asVolatile(UNKNOWN));
  }

  const isHandedOn =
    !summary.isPure && summary.reads.some(({ access, isConsumed }) => isConsumed && access.path.length === 0);
  if (!isHandedOn || row.is !== "row") {
    return row;
  }
  const mayGain = (name: string): boolean => {
    const after = probe((sample: never) => [test(sample), sample][1], [row]);
    return (after.is === "row" && after.fields.has(name)) || row.mayGain?.(name) === true;
  };
  return { ...row, mayGain };
}

/** The events of a table whose rows are `row`. Throws if a flat event would hide one of its columns. */
export function eventsOf(scope: StepScope, view: EventView, row: Trace): Trace {
  const header = rowOf([
    ["op", scalar({ kind: "text" })],
    ["ts_ms", WHOLE_NUMBER],
  ]);

  if (view === "changes") {
    const known = row.is === "row" && row.rest === undefined ? [...row.fields.keys()] : [];
    checkFlattenable(Object.fromEntries(known.map((name) => [name, null])), scope.name);
    return scope.merge(row, header);
  }

  const image = either([row, NULL]);
  const body = rowOf([
    ["before", image],
    ["after", image],
    ["source", UNKNOWN],
  ]);
  return scope.merge(body, header, rowOf([["transaction", UNKNOWN]]));
}

import type { OrderRule } from "../../data/comparison/rules.ts";
import type { ValueType } from "../../data/schema.ts";
import { JobError } from "../../failures/errors.ts";
import type { AggregateFunction } from "../../operators/aggregate/functions.ts";
import { keyColumns } from "../../operators/aggregate/grouping.ts";
import type { Logic } from "../../operators/logic.ts";
import { type ComparedValue, ruleOfOrder, rulesOfGroups } from "./comparisons.ts";
import { spread } from "./spread.ts";
import type { Flow, StepScope, TypedNode } from "./step-scope.ts";
import { type RowTrace, revealed, rowOf, scalar, type Trace, UNKNOWN } from "./trace.ts";

/** A count, or a time in epoch milliseconds. */
export const WHOLE_NUMBER = scalar({
  kind: "number",
  type: { family: "integer", declared: "bigint", bits: 64 },
});

const FLOAT = scalar({ kind: "number", type: { family: "float", declared: "double precision", bits: 64 } });

/** Types a `groupBy`, of a table or of windows. */
export function typeGroupBy(
  scope: StepScope,
  logic: Extract<Logic, { is: "groupBy" }>,
  input: Flow,
): TypedNode {
  const { key, aggregates } = logic.grouping;
  const traced = scope.key(key, input.row, input.isTable);
  const { values, parts } = traced;
  const rules = rulesOfGroups(scope.name, parts);

  const results = Object.entries(aggregates).map(([name, one]) => ({
    name,
    ...typeAggregate(scope, one, input.row),
  }));
  const added = [
    ...results.map(({ name, trace }) => [name, trace] as const),
    ...(logic.isWindowed ? ["window_start", "window_end"].map((name) => [name, WHOLE_NUMBER] as const) : []),
  ];

  const names = keyColumns(key);
  const keyRow =
    (typeof key === "function" ? objectOf(values[0]?.trace) : undefined) ??
    rowOf(values.map(({ trace }, part) => [names[part] as string, trace]));
  const all = [...(typeof key === "function" ? keyRow.fields.keys() : names), ...added.map(([name]) => name)];
  const clash = all.find((name, index) => all.indexOf(name) !== index);
  if (clash !== undefined) {
    throw new JobError(
      "settings",
      `${scope.name}: the result has two columns "${clash}". Rename the aggregate.`,
    );
  }

  return {
    row: spread(keyRow, rowOf(added), scope.consume),
    rules: { ...rules, orders: results.map(({ orders }) => orders) },
    keys: [traced],
  };
}

/** The columns that a key function gives if its value is an object, or may be one. */
function objectOf(hidden: Trace = UNKNOWN): RowTrace | undefined {
  const trace = revealed(hidden);
  if (trace.is === "unknown") {
    return { ...rowOf([]), rest: trace };
  }
  return trace.is === "row" && !trace.isTuple ? trace : undefined;
}

function typeAggregate(
  scope: StepScope,
  { name, selectors }: AggregateFunction,
  row: Trace,
): { trace: Trace; orders: OrderRule[] } {
  const [selector, ...orderBy] = selectors;
  const value = selector === undefined ? { trace: UNKNOWN } : scope.select(selector, row);
  // A group holds its members' values whole, and ranks or sums them.
  scope.consume(value.trace);

  const ruleOf = (term: ComparedValue, use: "extreme" | "sort"): OrderRule => {
    scope.order(revealed(term.trace));
    return ruleOfOrder(scope.name, term, use);
  };

  switch (name) {
    case "count":
      return { trace: WHOLE_NUMBER, orders: [] };
    case "avg":
      return { trace: FLOAT, orders: [] };
    case "sum":
      return { trace: sumOf(value.trace), orders: [] };
    case "min":
    case "max":
      return { trace: value.trace, orders: [ruleOf(value, "extreme")] };
    case "list": {
      const { parts = [] } = scope.key(orderBy, row, false);
      return { trace: { is: "list", item: value.trace }, orders: parts.map((part) => ruleOf(part, "sort")) };
    }
  }
}

/** A sum has the type of its terms, without their limits on precision and range. */
function sumOf(term: Trace): Trace {
  if (term.reveal !== undefined) {
    return { ...UNKNOWN, reveal: () => sumOf(revealed(term)) };
  }
  if (term.is !== "scalar" || term.valueType.kind === undefined) {
    return UNKNOWN;
  }

  const { kind, type } = term.valueType;
  if (kind === "number") {
    return type?.family === "integer" ? WHOLE_NUMBER : FLOAT;
  }
  const scale = kind === "bigint" ? 0 : type?.scale;
  const sum: ValueType = {
    kind: kind === "bigint" ? kind : "decimal",
    type: { family: "decimal", declared: "numeric", ...(scale !== undefined && { scale }) },
  };
  return scalar(sum);
}

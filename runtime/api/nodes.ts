// Builds the nodes that the methods of `Table` and `Stream` add to a plan.

import { parseOptions } from "../contracts/options.ts";
import { JobError } from "../failures/errors.ts";
import type { RowFunction } from "../operators/logic.ts";
import type { OperatorDefinition, StepDefinition } from "../operators/operator.ts";
import { unionStep } from "../operators/steps.ts";
import type { DataNode, OperatorNode, StepNode } from "../plan/node.ts";
import { OPTIONS } from "./options.ts";

/** The node for a step that takes a function of one row. */
export function functionNode(
  create: (callback: RowFunction) => StepDefinition,
  input: DataNode,
  callback: unknown,
  options: unknown,
): StepNode {
  const definition = create(callback as RowFunction);
  if (typeof callback !== "function") {
    throw new JobError("settings", `${definition.label} needs a function of one row.`);
  }
  return {
    ...stepNode(definition, input),
    ...parseOptions(definition.label, OPTIONS.named, options),
  };
}

/** The node for a step. Its inputs are all tables or all streams. */
export function stepNode(definition: StepDefinition, ...inputs: [DataNode, ...DataNode[]]): StepNode {
  const timed = definition.eventTime !== undefined || inputs.every((input) => input.timed);
  return { role: "step", kind: inputs[0].kind, timed, inputs, definition };
}

export function unionNode(first: DataNode, others: readonly unknown[]): StepNode {
  return stepNode(unionStep(), first, ...others.map((other) => nodeOf(other, first.kind, "union")));
}

/** The node for an operator. A stream that it gives has an event time, and a table has none. */
export function operatorNode(
  kind: DataNode["kind"],
  definition: OperatorDefinition,
  name: string | undefined,
  ...inputs: DataNode[]
): OperatorNode {
  if (definition.clock === "event" && inputs.some((input) => !input.timed)) {
    const problem = `${definition.label} works on event time, and a stream has none.`;
    throw new JobError("settings", `${problem} Call withEventTime on it first.`);
  }
  return { role: "operator", name, kind, timed: kind === "stream", inputs, definition };
}

/** The node of a call's argument, which must be of the given kind. */
export function nodeOf(argument: unknown, kind: DataNode["kind"], call: string): DataNode {
  const node: DataNode | undefined = Object(argument).node;
  if (node?.kind !== kind) {
    const advice = kind === "table" ? "stream.toTable() makes one" : "table.changes() makes one";
    throw new JobError("settings", `${call} needs a ${kind} as its first argument; ${advice}.`);
  }
  return node;
}

/** A copy of a table's nodes that emits every change with its event time, as an as-of join needs. */
export function historyOf(table: DataNode): DataNode {
  if (table.role === "source") {
    return table;
  }
  // The copies get no name, since their originals may be in the plan too.
  const name = undefined;
  if (table.role === "step") {
    return { ...table, name, inputs: table.inputs.map(historyOf) };
  }
  if (table.role === "operator" && table.definition.history !== undefined) {
    return { ...table, name, definition: table.definition.history };
  }
  throw new JobError(
    "settings",
    "asOfJoin works on event time, and the table's history has none. Use a source's table, or toTable() of a " +
      "stream with event time, with only map, filter, flatMap and union in between.",
  );
}

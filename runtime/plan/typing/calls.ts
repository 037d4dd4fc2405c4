// Works out what a job's function gives for arguments of known traces, from the summary of its text.

import type { ValueKind } from "../../data/schema.ts";
import { summarize } from "../functions/summarize.ts";
import type { Expression, FunctionSummary, ObjectPart } from "../functions/summary.ts";
import type { StepReads } from "./column-reads.ts";
import { refuseDecimalOperation, refuseHiddenOperations } from "./decimal-operations.ts";
import { type JobCallback, probe } from "./probe.ts";
import { spread } from "./spread.ts";
import {
  asVolatile,
  either,
  fieldOf,
  hasVolatile,
  NULL,
  type OnLost,
  type RowTrace,
  revealed,
  rowOf,
  scalar,
  type Trace,
  UNKNOWN,
} from "./trace.ts";

/** What is known of one function at its place in a plan. */
export interface TracedCall {
  readonly result: Trace;
  readonly summary: FunctionSummary;
  /** Whether it may decide otherwise when it is called again for the same source rows. */
  readonly isVolatile: boolean;
}

const KIND_OF_CONSTANT: Readonly<Record<string, ValueKind>> = {
  string: "text",
  number: "number",
  bigint: "bigint",
  boolean: "boolean",
};

/** Notes the columns that a function reads, and throws if one is missing or misused. */
export function traceCall(callback: JobCallback, args: readonly Trace[], step: StepReads): TracedCall {
  const summary = summarize(callback);
  let isVolatile = !summary.isPure;
  const consumed: Trace[] = [];

  for (const { access, isConsumed } of summary.reads) {
    const value = access.path.reduce((trace, name) => step.field(trace, name), args[access.argument] ?? NULL);
    isVolatile ||= isConsumed ? hasVolatile(value) : value.isVolatile === true;
    if (isConsumed) {
      step.consume(value);
      consumed.push(...(access.path.includes("*") ? [value, value] : [value]));
    }
  }

  const evaluate = evaluatorOf(args, isVolatile, step.consume);
  for (const operation of summary.operations) {
    refuseDecimalOperation(step.name, operation, evaluate(operation.left), evaluate(operation.right));
  }
  refuseHiddenOperations(step.name, callback, args, consumed);

  let probed: Trace | undefined;
  const result = evaluate(summary.result, () => {
    probed ??= probe(callback, args);
    return probed;
  });
  return { result, summary, isVolatile };
}

/** Gives the part of a function's probed result that an expression stands for. */
type Reveal = (() => Trace) | undefined;

/** Makes the function that gives the trace of an expression in a summary, for these arguments. */
function evaluatorOf(
  args: readonly Trace[],
  isVolatile: boolean,
  onLost: OnLost,
): (expression: Expression, reveal?: Reveal) => Trace {
  /** In a volatile function, only a constant or a plain copy of an argument is sure to come out the same again. */
  function evaluate(expression: Expression, reveal?: Reveal): Trace {
    switch (expression.is) {
      case "access":
        return expression.path.reduce(
          (trace, name) => fieldOf(trace, name, onLost),
          args[expression.argument] ?? NULL,
        );
      case "constant": {
        const { value } = expression;
        return value == null
          ? NULL
          : { ...scalar({ kind: KIND_OF_CONSTANT[typeof value] }), isComputed: true, constant: value };
      }
      case "computed":
        return { ...scalar({ kind: expression.kind }), isComputed: true, isVolatile };
      case "unknown":
        return { ...UNKNOWN, isVolatile, reveal };
      case "object":
        return expression.parts.reduce((row, part) => add(row, part, reveal), rowOf([]));
      case "either":
        return chosen(expression.options.map((option) => evaluate(option, reveal)));
      case "list": {
        const { items, isTuple } = expression;
        const traces = items.map((item, index) => evaluate(item, inside(reveal, isTuple ? `${index}` : "*")));
        return isTuple
          ? { ...rowOf(Object.entries(traces)), isTuple }
          : { is: "list", item: chosen(traces), isVolatile };
      }
    }
  }

  function chosen(options: readonly Trace[]): Trace {
    const trace = either(options, onLost);
    return isVolatile ? asVolatile(trace) : trace;
  }

  function add(row: RowTrace, part: ObjectPart, reveal: Reveal): RowTrace {
    if ("spread" in part) {
      return spread(row, evaluate(spreadable(part.spread), reveal), onLost, part.except);
    }
    const trace = evaluate(part.value, inside(reveal, part.name));
    const options = part.value.is === "either" ? part.value.options : [part.value];
    const undefineds = options.filter(
      (option) => option.is === "constant" && option.value === undefined,
    ).length;
    const field = { trace, isOptional: undefineds > 0, isUndefined: undefineds === options.length };
    return { ...row, fields: new Map(row.fields).set(part.name, field) };
  }

  return evaluate;
}

/** The `false` of `...(isSet && { … })` adds no field, just as null adds none. */
function spreadable(expression: Expression): Expression {
  if (expression.is === "either") {
    return { ...expression, options: expression.options.map(spreadable) };
  }
  const isFlag = expression.is === "computed" && expression.kind === "boolean";
  return isFlag ? { is: "constant", value: null } : expression;
}

function inside(reveal: Reveal, name: string): Reveal {
  return reveal && (() => fieldOf(revealed(reveal()), name));
}

import { JobError } from "../../failures/errors.ts";
import { columnOf, decimalColumnOf, isSelector, type Selector } from "../../operators/column.ts";
import type { Rules } from "../../operators/context.ts";
import { type KeySelector, partsOf } from "../../operators/keys.ts";
import { type TracedCall, traceCall } from "./calls.ts";
import { StepReads } from "./column-reads.ts";
import type { ComparedValue } from "./comparisons.ts";
import type { JobCallback } from "./probe.ts";
import { spread } from "./spread.ts";
import { hasVolatile, type RowTrace, revealed, rowOf, scalar, type Trace } from "./trace.ts";

/** The key that a step reads from one input. */
export interface TracedKey extends KeyTraits {
  /** What each of its selectors gives. */
  readonly values: readonly ComparedValue[];
  /** Its parts, unless a function hides how many there are. */
  readonly parts: readonly ComparedValue[] | undefined;
}

/** Traces what one step or operator reads from its inputs. */
export class StepScope extends StepReads {
  /** The object `{ ...first, ...second }`, and so on. */
  merge(...parts: Trace[]): RowTrace {
    return parts.reduce((row: RowTrace, part) => spread(row, part, this.consume), rowOf([]));
  }

  call(callback: JobCallback, ...args: Trace[]): TracedCall {
    return traceCall(callback, args, this);
  }

  /**
   * Like `call`, for a table's filter or key. Refuses one that reads the clock or a random number, since nothing
   * runs it again as time passes.
   */
  decide(role: "filter" | "key", callback: JobCallback, row: Trace): TracedCall {
    const call = this.call(callback, row);
    const { nondeterminism } = call.summary;
    if (nondeterminism !== undefined) {
      throw new JobError(
        "settings",
        `${this.name}: the ${role} uses ${nondeterminism}, but a table's ${role} runs only when a row changes, so the ` +
          "result would not follow the clock, nor equal SQL's. Pass a fixed value as a parameter, or keep the column " +
          "in the target and test it there.",
      );
    }
    return call;
  }

  /** The value that a selector picks from a row. */
  select(selector: Selector, row: Trace, isTableKey = false): ComparedValue {
    if (!isSelector(selector)) {
      const problem = `expected a column name or a function, got ${String(selector)}`;
      throw new JobError("settings", `${this.name}: ${problem}.`);
    }
    if (typeof selector !== "function") {
      const column = columnOf(selector) as string;
      const trace = this.field(row, column);
      return { trace, column, isExact: typeof selector !== "string" };
    }

    const column = decimalColumnOf(selector);
    if (column !== undefined) {
      const isVolatile = hasVolatile(this.field(row, column));
      return { trace: { ...scalar({ kind: "decimal" }), isVolatile }, column };
    }
    return { trace: (isTableKey ? this.decide("key", selector, row) : this.call(selector, row)).result };
  }

  /** A key of a row. All of its value is compared. */
  key(key: KeySelector, row: Trace, isTable: boolean): TracedKey {
    const values = partsOf(key).map((part) => this.select(part, row, isTable));
    for (const { trace } of values) {
      this.consume(trace);
    }

    const [only] = values;
    const functions = partsOf(key).filter((part) => typeof part === "function");
    const lineages = values.map(({ trace }) => lineageOf(trace));
    return {
      values,
      parts: only !== undefined && values.length === 1 ? partsIn(only) : values,
      isVolatile: values.some(({ trace }) => hasVolatile(trace)),
      sources: [...functions.map(String), ...lineages.map((lineage) => lineage ?? "")],
      isComputed: functions.length > 0 || lineages.includes(undefined),
    };
  }
}

/** Names the one value that a trace is a plain copy of, if it is. */
function lineageOf(trace: Trace): string | undefined {
  if (trace.is === "unknown") {
    return trace.path;
  }
  const [origin, ...others] = trace.is === "scalar" && !trace.isComputed ? trace.origins : [];
  return origin === undefined || others.length > 0 ? undefined : `${origin.read}.${origin.column}`;
}

/** A single selector may give a list or an object, whose items are then the key's parts. */
function partsIn(term: ComparedValue): ComparedValue[] | undefined {
  const trace = revealed(term.trace);
  if (trace.is === "scalar") {
    return [term];
  }
  if (trace.is !== "row") {
    return term.isExact ? [term] : undefined;
  }
  // The order of an open object's fields is known only from running the function.
  if (trace === term.trace && trace.rest !== undefined) {
    return partsIn({ ...term, trace: trace.rest });
  }
  return Array.from(trace.fields.values(), (field) => ({ trace: field.trace, isExact: term.isExact }));
}

/** What the planner knows of a table or stream. */
export interface Flow {
  readonly row: Trace;
  readonly isTable: boolean;
  /** Whether the steps since the last operator may treat a row's retraction differently from its insertion. */
  readonly isVolatile: boolean;
  /** The text of each function that runs again when one of its rows is retracted. */
  readonly rerun: readonly string[];
  /** The functions of `rerun` that decide which rows exist, such as filters. */
  readonly deciding: readonly string[];
  /** The outer joins that its rows came through. */
  readonly outerJoins: readonly string[];
}

/** What decides whether a retraction gets the key that its insertion had. */
export interface KeyTraits {
  /** Whether a row may get another key when it is retracted. */
  readonly isVolatile: boolean;
  /** The text of its functions, and where its columns come from. */
  readonly sources: readonly string[];
  /** Whether it may depend on what the functions before it compute. */
  readonly isComputed: boolean;
}

/** What the planner has found out about one step or operator. */
export interface TypedNode {
  readonly row: Trace;
  readonly rules?: Rules;
  /** For a step: whether it may give other rows the second time. */
  readonly isVolatile?: boolean;
  /** For an operator: the key of each input. */
  readonly keys?: readonly KeyTraits[];
}

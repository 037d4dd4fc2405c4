// Picks the rule for each comparison in a plan, and refuses by name those that cannot be made as SQL makes them.

import {
  type ComparisonOperand,
  groupRule,
  Incomparable,
  joinRules,
  type KeyRule,
  type OrderRule,
  orderRule,
} from "../../data/comparison/rules.ts";
import { JobError } from "../../failures/errors.ts";
import type { Rules } from "../../operators/context.ts";
import { checkKeyLengths } from "../../operators/observations.ts";
import { originsOf, revealed, type Trace } from "./trace.ts";

export interface ComparedValue {
  readonly trace: Trace;
  /** The column that the job has named, if it has not given a function. */
  readonly column?: string;
  readonly isExact?: boolean;
}

/** The rules for a join's keys. A key is undefined if it is not known how many parts it has. */
export function rulesOfJoin(
  step: string,
  left: readonly ComparedValue[] | undefined,
  right: readonly ComparedValue[] | undefined,
): Rules {
  const columns = [left, right].map(singleColumn);
  const isArrayKey = columns.every(({ isArray }) => isArray);
  // Against a function or several columns, an array is a list of key parts. Against one column, SQL's rules apply.
  const followsSql = isArrayKey || columns.every(({ isSql }) => isSql);
  const [lefts, rights] = [left, right].map((key) =>
    singleColumn(key).isArray && !followsSql ? undefined : key,
  );
  checkKeyLengths(step, lefts ? 1 << lefts.length : 0, rights ? 1 << rights.length : 0);

  const pairs = (lefts ?? rights ?? []).map((_, part) => {
    const terms = [lefts?.[part], rights?.[part]];
    return refusing(step, "joined on", terms, () => joinRules(operandOf(terms[0]), operandOf(terms[1])));
  });
  return {
    keys: [pairs.map(([rule]) => rule), pairs.map(([, rule]) => rule)],
    ...(isArrayKey && { isArrayKey }),
  };
}

export function rulesOfGroups(step: string, key: readonly ComparedValue[] | undefined): Rules {
  const ruleOf = (term: ComparedValue): KeyRule =>
    refusing(step, "grouped by", [term], () => groupRule(operandOf(term)));
  return { keys: [(key ?? []).map(ruleOf)], ...(singleColumn(key).isArray && { isArrayKey: true }) };
}

/** The rule of a value that `min` or `max` ranks, or by which a `list` is sorted. */
export function ruleOfOrder(step: string, term: ComparedValue, use: "extreme" | "sort"): OrderRule {
  return refusing(step, "ordered by", [term], () => orderRule(operandOf(term), use));
}

/**
 * How a key of one column compares. `isArray`: its values may be arrays, as in an array column or parsed JSON. `isSql`: it
 * compares by its SQL type, which parsed JSON and an `exact` column do not.
 */
function singleColumn(key: readonly ComparedValue[] | undefined): { isArray: boolean; isSql: boolean } {
  const { array, kind, type, isExact } = operandOf(key?.length === 1 ? key[0] : undefined);
  const isParsedJson = type?.family === "json" && kind === undefined;
  return { isArray: array === true || isParsedJson, isSql: type !== undefined && !isExact && !isParsedJson };
}

/** A computed value has no type to compare by, unless `dec()` made it. */
function operandOf(term: ComparedValue | undefined): ComparisonOperand {
  const trace = term && revealed(term.trace);
  if (trace?.is !== "scalar") {
    return { isExact: term?.isExact };
  }
  const isTyped = !trace.isComputed || trace.valueType.kind === "decimal";
  return { ...(isTyped && trace.valueType), isExact: term?.isExact };
}

function refusing<Rule>(
  step: string,
  verb: string,
  terms: readonly (ComparedValue | undefined)[],
  choose: () => Rule,
): Rule {
  try {
    return choose();
  } catch (error) {
    if (!(error instanceof Incomparable)) {
      throw error;
    }

    const column = terms.find((term) => term?.column !== undefined)?.column;
    const advice = terms.some((term) => term?.isExact)
      ? "Convert the value with a function, such as row => String(row.id)."
      : `To compare the values exactly, write exact(${JSON.stringify(column ?? "column")}), or convert them with a function.`;
    const subject = terms.map(describe).join(" and ");
    throw new JobError("settings", `${step}: rows cannot be ${verb} ${subject}: ${error.message}. ${advice}`);
  }
}

function describe(term: ComparedValue | undefined): string {
  const name = term && (term.column ?? originsOf(revealed(term.trace))[0]?.column);
  const { type, kind } = operandOf(term);
  const typeName = type?.declared ?? kind;
  return `${name === undefined ? "a function's value" : `"${name}"`}${typeName === undefined ? "" : ` (${typeName})`}`;
}

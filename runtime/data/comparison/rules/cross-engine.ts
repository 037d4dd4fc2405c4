// The rules for comparing a PostgreSQL column with a MySQL one, where neither server defines the answer.
// Values are equal if they mean the same, and text is equal if it has the same characters.

import {
  type Comparison,
  describe,
  each,
  eitherWay,
  firstOf,
  isOf,
  NUMBERS,
  refuseOrder,
  TEXTS,
  type TypedOperand,
} from "./operand.ts";
import { BY_VALUE, both, Incomparable, type KeyRules, type OrderRule } from "./rule.ts";
import { bytes, documents, durations, exactNumbers, standardOrder, timestamps, uuids } from "./standard.ts";

const numbers: Comparison = (left, right) =>
  [left, right].every((side) => isOf(side, ...NUMBERS, "bits") && side.kind !== "text")
    ? exactNumbers(left, right)
    : undefined;

/** MySQL's BOOLEAN is a TINYINT, and its TRUE is 1. */
const booleans = eitherWay((left, right) =>
  isOf(left, "boolean") && isOf(right, "boolean", "integer", "bits")
    ? each(left, right, (side) => (isOf(side, "boolean") || side.type.isMixed ? { form: "flag" } : BY_VALUE))
    : undefined,
);

/** Text against any type that a job receives as text. As in standard SQL, a CHAR side ignores trailing spaces. */
const texts = eitherWay((left, right) => {
  const isString = ({ kind }: TypedOperand): boolean => kind === "text" || kind === "json";
  if (!isOf(left, ...TEXTS, "other") || !isString(left) || !isString(right)) {
    return undefined;
  }
  return both(left.type.isPadded || right.type.isPadded ? { form: "unpadded" } : BY_VALUE);
});

const COMPARISONS = [numbers, booleans, timestamps, durations, uuids, documents, bytes, texts];

/** The rules of `left = right`. Throws `Incomparable`. */
export function crossEngineRules(left: TypedOperand, right: TypedOperand): KeyRules {
  if (left.array && right.array) {
    return both(BY_VALUE);
  }

  const rules = left.array || right.array ? undefined : firstOf(COMPARISONS, left, right);
  if (rules === undefined) {
    throw new Incomparable(`${describe(left)} and ${describe(right)} have no comparison across engines`);
  }
  return rules;
}

/** The order of a column that has values from both engines. Throws `Incomparable`. */
export function crossEngineOrder(operand: TypedOperand): OrderRule {
  if (isOf(operand, ...TEXTS)) {
    return { form: operand.type.isPadded ? "unpadded" : "text" };
  }
  return standardOrder(operand) ?? refuseOrder(operand);
}

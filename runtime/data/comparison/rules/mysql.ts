// MySQL's and MariaDB's `=`, which converts almost any type to any other, and their ORDER BY, MIN and MAX.

import type { CollationName } from "../../sql-type.ts";
import { isBinary, isNoPad, isUtf8, mysqlCollation } from "./mysql-collations.ts";
import {
  type Comparison,
  describe,
  each,
  eitherWay,
  firstOf,
  isOf,
  isParsedJson,
  NUMBERS,
  refuseOrder,
  TEXTS,
  type TypedOperand,
  within,
} from "./operand.ts";
import {
  BY_VALUE,
  both,
  Incomparable,
  type KeyRule,
  type KeyRules,
  type OrderRule,
  type OrderUse,
} from "./rule.ts";
import {
  asDouble,
  bytes,
  coercedNumbers,
  documents,
  durations,
  standardOrder,
  timestamps,
  uuids,
} from "./standard.ts";

/** A FLOAT(M,D) or DOUBLE(M,D) equals a number that is within half a unit of the last digit that either declares. */
const numbers = within([...NUMBERS, "bits"], (left, right) => {
  const floats = [left, right].filter((side) => isOf(side, "float"));
  if (floats.length > 0 && [left, right].some((side) => isOf(side, "bits") && side.type.bits === 64)) {
    // MariaDB then takes the highest bit for a sign.
    return undefined;
  }
  if (floats.length === 0 || floats.some(({ type }) => type.scale === undefined)) {
    return coercedNumbers(left, right);
  }
  const scale = Math.max(left.type.scale ?? 0, right.type.scale ?? 0);
  return each(left, right, (side) => ({ ...asDouble(side), form: "double", scale }));
});

const texts: Comparison = (left, right) => {
  if (!isText(left) || !isText(right)) {
    return undefined;
  }

  const collation = mysqlCollation(left.type, right.type);
  if (collation === undefined) {
    const [first, second] = [left.type.collation?.name, right.type.collation?.name];
    throw new Incomparable(`the server refuses to mix the collations "${first}" and "${second}"`);
  }
  return both(collatedRule(collation));
};

/** Text is not converted first, so its bytes are those of its own character set. */
const textsAndBytes = eitherWay((left, right) => {
  const { collation } = left.type;
  return isText(left) && collation && isUtf8(collation) && isOf(right, "binary")
    ? [{ form: "utf8" }, BY_VALUE]
    : undefined;
});

/** Text is read as the number that it starts with, or 0. Both become doubles, except an integer on MariaDB. */
const textsAndNumbers = eitherWay((left, right) => {
  if (!isText(left) || isOf(left, "enum", "set") || !isNumber(right)) {
    return undefined;
  }

  return left.type.isMariaDb && right.type.isMariaDb && isOf(right, "integer", "bits")
    ? [{ form: "leadingNumber", as: "decimal" }, { form: "decimal" }]
    : [{ form: "leadingNumber", as: "double" }, asDouble(right)];
});

/** An ENUM is compared as its label's index and a SET as its bits, even if the labels look like numbers. */
const labelsAndNumbers = eitherWay((left, right) => {
  const { family, labels } = left.type;
  return (family === "enum" || family === "set") && labels && isNumber(right)
    ? [{ form: family, labels }, coercedNumbers(right, right)[0]]
    : undefined;
});

/** Addresses and geometries, which have a single representation for each value. */
const sameTypes: Comparison = (left, right) =>
  isOf(left, "other") && left.type.name === right.type.name ? both(BY_VALUE) : undefined;

const COMPARISONS = [
  numbers,
  texts,
  timestamps,
  durations,
  bytes,
  uuids,
  documents,
  textsAndBytes,
  textsAndNumbers,
  labelsAndNumbers,
  sameTypes,
];

/** The rules of `left = right`. Throws `Incomparable`. */
export function mysqlRules(left: TypedOperand, right: TypedOperand): KeyRules {
  const rules = firstOf(COMPARISONS, left, right);
  if (rules === undefined) {
    throw new Incomparable(
      `the server has no equality between ${describe(left)} and ${describe(right)} that can be reproduced`,
    );
  }
  return rules;
}

/** Whether the server compares it as text, as MariaDB does its JSON. */
function isText(operand: TypedOperand): boolean {
  return isOf(operand, ...TEXTS, "json") && operand.type.collation !== undefined && !isParsedJson(operand);
}

function isNumber(operand: TypedOperand): boolean {
  return isOf(operand, ...NUMBERS, "bits");
}

/** Equality under a binary collation needs no weights. */
function collatedRule(collation: CollationName): KeyRule {
  if (isBinary(collation)) {
    return isNoPad(collation) ? BY_VALUE : { form: "unpadded" };
  }
  return { form: "collated", collation: collation.id };
}

/** The order of a column's values. Throws `Incomparable`. */
export function mysqlOrder(operand: TypedOperand, use: OrderUse): OrderRule {
  return standardOrder(operand) ?? ownOrder(operand, use) ?? refuseOrder(operand);
}

/** ORDER BY sorts an ENUM or SET in declaration order, but MIN and MAX compare it as text. */
function ownOrder(operand: TypedOperand, use: OrderUse): OrderRule | undefined {
  const { family, labels, collation, name } = operand.type;
  if (use === "sort" && (family === "enum" || family === "set")) {
    return labels && { form: family, labels };
  }
  if (collation !== undefined && isText(operand)) {
    return isNoPad(collation) && isUtf8(collation)
      ? { form: "text" }
      : { form: "collated", collation: collation.id };
  }
  return name === "inet4" || name === "inet6" ? { form: "address" } : undefined;
}

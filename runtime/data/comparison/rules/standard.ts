// The comparisons and orders that are the same on both engines, and between them.

import {
  type Comparison,
  DURATIONS,
  each,
  eitherWay,
  isMillis,
  isOf,
  isParsedJson,
  NUMBERS,
  TIMESTAMPS,
  type TypedOperand,
  within,
} from "./operand.ts";
import { BY_VALUE, both, type KeyRule, type KeyRules, type OrderRule } from "./rule.ts";

/** Numbers by their exact value. If the option `decimals: "number"` has rounded one side, both are rounded. */
export function exactNumbers(left: TypedOperand, right: TypedOperand): KeyRules {
  if ([left, right].some((side) => isOf(side, "decimal") && side.kind === "number")) {
    return each(left, right, ({ kind }) => (kind === "number" ? BY_VALUE : { form: "double" }));
  }
  return each(left, right, ({ kind }) => (kind === "decimal" ? { form: "decimal" } : BY_VALUE));
}

/** A number as the double that a server converts it to. */
export function asDouble({ kind, type }: TypedOperand): KeyRule {
  if (type.family === "float" && type.bits === 32) {
    return { form: "double", isSingle: true };
  }
  if (type.family === "float" && type.scale !== undefined) {
    return { form: "double", storedScale: type.scale };
  }
  return kind === "number" ? BY_VALUE : { form: "double" };
}

/** Numbers as one server compares them: as doubles if either is a float, and otherwise exactly. */
export function coercedNumbers(left: TypedOperand, right: TypedOperand): KeyRules {
  const floats = [left, right].filter((side) => isOf(side, "float"));
  if (floats.length === 0) {
    return exactNumbers(left, right);
  }

  const isAlike =
    floats.length === 2 && left.type.bits === right.type.bits && left.type.scale === right.type.scale;
  return isAlike && floats.every(({ type }) => !type.isMixed) ? both(BY_VALUE) : each(left, right, asDouble);
}

/** Compares dates and timestamps as instants. A timestamp without a zone is in UTC, and a date is its midnight. */
export const timestamps: Comparison = within(TIMESTAMPS, (left, right) => {
  if (isMillis(left) || isMillis(right)) {
    return each(left, right, (side) =>
      isMillis(side) && !side.type.isMixed ? BY_VALUE : { form: "millis" },
    );
  }

  const representationOf = ({ type }: TypedOperand): string => (type.hasZone ? "zoned" : type.family);
  if (representationOf(left) === representationOf(right) && !left.type.isMixed && !right.type.isMixed) {
    return both(BY_VALUE);
  }
  return each(left, right, (side) =>
    representationOf(side) === "timestamp" && !side.type.isMixed ? BY_VALUE : { form: "timestamp" },
  );
});

/** Times and intervals. A time with a zone equals only one with the same zone, and no interval. */
export const durations: Comparison = within(DURATIONS, (left, right) => {
  const hasZone = left.type.hasZone || right.type.hasZone;
  if (isOf(left, "interval") || isOf(right, "interval")) {
    return hasZone ? undefined : both({ form: "duration" });
  }
  return both(hasZone ? { form: "zonedTime" } : BY_VALUE);
});

/** A UUID against another UUID, or against text or bytes that represent one. */
export const uuids: Comparison = eitherWay((left, right) =>
  isOf(left, "uuid") && isOf(right, "uuid", "text", "binary")
    ? each(left, right, ({ type: { family, isMixed, isPadded } }) =>
        family === "uuid" && !isMixed ? BY_VALUE : { form: "uuid", ...(isPadded && { isPadded }) },
      )
    : undefined,
);

/** JSON documents by their content: numbers by value, and an object's members in any order. */
export const documents: Comparison = within(["json"], (left, right) => {
  const isRounded = isParsedJson(left) || isParsedJson(right);
  return each(left, right, (side) =>
    isParsedJson(side) ? { form: "json", isParsed: true } : { form: "json", ...(isRounded && { isRounded }) },
  );
});

/** Bytes equal only themselves. */
export const bytes: Comparison = within(["binary"], () => both(BY_VALUE));

/** The order of a type that every server orders alike. */
export function standardOrder(operand: TypedOperand): OrderRule | undefined {
  const { kind, type } = operand;
  if (isOf(operand, ...NUMBERS)) {
    return { form: kind === "decimal" ? "decimal" : "untyped" };
  }
  if (isOf(operand, ...TIMESTAMPS)) {
    return { form: isMillis(operand) && !type.isMixed ? "untyped" : "timestamp" };
  }
  if (isOf(operand, ...DURATIONS)) {
    return { form: type.hasZone ? "zonedTime" : "duration" };
  }
  if (isOf(operand, "boolean", "binary", "bits")) {
    return { form: kind === "text" ? "text" : "untyped" };
  }
  return undefined;
}

import type { ValueType } from "../../schema.ts";
import type { SqlType, TypeFamily, TypePart } from "../../sql-type.ts";
import { Incomparable, type KeyRule, type KeyRules } from "./rule.ts";

/** One side of a comparison. With neither a kind nor a type, nothing is known about its values. */
export interface ComparisonOperand extends ValueType {
  /** Set when the job wraps the column in `exact()`, to compare its values as they are, ignoring their SQL type. */
  readonly isExact?: boolean;
}

/** An operand whose values come from a server's columns. */
export interface TypedOperand extends ValueType {
  readonly type: SqlType;
}

/** Returns the rules for two operands, or undefined if it does not handle their types. */
export type Comparison = (left: TypedOperand, right: TypedOperand) => KeyRules | undefined;

export const NUMBERS: readonly TypeFamily[] = ["integer", "decimal", "float"];
export const TEXTS: readonly TypeFamily[] = ["text", "enum", "set"];
export const TIMESTAMPS: readonly TypeFamily[] = ["date", "timestamp"];
export const DURATIONS: readonly TypeFamily[] = ["time", "interval"];

/** Whether a server's rules apply to it. They do not to a type that livejoin computed, such as that of a count. */
export function isTyped(operand: ValueType): operand is TypedOperand {
  return operand.type?.engine !== undefined || operand.type?.isCrossEngine === true;
}

export function isOf({ type }: TypedOperand, ...families: readonly TypeFamily[]): boolean {
  return families.includes(type.family);
}

/** Whether it is JSON that the option `json: "parsed"` has turned from text into values. */
export function isParsedJson(operand: TypedOperand): boolean {
  return isOf(operand, "json") && operand.kind !== "json";
}

/** Whether it is a timestamp that the option `timestamps: "millis"` has turned into a number. */
export function isMillis(operand: TypedOperand): boolean {
  return isOf(operand, "timestamp") && operand.kind === "number";
}

/** The operand for a composite's field or a range's bound, whose value is always in the server's text form. */
export function operandOfPart({ type, array }: TypePart): TypedOperand {
  const textKind = type.family === "json" ? "json" : "text";
  return { type, array, kind: NUMBERS.includes(type.family) ? "decimal" : textKind };
}

/** Chooses each side's rule from that side alone. */
export function each(
  left: TypedOperand,
  right: TypedOperand,
  ruleOf: (operand: TypedOperand) => KeyRule,
): KeyRules {
  return [ruleOf(left), ruleOf(right)];
}

/** A comparison that handles two operands only if both are of these families. */
export function within(families: readonly TypeFamily[], comparison: Comparison): Comparison {
  return (left, right) =>
    isOf(left, ...families) && isOf(right, ...families) ? comparison(left, right) : undefined;
}

/** Extends a comparison to its operands in swapped order. */
export function eitherWay(comparison: Comparison): Comparison {
  return (left, right) => {
    const rules = comparison(left, right);
    const swapped = rules ? undefined : comparison(right, left);
    return swapped ? [swapped[1], swapped[0]] : rules;
  };
}

/** The result of the first function that handles the two types. */
export function firstOf<Type, Result>(
  candidates: readonly ((left: Type, right: Type) => Result | undefined)[],
  left: Type,
  right: Type,
): Result | undefined {
  return candidates.reduce<Result | undefined>((found, next) => found ?? next(left, right), undefined);
}

/** The operand's type, for a message. */
export function describe({ type, array }: TypedOperand): string {
  return array ? `${type.declared}[]` : type.declared;
}

/** Throws for a type whose order on the server livejoin cannot reproduce. */
export function refuseOrder(operand: TypedOperand): never {
  throw new Incomparable(`the server's order of ${describe(operand)} cannot be reproduced`);
}

// Refuses JavaScript's operators on decimals. A decimal is text in a row, so they would concatenate it, compare it
// as text, or round it to a float.

import { parseDecimal } from "../../data/decimal.ts";
import { toJson } from "../../data/json.ts";
import { JobError } from "../../failures/errors.ts";
import type { BinaryOperation } from "../functions/summary.ts";
import { type JobCallback, nthValue, sampleOf, tryCall } from "./probe.ts";
import { childrenOf, revealed, type ScalarTrace, scalar, type Trace } from "./trace.ts";

const EQUALITIES = ["==", "!=", "===", "!=="];
const ORDERINGS = ["<", "<=", ">", ">="];
const ANY_DECIMAL = scalar({ kind: "decimal" });
/** Each sample of `convertibleDecimal` has one more digit, and more than this would not survive as a float. */
const MOST_SAMPLES = 12;

/** Throws if an operator would give a wrong answer for these operands. */
export function refuseDecimalOperation(
  step: string,
  { operator, text, withDecimals }: BinaryOperation,
  left: Trace,
  right: Trace,
): void {
  // With most constants an operator gives the right answer even for a decimal, so no function need be run to look
  // for one.
  const isHarmless = (operand: Trace): boolean =>
    operand.is === "null" ||
    (operand.is === "scalar" &&
      !operand.reveal &&
      faultOf(operator, ANY_DECIMAL, operand) === undefined &&
      !isDecimal(operand) &&
      operand.constant !== undefined);
  if (isHarmless(left) || isHarmless(right)) {
    return;
  }

  const [decimal, other] = isDecimal(left) ? [left, right] : [right, left];
  const fault = isDecimal(decimal) ? faultOf(operator, revealed(decimal), revealed(other)) : undefined;

  if (fault !== undefined) {
    throw new JobError(
      "settings",
      `${step}: in ${text}, "${operator}" would ${fault}, because decimals are text in a row. ` +
        `Import dec from "livejoin", and write: ${withDecimals}`,
    );
  }
}

/**
 * Finds `+` and `<` where the text does not show their operands: in a helper, a loop or a `reduce`. The function is
 * called with decimals that give their text when JavaScript converts them, and again with ones that give their number.
 * Only those operators can tell the two apart. `consumed` are the values that the function computes with.
 */
export function refuseHiddenOperations(
  step: string,
  callback: JobCallback,
  args: readonly Trace[],
  consumed: readonly Trace[],
): void {
  if (consumed.reduce((count, trace) => count + countDecimals(trace), 0) < 2) {
    return;
  }

  const [asText, asNumbers, again] = [String, Number, String].map((convert) => {
    let index = 0;
    const make = ({ valueType }: ScalarTrace): unknown =>
      valueType.kind === "decimal" ? convertibleDecimal(index++, convert) : nthValue(valueType, 0);
    const outcome = tryCall(
      (...given) => toJson(callback(...given)),
      args.map((arg) => sampleOf(arg, make, 2)),
    );
    return outcome?.result;
  });

  if (asText !== undefined && asNumbers !== undefined && asText === again && asText !== asNumbers) {
    throw new JobError(
      "settings",
      `${step}: the function, or one that it calls, uses "+" or "<" on decimals. They are text in a row, so it would join ` +
        'or compare them as text. Import dec from "livejoin", and write dec(a).plus(b) for a + b, and dec(a).lt(b) for a < b.',
    );
  }
}

/** A decimal that converts to text or to a number. They rise as numbers and fall as text: 99.5, 980.5, 9700.5. */
function convertibleDecimal(index: number, convert: (text: string) => unknown): unknown {
  const place = index % MOST_SAMPLES;
  const text = `${99 - place}${"0".repeat(place)}.5`;
  const toPrimitive = (hint: string): unknown => (hint === "string" ? text : convert(text));
  return Object.assign(Object(text), { [Symbol.toPrimitive]: toPrimitive, toJSON: () => Number(text) });
}

/** A list counts as two of its items. */
function countDecimals(trace: Trace): number {
  if (trace.is === "scalar") {
    return trace.valueType.kind !== "decimal" ? 0 : trace.valueType.array ? 2 : 1;
  }
  return (
    (trace.is === "list" ? 2 : 1) *
    childrenOf(trace).reduce((count, child) => count + countDecimals(child), 0)
  );
}

function faultOf(operator: string, decimal: Trace, other: Trace): string | undefined {
  if (other.is !== "scalar") {
    return undefined;
  }

  const isNumber = other.valueType.kind === "number" || other.valueType.kind === "bigint";
  const isNumericText = typeof other.constant === "string" && parseDecimal(other.constant) !== undefined;
  if (operator === "+") {
    return isDecimal(other) || isNumber ? "join two texts instead of adding" : undefined;
  }
  if (ORDERINGS.includes(operator)) {
    return isDecimal(other) || isNumericText
      ? 'compare them as text, in which "9.00" is greater than "10.00"'
      : undefined;
  }
  if (!isDecimal(other)) {
    return undefined;
  }
  if (EQUALITIES.includes(operator)) {
    const isSameScale = scaleOf(decimal) !== undefined && scaleOf(decimal) === scaleOf(other);
    return isSameScale ? undefined : 'compare them as text, in which "5.0" is not "5.00"';
  }
  return "round both to binary floats";
}

function isDecimal(hidden: Trace): boolean {
  const trace = revealed(hidden);
  return trace.is === "scalar" && trace.valueType.kind === "decimal" && !trace.valueType.array;
}

function scaleOf(trace: Trace): number | undefined {
  return trace.is === "scalar" ? trace.valueType.type?.scale : undefined;
}

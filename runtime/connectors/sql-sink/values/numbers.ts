// Encodes numbers. Decimal text and bigints are exact, so they must fit exactly. A JavaScript number may carry the noise
// of binary arithmetic, as in 0.1 + 0.2. That noise is dropped, but never a significant digit. Outside a key,
// conversions.ts has already rounded a JavaScript number to its column.

import { compareDecimals, type Decimal, formatDecimal, parseDecimal, rescale } from "../../../connector.ts";
import { type DecimalType, EncodingError, type FloatType, type IntegerType, integerType } from "./types.ts";

/** Any decimal of this many digits survives a trip through a double, so what lies beyond them is noise. */
const DOUBLE_DIGITS = 15;
/** This many digits suffice to identify any 32-bit float. */
const FLOAT_DIGITS = 9;
/** The fraction of a column's last decimal place that counts as noise. Subtracting large numbers leaves that much. */
const NOISE_OF_LAST_PLACE = 1e-6;
const MOST_FIXED_DIGITS = 100;
const NOT_FINITE = /^(NaN|-?Infinity)$/;
const PLAIN_FRACTION = /^[1-9]\d*\.\d+$/;

/** A whole number, in digits. Booleans are 0 and 1. */
export function encodeInteger({ least, most, holdsZero }: IntegerType, value: unknown): string {
  const isWhole = typeof value === "bigint" || Number.isInteger(value);
  const whole = isWhole ? (value as number | bigint) : atScale(value, 0).units;

  if ((whole < least || whole > most) && !(holdsZero && Number(whole) === 0)) {
    throw new EncodingError(`it is outside the range ${least} to ${most}`);
  }
  // Beyond 2^53, a number would print zeros in place of its last digits.
  return String(Number.isSafeInteger(whole) ? whole : BigInt(whole));
}

/** Decimal text without an exponent. */
export function encodeDecimal({ precision, scale, holdsNaN }: DecimalType, value: unknown): string {
  if (isNotFinite(value)) {
    return encodeNotFinite(holdsNaN, value);
  }
  if (precision === undefined || scale === undefined) {
    return formatDecimal(decimalOf(value));
  }

  if (typeof value === "string" && isAsPrinted(value, precision, scale)) {
    return value;
  }

  const decimal = atScale(value, scale);
  if (String(decimal.units).replace("-", "").length > precision) {
    throw new EncodingError(`it has more than ${precision - scale} digits before the point`);
  }
  return formatDecimal(scale < 0 ? rescale(decimal, 0) : decimal);
}

/** The exact value of the float that the column will hold, so that it can also be searched for. */
export function encodeFloat({ bits, scale, holdsNaN }: FloatType, value: unknown): string {
  if (isNotFinite(value)) {
    return encodeNotFinite(holdsNaN, value);
  }

  const double = doubleOf(scale === undefined ? value : formatDecimal(atScale(value, scale)));
  const stored = bits === 32 ? Math.fround(double) : double;
  if (!Number.isFinite(stored) || (stored === 0 && double !== 0)) {
    throw new EncodingError("it is outside the range of a 32-bit float");
  }
  if (stored !== double && !readsBackAs(stored, Number(double.toPrecision(DOUBLE_DIGITS)))) {
    throw new EncodingError("a 32-bit float would round it (to allow that, use Math.fround in the job)");
  }
  return Object.is(stored, -0) ? "-0" : String(stored);
}

/** PostgreSQL's bit strings, from a number or from text of ones and zeros. */
export function encodeBits(type: { width?: number; isFixed: boolean }, value: unknown): string {
  const { width = Number.POSITIVE_INFINITY, isFixed } = type;
  if (typeof value !== "string") {
    const digits = BigInt(encodeInteger(integerType(Math.min(width, 64), true), value)).toString(2);
    return isFixed ? digits.padStart(width, "0") : digits;
  }

  if (!/^[01]*$/.test(value) || (isFixed ? value.length !== width : value.length > width)) {
    throw new EncodingError("it is not a string of as many bits as the column holds");
  }
  return value;
}

/** Whether a double gives this decimal back with the same value. */
export function survivesAsDouble(decimal: Decimal): boolean {
  const double = Number(formatDecimal(decimal));
  const readings = [
    parseDecimal(String(double)),
    Number.isInteger(double) ? decimalOf(BigInt(double)) : undefined,
  ];
  return readings.some((reading) => reading !== undefined && compareDecimals(reading, decimal) === 0);
}

function isNotFinite(value: unknown): boolean {
  return typeof value === "number"
    ? !Number.isFinite(value)
    : typeof value === "string" && NOT_FINITE.test(value);
}

function encodeNotFinite(holdsNaN: boolean, value: unknown): string {
  if (!holdsNaN) {
    throw new EncodingError("the server has no NaN and no infinity");
  }
  return String(value);
}

function decimalOf(value: unknown): Decimal {
  const isNumeric = typeof value === "string" || typeof value === "number" || typeof value === "bigint";
  const text = typeof value === "boolean" ? String(Number(value)) : isNumeric ? String(value) : "";

  const decimal = parseDecimal(text);
  if (decimal === undefined) {
    throw new EncodingError("it is not a finite number");
  }
  return decimal;
}

/** The fast path: text from a column of the same type, which is the most common, needs no arithmetic. */
function isAsPrinted(text: string, precision: number, scale: number): boolean {
  return text.length <= precision + 1 && text[text.length - scale - 1] === "." && PLAIN_FRACTION.test(text);
}

function atScale(value: unknown, scale: number): Decimal {
  const given = decimalOf(typeof value === "number" ? withoutNoise(value, scale) : value);
  const scaled = given.scale === scale ? given : rescale(given, scale);

  if (given.scale > scale && compareDecimals(scaled, given) !== 0) {
    throw new EncodingError(`it would be rounded to ${scale} digits after the point`);
  }
  return scaled;
}

function withoutNoise(value: number, scale: number): number {
  const rounded = Number(value.toFixed(Math.min(Math.max(scale, 0), MOST_FIXED_DIGITS)));
  const noise = Math.max(
    NOISE_OF_LAST_PLACE * 10 ** -Math.max(scale, 0),
    Math.abs(value) * 2 * Number.EPSILON,
  );
  // In a very large number even 0.5 is within the noise, so no more than 1% of the last place is ever dropped.
  return Math.abs(rounded - value) <= Math.min(noise, 0.01 * 10 ** -scale) ? rounded : value;
}

function doubleOf(value: unknown): number {
  if (typeof value === "number") {
    return value;
  }

  const decimal = decimalOf(value);
  if (!survivesAsDouble(decimal)) {
    throw new EncodingError("a float would round it (to allow that, use Number in the job)");
  }
  return Number(formatDecimal(decimal));
}

/** Whether `wanted` is what the 32-bit float prints as at some precision, as 0.1 is. */
function readsBackAs(float: number, wanted: number): boolean {
  for (let digits = 1; digits <= FLOAT_DIGITS; digits++) {
    if (Number(float.toPrecision(digits)) === wanted) {
      return true;
    }
  }
  return false;
}

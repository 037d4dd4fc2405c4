// Makes boundary values for a source column's type. fit.ts runs them through the real encoders to learn whether a target
// column can hold that type, so the check before a job starts cannot disagree with what happens to its rows.

import type { SqlType, ValueKind } from "../../../connector.ts";
import { integerType } from "./types.ts";

/** Some values of a column, in the form in which a job has them. */
export interface Samples {
  /** A target that takes none of these takes no value at all. Absent for free text, which any type might accept. */
  readonly easiest?: readonly unknown[];
  /** A target that takes all of these takes every value, apart from the length of text and bytes. */
  readonly hardest?: readonly unknown[];
}

/** The length of the sample for a decimal or bit string that has no limit. It exceeds any limit that is in common use. */
const UNLIMITED_DIGITS = 200;
/** No sum is expected to have more digits before the point than MySQL's widest DECIMAL leaves. */
const SUM_DIGITS = 35;
const SUM_SCALE = 30;
const MOST_FRACTION_DIGITS = 6;
const MILLISECOND_DIGITS = 3;
/** As epoch milliseconds, it fits every type of date. */
const DAY_MS = 86_400_000;
const MIDNIGHT = "2000-01-01T00:00:00.000000";
const LAST_SECOND = "9999-12-31T23:59:59";
/** Where MySQL's TIMESTAMP ends. */
const LAST_UNIX_SECOND = "2038-01-19T03:14:07";
const YEARS = [0, 1901, 2155];
const FLOATS = [-3.4028235e38, 1.1754944e-38];
const DOUBLES = [-Number.MAX_VALUE, -0.0000012345678901234567];

/** Samples of a column that is not an array. A column without an SQL type has no known bounds, and so no `hardest`. */
export function samplesOf(kind: ValueKind, type: SqlType | undefined): Samples {
  switch (kind) {
    case "number":
      return { easiest: [0, 1, DAY_MS], hardest: type && hardestNumbers(type) };
    case "bigint":
      return { easiest: [0n, 1n, BigInt(DAY_MS)], hardest: type && boundsOf(type) };
    case "decimal":
      return { easiest: ["0"], hardest: type && hardestDecimals(type) };
    case "boolean":
      return allOf([true, false]);
    case "timestamp":
      return { easiest: [MIDNIGHT], hardest: type && [lastTimestamp(type)] };
    case "binary":
      return { easiest: [new Uint8Array()] };
    case "json":
      return { hardest: ['{"a":1}'] };
    case "text":
      return type === undefined ? {} : textSamples(type);
  }
}

function allOf(values: readonly unknown[]): Samples {
  return { easiest: values, hardest: values };
}

/** With options such as `decimals: "number"`, a source gives decimals, bigints and timestamps as numbers too. */
function hardestNumbers(type: SqlType): number[] {
  switch (type.family) {
    case "float":
      return type.bits === 32 ? FLOATS : DOUBLES;
    case "decimal": {
      const { whole, fraction } = digitsOf(type);
      return [whole > 0 ? Number(`-9e${whole - 1}`) : 0, Number(`1e-${fraction}`)];
    }
    case "timestamp":
      return [Date.parse(`${LAST_SECOND}${fractionOf(Math.min(type.scale ?? 3, MILLISECOND_DIGITS))}Z`)];
    default:
      return type.name === "year" ? YEARS : boundsOf(type).map(nearestSafe);
  }
}

function nearestSafe(value: bigint): number {
  return Math.min(Math.max(Number(value), Number.MIN_SAFE_INTEGER), Number.MAX_SAFE_INTEGER);
}

function boundsOf({ family, bits = 64, isUnsigned }: SqlType): bigint[] {
  const { least, most } = integerType(bits, isUnsigned || family === "bits");
  return [least, most];
}

function hardestDecimals(type: SqlType): string[] {
  const { whole, fraction } = digitsOf(type);
  const zeros = Math.max(-(type.scale ?? 0), 0);
  const most = `${"9".repeat(whole - zeros) || "0"}${"0".repeat(zeros)}${fractionOf(fraction)}`;
  return type.isUnsigned ? [most] : [most, `-${most}`];
}

/** The most digits before and after a decimal's point. */
function digitsOf({ engine, precision, scale }: SqlType): { whole: number; fraction: number } {
  if (precision !== undefined) {
    return { whole: Math.max(precision - (scale ?? 0), 0), fraction: Math.max(scale ?? 0, 0) };
  }
  return engine === undefined
    ? { whole: SUM_DIGITS, fraction: Math.max(scale ?? SUM_SCALE, 0) }
    : { whole: UNLIMITED_DIGITS, fraction: UNLIMITED_DIGITS };
}

function fractionOf(digits: number = MOST_FRACTION_DIGITS): string {
  return digits === 0 ? "" : `.${"9".repeat(digits)}`;
}

function lastTimestamp({ engine, scale, hasZone }: SqlType): string {
  const fraction = fractionOf(scale).slice(1).padEnd(MOST_FRACTION_DIGITS, "0");
  const second = engine === "mysql" && hasZone ? LAST_UNIX_SECOND : LAST_SECOND;
  return `${second}.${fraction}${hasZone ? "Z" : ""}`;
}

function textSamples(type: SqlType): Samples {
  const { family, engine, labels, scale, hasZone, isPadded, length = 1 } = type;

  switch (family) {
    case "enum":
      return labels?.length ? allOf(labels) : {};
    case "set":
      return { hardest: labels && ["", ...labels, labels.join()] };
    case "uuid":
      return allOf(["ffffffff-ffff-4fff-bfff-ffffffffffff"]);
    case "date":
      return { easiest: ["2000-01-01"], hardest: ["9999-12-31"] };
    case "time": {
      const zone = hasZone ? "+00" : "";
      const last = engine === "mysql" ? "-838:59:58" : "23:59:59";
      return { easiest: [`00:00:00${zone}`], hardest: [`${last}${fractionOf(scale)}${zone}`] };
    }
    case "interval":
      return {
        easiest: ["00:00:00", "1 day"],
        hardest: [`-100000000 years -11 mons -1000000000 days -1000000000:59:59${fractionOf(scale)}`],
      };
    case "money":
      return { easiest: ["$0.00"], hardest: ["-$92,233,720,368,547,758.08"] };
    case "bits": {
      const longest = "0".padEnd(type.bits ?? UNLIMITED_DIGITS, "1");
      return { hardest: type.name === "varbit" ? [longest, ""] : [longest] };
    }
    default:
      // Only PostgreSQL gives a CHAR with its padding.
      if (isPadded) {
        return { hardest: [engine === "postgres" ? "x".padEnd(length) : "x"] };
      }
      return { hardest: ["x", "x ".slice(0, length)] };
  }
}

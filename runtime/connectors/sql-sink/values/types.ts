// Describes what a target's column can hold, in terms that the dialects share. A limit that is absent does not apply.

/** A whole number within bounds. */
export interface IntegerType {
  readonly form: "integer";
  readonly least: bigint;
  readonly most: bigint;
  /** MySQL's YEAR holds 0 apart from its range, and would read 70 as 1970. */
  readonly holdsZero?: boolean;
}

/** An exact number. */
export interface DecimalType {
  readonly form: "decimal";
  readonly precision?: number;
  readonly scale?: number;
  /** Whether the server knows NaN and the infinities. */
  readonly holdsNaN: boolean;
}

/** A binary floating-point number. */
export interface FloatType {
  readonly form: "float";
  readonly bits: 32 | 64;
  /** MySQL's FLOAT(M, D) rounds to this many decimal places. */
  readonly scale?: number;
  readonly holdsNaN: boolean;
}

/** Text, and every type that is written as text which the server parses. */
export interface TextType {
  readonly form: "text";
  readonly characters?: number;
  /** The limit in bytes of UTF-8. */
  readonly bytes?: number;
  /** CHAR, which does not tell trailing spaces from its own padding. */
  readonly isPadded?: boolean;
  readonly holdsNul: boolean;
  /** How many digits after a point an interval or an amount of money keeps. */
  readonly digits?: number;
  readonly isUuid?: boolean;
  /** PostgreSQL's `point`. */
  readonly isPoint?: boolean;
  /** The name of MySQL's character set, unless it has all of Unicode. */
  readonly characterSet?: string;
}

/** MySQL's ENUM and SET. A label is null if the catalog cannot show it, as for one with an emoji. */
export interface LabelType {
  readonly form: "labels";
  readonly labels: readonly (string | null)[];
  readonly isSet: boolean;
}

/** A date with a time of day. */
export interface TimestampType {
  readonly form: "timestamp";
  readonly digits: number;
  readonly hasZone: boolean;
  /** MySQL's TIMESTAMP, which runs from 1970 to 2038. */
  readonly isUnixTime?: boolean;
  /** Whether the server knows dates such as 0000-00-00. Its `sql_mode` may still refuse them. */
  readonly holdsZeroDate?: boolean;
}

/** What a column can hold. `digits` are those of a second's fraction. */
export type TargetType =
  | IntegerType
  | DecimalType
  | FloatType
  | TextType
  | LabelType
  | { readonly form: "boolean" }
  | { readonly form: "bits"; readonly width?: number; readonly isFixed: boolean }
  | {
      readonly form: "binary";
      readonly prefix: string;
      readonly bytes?: number;
      readonly isFixed?: boolean;
      /** MySQL's POINT and GEOMETRY. */
      readonly holdsPoint?: boolean;
    }
  | { readonly form: "json"; readonly roundsNumbers: boolean; readonly refusesNul?: boolean }
  | TimestampType
  | { readonly form: "time"; readonly digits: number; readonly isTimeOfDay: boolean }
  | { readonly form: "date"; readonly holdsZeroDate?: boolean }
  | { readonly form: "array"; readonly element: TargetType; readonly delimiter: string }
  | { readonly form: "unsupported"; readonly reason: string };

/** A column cannot hold a value. The message is the reason alone, since `RowEncoder` adds the column and the row. */
export class EncodingError extends Error {}

/** The integers of a given width. */
export function integerType(bits: number, isUnsigned = false): IntegerType {
  const count = 1n << BigInt(bits);
  const least = isUnsigned ? 0n : -count / 2n;
  return { form: "integer", least, most: least + count - 1n };
}

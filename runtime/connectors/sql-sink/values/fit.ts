// Decides from the two types, before any row flows, whether a target's column can hold the values of a job's column.

import { fromJson, type SqlType, type ValueKind, type ValueType } from "../../../connector.ts";
import { type ConversionOptions, conversionOf, type ValueConversion } from "./conversions.ts";
import { encode } from "./encode.ts";
import { samplesOf } from "./samples.ts";
import { EncodingError, type TargetType, type TextType } from "./types.ts";

/** How many of the non-null values fit. It is `none` only if that is certain, and `all` if too little is known. */
export type Fit = "all" | "some" | "none";

/** No value of a source is longer than this, so a column that holds as much has no limit. */
const LONGEST_VALUE = 2 ** 30;
const MOST_BYTES_PER_CHARACTER = 4;
const UUID = /^([\da-f]{4}-?){8}$/i;
const POINT = /^[^,]+,[^,]+$/;
const TIME_OF_DAY = /^\d\d:/;
const FIRST_UNIX_TIME = "1970-01-01 00:00:01";
const LAST_UNIX_TIME = "2038-01-19 03:14:08";

/** How many values of `source` a column of the type `target` can hold, once they are converted. */
export function fitOf(source: ValueType, target: TargetType, options: ConversionOptions): Fit {
  const { convert, gives }: Partial<ValueConversion> = conversionOf(source, target, options) ?? {};
  if (gives !== undefined) {
    return fitOf(gives, target, options);
  }

  const { kind, type, array } = source;
  if (target.form === "unsupported") {
    return "none";
  }
  if (kind === undefined) {
    return "all";
  }
  if (array) {
    return fitOfArray(source, target, options);
  }
  if (kind === "binary" && target.form === "binary") {
    return fitOfBytes(type, target.bytes, target.isFixed);
  }

  const { easiest, hardest = [] } = samplesOf(kind, type);
  if (!takesAny(target, kind, type, easiest)) {
    return "none";
  }
  const takesAll = hardest.every((value) => takes(target, convert ? convert(value) : value));
  return takesAll && (type === undefined || holdsAllText(target, type)) ? "all" : "some";
}

function fitOfArray(source: ValueType, target: TargetType, options: ConversionOptions): Fit {
  switch (target.form) {
    case "array": {
      // An empty array fits whatever its elements would be.
      const { element } = target;
      return fitOf({ ...source, array: element.form === "array" }, element, options) === "all"
        ? "all"
        : "some";
    }
    case "json":
      return "all";
    case "text":
      if (target.isUuid || target.isPoint) {
        return "none";
      }
      return roomOf(target, 1) >= LONGEST_VALUE ? "all" : "some";
    case "labels":
      return target.isSet ? "some" : "none";
    default:
      return "none";
  }
}

function fitOfBytes(type: SqlType | undefined, room = LONGEST_VALUE, isFixed = false): Fit {
  if (type === undefined) {
    return "all";
  }

  const { length = LONGEST_VALUE, isPadded } = type;
  const holdsLongest = isFixed ? length === room : Math.min(length, LONGEST_VALUE) <= room;
  if (isPadded) {
    return holdsLongest ? "all" : "none";
  }
  if (isFixed) {
    return length < room ? "none" : "some";
  }
  return holdsLongest ? "all" : "some";
}

function takesAny(
  target: TargetType,
  kind: ValueKind,
  type: SqlType | undefined,
  easiest: readonly unknown[] | undefined,
): boolean {
  if (easiest === undefined) {
    return target.form !== "binary";
  }

  // An ENUM's label with a digit may equal a number or a time that is not among the samples.
  const hasOthers = kind !== "binary" && kind !== "boolean" && type?.family !== "enum";
  const mayBeLabel =
    hasOthers && target.form === "labels" && target.labels.some((label) => /\d/.test(label ?? "0"));
  return mayBeLabel || easiest.some((value) => takes(target, value));
}

/** Whether the value would be written. It also makes the simple checks that `encode` leaves to the server. */
function takes(target: TargetType, value: unknown): boolean {
  try {
    const cell = encode(target, value);
    switch (target.form) {
      case "json":
        fromJson(cell);
        return true;
      case "text":
        return (!target.isUuid || UUID.test(cell)) && (!target.isPoint || POINT.test(cell));
      case "time":
        return !target.isTimeOfDay || TIME_OF_DAY.test(cell);
      case "timestamp":
        return !target.isUnixTime || (cell >= FIRST_UNIX_TIME && cell < LAST_UNIX_TIME);
      default:
        return true;
    }
  } catch (error) {
    if (error instanceof EncodingError || error instanceof SyntaxError) {
      return false;
    }
    throw error;
  }
}

/** Whether the target's length and character set suffice for the source's text, which the samples do not test. */
function holdsAllText(target: TargetType, type: SqlType): boolean {
  const { family, declared, collation } = type;
  const characterSet = collation?.characterSet;
  if (target.form !== "text" || !["text", "json", "other"].includes(family)) {
    return true;
  }

  // The length of MySQL's TEXT counts bytes.
  const isInBytes = declared.endsWith("text") && characterSet?.startsWith("utf8");
  const room = roomOf(target, isInBytes ? 1 : MOST_BYTES_PER_CHARACTER);
  const hasCharacters = [undefined, characterSet].includes(target.characterSet) || characterSet === "ascii";
  return (
    (hasCharacters || family === "other") && Math.min(type.length ?? LONGEST_VALUE, LONGEST_VALUE) <= room
  );
}

/** How many characters of `width` bytes each the column holds. */
function roomOf({ characters = LONGEST_VALUE, bytes = LONGEST_VALUE }: TextType, width: number): number {
  return Math.min(characters, bytes < LONGEST_VALUE ? bytes / width : LONGEST_VALUE);
}

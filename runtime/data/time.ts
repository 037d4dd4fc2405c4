import ms from "ms";
import { JobError } from "../errors.ts";

/** Milliseconds, or text such as `"500ms"`, `"3s"`, `"-5m"`, `"2h"` or `"7d"`. */
export type Duration = number | string;

/** A duration in milliseconds. `what` names it in the error. */
export function parseDuration(duration: Duration, what: string, least = Number.NEGATIVE_INFINITY): number {
  const text = typeof duration === "string" ? duration.trim() : "";
  const millis = text === "" ? duration : ms(text as ms.StringValue);

  // "1.1s" is 1100.0000000000002 in floating point.
  const rounded = typeof millis === "number" ? Math.round(millis) : Number.NaN;
  if (!Number.isSafeInteger(rounded) || Math.abs(rounded - Number(millis)) > 1e-3) {
    const advice = 'Give whole milliseconds, or text such as "500ms", "3s", "5m", "2h" or "7d".';
    throw new JobError("settings", `${what} is ${JSON.stringify(duration)}, which is no duration. ${advice}`);
  }
  if (rounded < least) {
    throw new JobError(
      "settings",
      `${what} is ${JSON.stringify(duration)}, and must be at least ${least} ms.`,
    );
  }
  return rounded;
}

/** ISO 8601, and the other spellings that are beyond doubt because the year comes first. */
const YEAR_FIRST_TIME =
  /^(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:(?:T| +)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?(?:Z|UTC|([+-])([01]\d)(?::?([0-5]\d))?)?)?$/i;

const LATEST_TIME = 8.64e15;

/**
 * Epoch milliseconds from a number, a `Date` or ISO text, or undefined if it is no time.
 * Text without a zone is UTC, and a space may stand for the `T`.
 *
 * @example
 * toMillis("2022-05-13 17:08:22"); // 1652461702000
 */
export function toMillis(value: unknown): number | undefined {
  if (typeof value === "string") {
    return parseTime(value.trim());
  }
  const isTime = typeof value === "number" || typeof value === "bigint" || value instanceof Date;
  const millis = isTime ? Math.floor(Number(value)) : Number.NaN;
  return Math.abs(millis) <= LATEST_TIME ? millis : undefined;
}

function parseTime(text: string): number | undefined {
  const match = YEAR_FIRST_TIME.exec(text);
  if (match === null) {
    return undefined;
  }

  const field = (group: number): number => Number(match[group] ?? 0);
  const [month, day, hour, minute, second] = [field(2) - 1, field(3), field(4), field(5), field(6)];
  // Not `Date.UTC`, which takes years below 100 to be in the twentieth century.
  const date = new Date(0);
  date.setUTCFullYear(field(1), month, day);
  if (date.getUTCMonth() !== month || date.getUTCDate() !== day || hour > 23 || minute > 59 || second > 59) {
    return undefined;
  }

  const zoneMinutes = (match[8] === "-" ? -1 : 1) * (field(9) * 60 + field(10));
  const millis = Number((match[7] ?? "").padEnd(3, "0").slice(0, 3));
  return date.getTime() + ((hour * 60 + minute - zoneMinutes) * 60 + second) * 1000 + millis;
}

/** A time as people read it, for a message. */
export function formatTime(millis: number): string {
  return Math.abs(millis) <= LATEST_TIME ? new Date(millis).toISOString() : String(millis);
}

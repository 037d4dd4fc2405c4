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

const ISO_TIME =
  /^(\d{4}-\d\d-\d\d)(?:(?:T| +)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?(?:Z|UTC|([+-]\d\d)(?::?(\d\d))?)?)?$/i;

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
    return parseIsoTime(value.trim());
  }
  const isTime = typeof value === "number" || typeof value === "bigint" || value instanceof Date;
  const millis = isTime ? Math.floor(Number(value)) : Number.NaN;
  return Math.abs(millis) <= LATEST_TIME ? millis : undefined;
}

function parseIsoTime(text: string): number | undefined {
  const match = ISO_TIME.exec(text);
  if (match === null) {
    return undefined;
  }

  const [, date = "", hour = "0", minute = "00", second = "00", fraction = "", zone, zoneMinute = "00"] =
    match;
  const clock = `${hour.padStart(2, "0")}:${minute}:${second}.${fraction.padEnd(3, "0").slice(0, 3)}`;
  const millis = Date.parse(`${date}T${clock}${zone === undefined ? "Z" : `${zone}:${zoneMinute}`}`);

  // Date.parse rolls 30 February over into March.
  const day = Number(date.slice(8));
  const exists = day <= 28 || new Date(date).getUTCDate() === day;
  return exists && !Number.isNaN(millis) ? millis : undefined;
}

/** A time as people read it, for a message. */
export function formatTime(millis: number): string {
  return Math.abs(millis) <= LATEST_TIME ? new Date(millis).toISOString() : String(millis);
}

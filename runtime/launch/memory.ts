import { totalmem } from "node:os";
import process from "node:process";
import parseSize from "filesize-parser";
import * as v from "valibot";

const MEGABYTE = 1024 * 1024;
const LEAST_BYTES = 4 * MEGABYTE;
/** The share of memory that state gets by default. The rest is for the threads' heaps, and for other jobs. */
const SHARE_BY_DEFAULT = 1 / 8;

/** A budget for state, in bytes. Text may have a unit in either case: `512MB`, `2g`, `1.5 GiB`. */
export const memoryOption: v.GenericSchema<number | string, number> = v.pipe(
  v.union([v.number(), v.string()]),
  v.transform(bytesIn),
  v.custom<number>((bytes) => Number(bytes) >= LEAST_BYTES, "a size of at least 4MB, such as 512MB or 2GB"),
);

/** The budget that suits this machine, or the container that the process is in. */
export function defaultMemory(): number {
  const available = Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
  return Math.max(LEAST_BYTES, Math.floor(available * SHARE_BY_DEFAULT));
}

function bytesIn(size: number | string): number {
  try {
    // The parser would read "Mb" as megabits and a comma as a decimal point, so the first is changed and the second
    // refused.
    return parseSize(String(size).trim().toUpperCase().replace("I", "i").replace(",", "?"));
  } catch {
    return Number.NaN;
  }
}

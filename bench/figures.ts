import type { Cost } from "./job-run.ts";

/** One line of the benchmark's report. */
export type Figures = Record<string, string | number>;

/** The value below which `fraction` of the values lie. */
export function percentile(values: readonly number[], fraction: number): number {
  return values.toSorted((a, b) => a - b)[Math.floor(fraction * (values.length - 1))] ?? Number.NaN;
}

/** Rounds to three significant digits, which is more than the noise allows. */
export function rounded(value: number): number {
  return Number(value.toPrecision(3));
}

/** The medians of several runs over the same number of input rows. */
export function throughput(rows: number, costs: readonly Cost[]): Figures {
  const median = (name: keyof Cost): number =>
    percentile(
      costs.map((cost) => cost[name]),
      0.5,
    );
  return {
    "input rows": rows,
    "rows/s": rounded(rows / median("seconds")),
    "wall s": rounded(median("seconds")),
    "CPU s": rounded(median("cpuSeconds")),
    "peak MB": rounded(median("peakMegabytes")),
  };
}

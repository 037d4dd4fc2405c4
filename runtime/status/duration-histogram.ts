import type { Histogram } from "./status.ts";

/** In seconds: from a quiet job's commit to a long outage. */
const BOUNDS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800];

/** Counts durations into a histogram. */
export class DurationHistogram {
  readonly #counted = { buckets: BOUNDS.map((upTo) => ({ upTo, count: 0 })), count: 0, sum: 0 };

  add(millis: number): void {
    const seconds = Math.max(millis, 0) / 1000;
    this.#counted.count++;
    this.#counted.sum += seconds;
    for (const bucket of this.#counted.buckets) {
      bucket.count += Number(seconds <= bucket.upTo);
    }
  }

  histogram(): Histogram {
    return structuredClone(this.#counted);
  }
}

/** What one run measured. Megabytes are 2^20 bytes. */
export interface Figures {
  /** From the start of reading to the exit, or for a launch, from the launch to the first result. */
  readonly seconds?: number;
  /** From the launch to the start of reading. */
  readonly startUpSeconds?: number;
  /** Of the whole process, with its start-up. */
  readonly cpuSeconds?: number;
  readonly peakMegabytes?: number;
  /** The most that state and checkpoints took, without the output. */
  readonly diskMegabytes?: number;
  readonly rowsPerSecond?: number;
  readonly p50Ms?: number;
  readonly p99Ms?: number;
  readonly idlePercent?: number;
}

/** A run's figures, and the digest of its result once that has been found right. */
export interface Sample extends Figures {
  readonly digest?: string;
  /** The figures of each tenth of the run, where their course over time matters. */
  readonly tenths?: readonly Figures[];
}

/** The value below which `fraction` of the values lie, or the mean of the two nearest. */
export function percentile(values: readonly number[], fraction: number): number {
  const sorted = values.toSorted((a, b) => a - b);
  const place = fraction * (sorted.length - 1);
  return ((sorted[Math.floor(place)] ?? Number.NaN) + (sorted[Math.ceil(place)] ?? Number.NaN)) / 2;
}

/** The median of each figure. */
export function medians(samples: readonly Sample[]): Figures {
  const numbers = Object.entries(samples[0] ?? {}).filter(([, value]) => typeof value === "number");
  const names = numbers.map(([name]) => name as keyof Figures);
  const median = (name: keyof Figures): number =>
    percentile(
      samples.map((sample) => sample[name] ?? Number.NaN),
      0.5,
    );
  return Object.fromEntries(names.map((name) => [name, median(name)]));
}

/** Three significant digits, which is more than the noise allows. */
export function rounded(value: number): string {
  return value.toLocaleString("en-US", { maximumSignificantDigits: 3 });
}

/** An exact count, with separators. */
export function counted(value: number): string {
  return value.toLocaleString("en-US");
}

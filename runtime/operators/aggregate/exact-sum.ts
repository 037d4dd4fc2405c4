import type { Weight } from "../../data/change.ts";
import { addDecimals, type Decimal, formatDecimal, parseDecimal, rescale } from "../../data/decimal.ts";

/** What can be summed. Text is a decimal number. */
export type Addend = number | bigint | string;

/** All that an `ExactSum` holds, as plain data. A sum of numbers alone has only its partials. */
export type SavedSum = readonly [
  partials: number[],
  units?: bigint,
  scale?: number,
  forms?: [form: string | number, count: number][],
];

const ZERO: Decimal = { units: 0n, scale: 0 };

/** Adding floats larger than this could overflow, so such numbers are summed as integers. */
const HUGE = 1e290;
const NON_FINITE = /^(NaN|-?Infinity)$/;

export function isAddend(value: unknown): value is Addend {
  if (typeof value === "string") {
    return NON_FINITE.test(value) || parseDecimal(value) !== undefined;
  }
  return typeof value === "number" || typeof value === "bigint";
}

/**
 * A sum that never rounds an intermediate result. So it depends only on the terms that it holds now, and not on
 * their order, or on terms that were added and later retracted.
 */
export class ExactSum {
  /** Floats that do not overlap, smallest first, and together are the exact sum (Shewchuk, 1997). */
  #partials: number[];
  #decimal: Decimal;
  /** How many live terms have each form: `bigint`, `NaN`, an infinity, or text of a given scale. */
  readonly #forms: Map<string | number, number>;

  /** Resumes from what `save` gave, or starts at zero. */
  constructor(saved?: SavedSum) {
    this.#partials = saved?.[0] ?? [];
    this.#decimal = saved?.[1] === undefined ? ZERO : { units: saved[1], scale: saved[2] as number };
    this.#forms = new Map(saved?.[3]);
  }

  add(term: Addend, weight: Weight): void {
    if (typeof term === "number" && Math.abs(term) < HUGE) {
      this.#addFloat(term * weight);
      return;
    }

    const decimal = typeof term === "string" ? parseDecimal(term) : integerOf(term);
    if (decimal === undefined) {
      this.#count(String(term), weight);
    } else {
      this.#decimal = addDecimals(this.#decimal, {
        units: decimal.units * BigInt(weight),
        scale: decimal.scale,
      });
    }
    if (typeof term !== "number") {
      this.#count(typeof term === "bigint" ? "bigint" : (decimal?.scale ?? 0), weight);
    }
  }

  /** Text if any term is, at the greatest scale among them; else a bigint if any term is; else a number. */
  total(): Addend {
    const floats = this.#partials.reduce((sum, partial) => sum + partial, 0);
    if (this.#hasOnlyPartials) {
      return floats;
    }

    const scales = [...this.#forms.keys()].filter((form) => typeof form === "number");
    const nonFinite = ["NaN", "Infinity", "-Infinity"].filter((form) => this.#forms.has(form)).map(Number);
    if (nonFinite.length > 0) {
      const sum = nonFinite.reduce((a, b) => a + b);
      return scales.length > 0 ? String(sum) : sum;
    }

    const exact = rescale(this.#decimal, Math.max(0, ...scales));
    const integers = this.#partials.every(Number.isInteger);
    if (scales.length === 0 && !(integers && this.#forms.has("bigint"))) {
      return Number(exact.units) + floats;
    }

    const rest = integers ? this.#partials.map(integerOf) : [parseDecimal(String(floats))];
    const sum = rest.reduce<Decimal>((a, b) => addDecimals(a, b as Decimal), exact);
    return scales.length > 0 ? formatDecimal(sum) : sum.units;
  }

  /** A few terms that have the same total. */
  terms(): Addend[] {
    const partials = this.#partials;
    this.#partials = [];
    const rest = this.total();
    this.#partials = partials;
    return [rest, ...partials];
  }

  /** Unlike `terms`, it keeps what a later retraction needs. It must be stored before the sum changes again. */
  save(): SavedSum {
    const { units, scale } = this.#decimal;
    return this.#hasOnlyPartials ? [this.#partials] : [this.#partials, units, scale, [...this.#forms]];
  }

  get #hasOnlyPartials(): boolean {
    return this.#forms.size === 0 && this.#decimal.units === 0n;
  }

  #addFloat(value: number): void {
    const partials = this.#partials;
    let sum = value;
    let kept = 0;

    for (const partial of partials) {
      const rounded = sum + partial;
      const lost = Math.abs(sum) >= Math.abs(partial) ? partial - (rounded - sum) : sum - (rounded - partial);
      if (lost !== 0) {
        partials[kept++] = lost;
      }
      sum = rounded;
    }
    partials[kept] = sum;
    partials.length = kept + 1;
  }

  #count(form: string | number, weight: Weight): void {
    const count = (this.#forms.get(form) ?? 0) + weight;
    if (count === 0) {
      this.#forms.delete(form);
    } else {
      this.#forms.set(form, count);
    }
  }
}

function integerOf(term: number | bigint): Decimal | undefined {
  return typeof term === "bigint" || Number.isFinite(term) ? { units: BigInt(term), scale: 0 } : undefined;
}

/** An exact decimal number: `units` × 10^−`scale`. */
export interface Decimal {
  readonly units: bigint;
  readonly scale: number;
}

const DECIMAL_TEXT = /^([+-]?)(\d*)(?:\.(\d*))?(?:e([+-]?\d{1,3}))?$/i;

/** Reads `"-12.50"` or `"1e-7"`, keeping the scale. Gives undefined for any other text. */
export function parseDecimal(text: string): Decimal | undefined {
  const [, sign, whole = "", fraction = "", exponent = "0"] = DECIMAL_TEXT.exec(text) ?? [];
  if (whole === "" && fraction === "") {
    return undefined;
  }

  const decimal = { units: BigInt(sign + whole + fraction), scale: fraction.length - Number(exponent) };
  return decimal.scale < 0 ? rescale(decimal, 0) : decimal;
}

/** The same value at another scale. Lowering the scale must drop only zeros. */
export function rescale({ units, scale }: Decimal, to: number): Decimal {
  const factor = 10n ** BigInt(Math.abs(to - scale));
  return { units: to > scale ? units * factor : units / factor, scale: to };
}

/** The text that a database would print, with exactly `scale` fraction digits. */
export function formatDecimal({ units, scale }: Decimal): string {
  const digits = (units < 0n ? -units : units).toString().padStart(scale + 1, "0");
  const point = digits.length - scale;
  return `${units < 0n ? "-" : ""}${digits.slice(0, point)}${scale > 0 ? "." : ""}${digits.slice(point)}`;
}

/** Orders by value. */
export function compareDecimals(a: Decimal, b: Decimal): number {
  const scale = Math.max(a.scale, b.scale);
  const difference = rescale(a, scale).units - rescale(b, scale).units;
  return Number(difference > 0n) - Number(difference < 0n);
}

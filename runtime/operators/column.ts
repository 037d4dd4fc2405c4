import type { Row, Shape, ValueKind } from "../data/schema.ts";
import { fieldOf } from "../data/words/undecoded.ts";
import { decoded, Encoded } from "../data/words/value.ts";
import { JobError } from "../errors.ts";
import { checkedResult, functionFailed } from "./guard.ts";
import type { RowContext, Site } from "./operator.ts";
import { ABSENT, PRESENT } from "./sightings.ts";

/** Picks a value out of a row: a column's name, or a pure function. */
export type Selector = string | ((row: never) => unknown);

/** Reads a value from a row, which may be encoded. A missing value is null. */
export type Reader = (row: unknown) => unknown;

/** Throws if the input is known to lack the column. */
export function checkColumn(selector: Selector, site: Site, input: number): void {
  if (typeof selector !== "string" && typeof selector !== "function") {
    throw new JobError(
      "settings",
      `${site.name}: expected a column name or a function, got ${String(selector)}.`,
    );
  }

  const shape = site.inputs[input];
  if (typeof selector === "string" && shape?.exact && !shape.columns.some(({ name }) => name === selector)) {
    const known = shape.columns.map(({ name }) => name).join(", ");
    throw new JobError("fatal", `${site.name}: there is no column "${selector}". The columns are: ${known}.`);
  }
}

/** Makes the reader for a selector. */
export function readerOf(selector: Selector, context: RowContext, input: number): Reader {
  const description = typeof selector === "string" ? `the column "${selector}"` : `a value for ${selector}`;
  const sided =
    context.inputs.length > 1 ? `${description} on the ${input === 0 ? "left" : "right"}` : description;
  const outerJoins = context.inputs[input]?.outerJoins ?? [];
  const cell = context.sightings.watch(["column", context.name, sided, outerJoins]);

  if (typeof selector === "string") {
    return (row) => {
      const value = row instanceof Encoded ? fieldOf(row, selector) : (row as Row)[selector];
      cell.seen |= value !== undefined || Object.hasOwn(decoded(row) as Row, selector) ? PRESENT : ABSENT;
      return value ?? null;
    };
  }

  return (row) => {
    try {
      const value = checkedResult(selector(decoded(row) as never));
      cell.seen |= value !== undefined ? PRESENT : ABSENT;
      return value ?? null;
    } catch (error) {
      throw functionFailed(context.name, String(selector), error, decoded(row));
    }
  };
}

const decimalSelectors = new WeakSet<object>();

/**
 * Marks a column as decimal text, so that as a key it compares by value: `"5.00"` equals `"5"` and `5`.
 * DECIMAL columns need it only after a job's function has renamed or computed them.
 *
 * @example
 * quotes.join(limits, { on: [decimal("amount"), decimal("limit")] });
 */
export function decimal<Name extends string>(column: Name): (row: Record<Name, string | null>) => never {
  const selector = (row: Record<Name, string | null>): never => row[column] as never;
  decimalSelectors.add(selector);
  return selector;
}

const PROBE = "\u0000column:";

/**
 * The kind of a selector's value, or of each item if it gives a list. A function is pure, so it is
 * tried on a row whose values name their columns, to see whether it only picks some out.
 */
export function kindsOf(selector: Selector, shape: Shape | undefined): (ValueKind | undefined)[] {
  const kindOf = (name: unknown): ValueKind | undefined =>
    shape?.columns.find((column) => PROBE + column.name === name && !column.array)?.kind;

  if (typeof selector === "string") {
    return [kindOf(PROBE + selector)];
  }
  if (decimalSelectors.has(selector)) {
    return ["decimal"];
  }
  if (shape === undefined || shape.columns.length === 0) {
    return [];
  }

  try {
    const probe = Object.fromEntries(shape.columns.map(({ name }) => [name, PROBE + name]));
    return [selector(probe as never)].flat().map(kindOf);
  } catch {
    return [];
  }
}

// The aggregate functions. As in SQL they skip nulls, and all but `count` and `list` are null over nothing.

import type { Version, Weight } from "../../data/change.ts";
import { type Comparator, orderFunctionOf } from "../../data/comparison/orders.ts";
import type { OrderRule } from "../../data/comparison/rules.ts";
import { excerpt } from "../../data/json.ts";
import { isPlainObject } from "../../data/row.ts";
import { JobError } from "../../failures/errors.ts";
import { columnOf, readerOf, type Selector, type ValueReader } from "../column.ts";
import { LEFT, type RowContext } from "../context.ts";
import { type KeySelector, keyValueReader, partsOf } from "../keys.ts";
import { type Addend, ExactSum, isAddend, type SavedSum } from "./exact-sum.ts";

const UNTYPED = orderFunctionOf({ form: "untyped" }, {});
/** Tells apart the values that a type's order takes for equal, such as 'a' and 'A'. */
const BY_TEXT = orderFunctionOf({ form: "text" }, {});

/** The running result of one aggregate over one group. */
export interface Accumulator {
  /** Adds a value: what `lift` gave for the row `id`, or what another accumulator's `condense` gave. */
  add(value: unknown, id: Version): void;
  result(): unknown;
  /** A partial aggregate: one value that another accumulator can take in place of all that were added here. */
  condense?(): unknown;
}

/** An accumulator that can undo an addition, and whose state is small enough to store whole. */
export interface InvertibleAccumulator extends Accumulator {
  /** Adds (weight 1) or retracts (weight −1) what `lift` gave for a row. */
  update(value: unknown, weight: Weight): void;
  /** Its exact state as plain data, from which `start` resumes. */
  save(): unknown;
}

/**
 * An aggregate function that is prepared for one operator. `lift` extracts from a row the plain data that the state
 * keeps, and `start` makes an empty accumulator. `retraction` says how a table's large group gets the result after it
 * has lost a row.
 */
export type BoundFunction = { readonly lift: ValueReader } & (
  | { readonly retraction: "inverse"; start(saved?: unknown): InvertibleAccumulator }
  | { readonly retraction: "recomputation"; start(): Accumulator }
  | {
      /** The group keeps all values in `order`, and the result is at one `end`. */
      readonly retraction: "multiset";
      readonly order: Comparator;
      readonly end: "least" | "greatest";
      /** It is equal for functions that are known to rank the same values in the same order. */
      readonly ranking: string | undefined;
      start(): Accumulator;
    }
);

/** An aggregate function as the plan holds it. */
export interface AggregateFunction {
  readonly name: "count" | "sum" | "avg" | "min" | "max" | "list";
  /** The selector of the value that it aggregates, if it has one, followed by those of its `orderBy`. */
  readonly selectors: readonly Selector[];
  /** Prepares the function for one operator. `rules` has the order of each value that the function ranks. */
  bind(context: RowContext, rules: readonly OrderRule[]): BoundFunction;
}

/** Counts rows, or the rows where `selector` is not null. */
export function countFunction(selector: Selector | undefined): AggregateFunction {
  return {
    name: "count",
    selectors: selector === undefined ? [] : [selector],
    bind(context) {
      const read = selector === undefined ? () => true : readerOf(selector, context, LEFT);
      return {
        lift: (row) => Number(read(row) !== null),
        retraction: "inverse",
        start: (saved) => new Count(saved as number | undefined),
      };
    },
  };
}

class Count implements InvertibleAccumulator {
  #count: number;

  constructor(saved = 0) {
    this.#count = saved;
  }

  add(value: unknown): void {
    this.update(value, 1);
  }

  update(value: unknown, weight: Weight): void {
    this.#count += (value as number) * weight;
  }

  result(): number {
    return this.#count;
  }

  condense(): number {
    return this.#count;
  }

  save(): number {
    return this.#count;
  }
}

/** The exact sum, or the mean as a number. */
export function sumFunction(name: "sum" | "avg", selector: Selector): AggregateFunction {
  return {
    name,
    selectors: [selector],
    bind(context) {
      const read = readerOf(selector, context, LEFT);
      const lift: ValueReader = (row) => {
        const value = read(row);
        if (value !== null && !isAddend(value)) {
          const problem = `${name} needs numbers or decimal text, and got ${excerpt(value)} from ${excerpt(row)}`;
          throw new JobError("fatal", `${context.name}: ${problem}. Convert or filter it first.`);
        }
        return value;
      };
      return {
        lift,
        retraction: "inverse",
        start: (saved) => new Sum(name, saved as SavedTerms | undefined),
      };
    },
  };
}

type SavedTerms = readonly [count: number, sum: SavedSum];

class Sum implements InvertibleAccumulator {
  readonly #name: "sum" | "avg";
  readonly #sum: ExactSum;
  #count: number;

  constructor(name: "sum" | "avg", saved: SavedTerms | undefined) {
    this.#name = name;
    this.#count = saved?.[0] ?? 0;
    this.#sum = new ExactSum(saved?.[1]);
  }

  add(value: unknown): void {
    if (!Array.isArray(value)) {
      this.update(value, 1);
      return;
    }

    const [rows, ...terms] = value as [number, ...Addend[]];
    this.#count += rows;
    for (const term of terms) {
      this.#sum.add(term, 1);
    }
  }

  update(value: unknown, weight: Weight): void {
    if (value !== null) {
      this.#count += weight;
      this.#sum.add(value as Addend, weight);
    }
  }

  result(): Addend | null {
    if (this.#count === 0) {
      return null;
    }
    return this.#name === "sum" ? this.#sum.total() : Number(this.#sum.total()) / this.#count;
  }

  condense(): Addend[] {
    return [this.#count, ...this.#sum.terms()];
  }

  save(): SavedTerms {
    return [this.#count, this.#sum.save()];
  }
}

export function extremeFunction(name: "min" | "max", selector: Selector): AggregateFunction {
  return {
    name,
    selectors: [selector],
    bind(context, [rule]) {
      const order = rule === undefined ? UNTYPED : orderFunctionOf(rule, context.collations);
      const strict: Comparator = (a, b) => (a === b ? 0 : order(a, b) || BY_TEXT(a, b));
      const column = columnOf(selector);
      const ranking = column === undefined ? undefined : JSON.stringify([column, rule]);
      return boundExtreme(
        readerOf(selector, context, LEFT),
        strict,
        name === "min" ? "least" : "greatest",
        ranking,
      );
    },
  };
}

/**
 * Chooses which text a group shows as its key when several are equal under the collation, such as 'a' and 'A'. It
 * takes the least, so that the choice does not depend on the order in which rows came.
 */
export function representativeFunction(readKey: ValueReader): BoundFunction {
  const parts = (value: unknown): unknown => (isPlainObject(value) ? Object.values(value) : value);
  return boundExtreme(readKey, (a, b) => (a === b ? 0 : BY_TEXT(parts(a), parts(b))), "least", undefined);
}

function boundExtreme(
  lift: ValueReader,
  order: Comparator,
  end: "least" | "greatest",
  ranking: string | undefined,
): BoundFunction {
  const start = (): Accumulator => startExtreme(order, end === "least" ? -1 : 1);
  return { lift, retraction: "multiset", order, end, ranking, start };
}

/** `direction` is the sign that `order` gives for a value that is further out than another. */
function startExtreme(order: Comparator, direction: number): Accumulator {
  let extreme: unknown = null;
  const result = (): unknown => extreme;

  return {
    add(value): void {
      if (value != null && (extreme === null || order(value, extreme) * direction >= 0)) {
        extreme = value;
      }
    },
    result,
    condense: result,
  };
}

/** Every value, nulls included, in the order of `orderBy`. */
export function listFunction(
  selector: Selector,
  orderBy: KeySelector,
  descending: boolean,
): AggregateFunction {
  return {
    name: "list",
    selectors: [selector, ...partsOf(orderBy)],
    bind(context, rules) {
      const read = readerOf(selector, context, LEFT);
      const readRank = keyValueReader(orderBy, context, LEFT);
      const ascending = orderOfParts(rules.map((rule) => orderFunctionOf(rule, context.collations)));
      const order: Comparator = descending ? (a, b) => ascending(b, a) : ascending;
      return {
        lift: (row) => [readRank(row), read(row)],
        retraction: "recomputation",
        start: () => startList(order),
      };
    },
  };
}

function orderOfParts(orders: readonly Comparator[]): Comparator {
  if (orders.length <= 1) {
    return orders[0] ?? UNTYPED;
  }
  return (a, b) =>
    orders.reduce((sign, order, part) => sign || order((a as unknown[])[part], (b as unknown[])[part]), 0);
}

/** Values of equal rank are in the order of their rows' ids, so the list does not depend on the order of adding. */
function startList(order: Comparator): Accumulator {
  const items: { readonly rank: unknown; readonly value: unknown; readonly id: Version }[] = [];
  return {
    add(lifted, id): void {
      const [rank, value] = lifted as [unknown, unknown];
      items.push({ rank, value, id });
    },
    result: () =>
      items.sort((a, b) => order(a.rank, b.rank) || compareIds(a.id, b.id)).map(({ value }) => value),
  };
}

/** A total order on versions: numbers by value, then text by length and content. */
export function compareIds(a: Version, b: Version): number {
  if (typeof a === "number") {
    return typeof b === "number" ? a - b : -1;
  }
  return typeof b === "number" ? 1 : a.length - b.length || Number(a > b) - Number(a < b);
}

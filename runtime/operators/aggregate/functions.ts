// The aggregate functions. As in SQL they skip nulls, and all but `count` and `list` are null over nothing.

import type { Version, Weight } from "../../data/change.ts";
import { excerpt } from "../../data/json.ts";
import { type Order, orderOf } from "../../data/order.ts";
import type { ValueKind } from "../../data/schema.ts";
import { SortedMap } from "../../data/sorted-map.ts";
import { JobError } from "../../errors.ts";
import { kindsOf, type Reader, readerOf, type Selector } from "../column.ts";
import { type KeySelector, keyKinds, keyValueReader, partsOf } from "../keys.ts";
import { LEFT, type RowContext, type Site } from "../operator.ts";
import { ExactSum, isTerm, type Term } from "./exact-sum.ts";

/** The running result of one aggregate over one group. */
export interface Accumulator {
  /** Adds or takes out what `lift` gave for the row `id`, or what another accumulator's `condense` gave. */
  update(value: unknown, weight: Weight, id: Version): void;
  result(): unknown;
  /** One value that stands for all that were added. */
  condense?(): unknown;
}

/** An aggregate function as the plan holds it. */
export interface AggregateFunction {
  readonly name: string;
  readonly selectors: readonly Selector[];
  /** The kind of its result, where it is known. */
  kind(site: Site): ValueKind | undefined;
  /** `lift` gives the plain data that is kept of each row. */
  bind(context: RowContext): { readonly lift: Reader; start(): Accumulator };
}

/** Counts rows, or the rows where `selector` is not null. */
export function countFunction(selector: Selector | undefined): AggregateFunction {
  return {
    name: "count",
    selectors: selector === undefined ? [] : [selector],
    kind: () => "number",
    bind(context) {
      const read = selector === undefined ? () => true : readerOf(selector, context, LEFT);
      return { lift: (row) => Number(read(row) !== null), start: startCount };
    },
  };
}

function startCount(): Accumulator {
  let count = 0;
  return {
    update(value, weight): void {
      count += (value as number) * weight;
    },
    result: () => count,
    condense: () => count,
  };
}

/** The exact sum, or the mean as a number. */
export function sumFunction(name: "sum" | "avg", selector: Selector): AggregateFunction {
  return {
    name,
    selectors: [selector],
    kind(site) {
      const [kind] = kindsOf(selector, site.inputs[LEFT]);
      return name === "avg" ? "number" : kind === "text" ? "decimal" : kind;
    },
    bind(context) {
      const read = readerOf(selector, context, LEFT);
      const lift: Reader = (row) => {
        const value = read(row);
        if (value !== null && !isTerm(value)) {
          const problem = `${name} needs numbers or decimal text, and got ${excerpt(value)} from ${excerpt(row)}`;
          throw new JobError("fatal", `${context.name}: ${problem}. Convert or filter it first.`);
        }
        return value;
      };
      return { lift, start: () => startSum(name) };
    },
  };
}

function startSum(name: "sum" | "avg"): Accumulator {
  const sum = new ExactSum();
  let count = 0;

  return {
    update(value, weight): void {
      if (Array.isArray(value)) {
        const [rows, ...terms] = value as [number, ...Term[]];
        count += rows;
        for (const term of terms) {
          sum.add(term, weight);
        }
      } else if (value !== null) {
        count += weight;
        sum.add(value as Term, weight);
      }
    },
    result: () => (count === 0 ? null : name === "sum" ? sum.total() : Number(sum.total()) / count),
    condense: () => [count, ...sum.terms()],
  };
}

/** The least or the greatest value. */
export function extremeFunction(name: "min" | "max", selector: Selector): AggregateFunction {
  const kind = (site: Site): ValueKind | undefined => kindsOf(selector, site.inputs[LEFT])[0];
  return {
    name,
    selectors: [selector],
    kind,
    bind(context) {
      const order = orderOf(kind(context));
      return { lift: readerOf(selector, context, LEFT), start: () => startExtreme(name, order) };
    },
  };
}

/** All values are kept in order, so that taking out the extreme one costs no scan. */
function startExtreme(name: "min" | "max", order: Order): Accumulator {
  const counts = new SortedMap<unknown, number>(undefined, order);
  const result = (): unknown => (name === "min" ? counts.minKey() : counts.maxKey()) ?? null;

  return {
    update(value, weight): void {
      const count = value === null ? 0 : (counts.get(value) ?? 0) + weight;
      if (count > 0) {
        counts.set(value, count);
      } else {
        counts.delete(value);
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
    kind: () => undefined,
    bind(context) {
      const read = readerOf(selector, context, LEFT);
      const readRank = keyValueReader(orderBy, context, LEFT);
      const ascending = orderOfParts(keyKinds(orderBy, context, LEFT));
      const order: Order = descending ? (a, b) => ascending(b, a) : ascending;
      return { lift: (row) => [readRank(row), read(row)], start: () => startList(order) };
    },
  };
}

function orderOfParts(kinds: readonly (ValueKind | undefined)[]): Order {
  if (kinds.length <= 1) {
    return orderOf(kinds[0]);
  }
  const orders = kinds.map(orderOf);
  return (a, b) =>
    orders.reduce((sign, order, part) => sign || order((a as unknown[])[part], (b as unknown[])[part]), 0);
}

function startList(order: Order): Accumulator {
  const items = new Map<Version, readonly [rank: unknown, value: unknown]>();
  return {
    update(value, weight, id): void {
      if (weight > 0) {
        items.set(id, value as [unknown, unknown]);
      } else {
        items.delete(id);
      }
    },
    result: () => [...items.values()].sort((a, b) => order(a[0], b[0])).map(([, value]) => value),
  };
}

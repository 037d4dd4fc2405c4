// What both kinds of `groupBy` share: the key, and a set of aggregates over each group.

import type { Version, Weight } from "../../data/change.ts";
import { isPlainObject } from "../../data/row.ts";
import type { Column, Row, Shape } from "../../data/schema.ts";
import { JobError } from "../../errors.ts";
import {
  checkKey,
  describeKey,
  groupKeyOf,
  type KeySelector,
  keyKinds,
  keyValueReader,
  partsOf,
} from "../keys.ts";
import { LEFT, type OperatorDefinition, type RowContext, type Site } from "../operator.ts";
import type { Accumulator, AggregateFunction } from "./functions.ts";

/** What defines a grouping. */
export interface Grouping {
  /** Column names, or a function. The function's value is the column `key`, or if an object, its columns. */
  readonly key: KeySelector;
  readonly aggregates: Readonly<Record<string, AggregateFunction>>;
}

/** What is kept of a row: the key's value, then one value for each aggregate. */
export type Member = readonly unknown[];

/** The parts of a definition that follow from its grouping. `added` are the operator's own columns. */
export function groupingDefinition(
  grouping: Grouping,
  added: readonly Column[],
  settings: object,
): Pick<OperatorDefinition, "label" | "settings" | "shape" | "route"> {
  const { key, aggregates } = grouping;
  const functions = Object.entries(aggregates).map(([name, one]) => [
    name,
    one.name,
    describeKey(one.selectors),
  ]);

  return {
    label: "groupBy",
    settings: { key: describeKey(key), functions, ...settings },
    shape: (site) => groupedShape(grouping, added, site),
    route(_side, context) {
      const read = keyValueReader(key, context, LEFT);
      const kinds = keyKinds(key, context, LEFT);
      return { to: "key", keyOf: (row) => groupKeyOf(spread(key, read(row)), kinds, context.name) };
    },
  };
}

function spread(key: KeySelector, value: unknown): unknown {
  return typeof key === "function" && isPlainObject(value) ? Object.values(value) : value;
}

function groupedShape({ key, aggregates }: Grouping, added: readonly Column[], site: Site): Shape {
  checkKey([...partsOf(key), ...Object.values(aggregates).flatMap((one) => one.selectors)], site, LEFT);

  const kinds = keyKinds(key, site, LEFT);
  const columns = [
    ...keyColumns(key).map((name, part) => ({ name, kind: kinds[part] })),
    ...Object.entries(aggregates).map(([name, one]) => ({ name, kind: one.kind(site) })),
    ...added,
  ];

  const clash = columns.find(
    ({ name }, index) => columns.findIndex((other) => other.name === name) !== index,
  );
  if (clash !== undefined) {
    throw new JobError(
      "settings",
      `${site.name}: the result has two columns "${clash.name}". Rename the aggregate.`,
    );
  }

  const known = columns.filter((column): column is Column => column.kind !== undefined);
  const exact =
    known.length === columns.length && typeof key !== "function" && site.inputs[LEFT]?.exact === true;
  return { columns: known, exact };
}

function keyColumns(key: KeySelector): string[] {
  return partsOf(key).map((part) => (typeof part === "string" ? part : "key"));
}

/** A grouping, bound to its place in a plan. */
export class Aggregator {
  readonly #key: KeySelector;
  readonly #readKey: (row: unknown) => unknown;
  readonly #names: readonly string[];
  readonly #functions: readonly ReturnType<AggregateFunction["bind"]>[];

  constructor({ key, aggregates }: Grouping, context: RowContext) {
    this.#key = key;
    this.#readKey = keyValueReader(key, context, LEFT);
    this.#names = Object.keys(aggregates);
    this.#functions = Object.values(aggregates).map((one) => one.bind(context));
  }

  lift(row: unknown): Member {
    const member = [this.#readKey(row)];
    for (const { lift } of this.#functions) {
      member.push(lift(row));
    }
    return member;
  }

  /** Accumulators that hold `members`. */
  accumulate(members: Iterable<readonly [Version, unknown]>): Accumulator[] {
    const accumulators = this.#functions.map((one) => one.start());
    for (const [id, member] of members) {
      this.update(accumulators, member as Member, 1, id);
    }
    return accumulators;
  }

  update(accumulators: readonly Accumulator[], member: Member, weight: Weight, id: Version): void {
    for (let index = 0; index < accumulators.length; index++) {
      accumulators[index]?.update(member[index + 1], weight, id);
    }
  }

  /** A group's row. Any of its members gives the key's columns. */
  result(member: Member, accumulators: readonly Accumulator[]): Row {
    const results = accumulators.map((accumulator, index) => [this.#names[index], accumulator.result()]);
    return Object.fromEntries([...this.#keyEntries(member[0]), ...results]);
  }

  #keyEntries(value: unknown): [string, unknown][] {
    if (typeof this.#key === "function" && isPlainObject(value)) {
      return Object.entries(value);
    }
    const names = keyColumns(this.#key);
    return names.map((name, part) => [name, names.length === 1 ? value : (value as unknown[])[part]]);
  }
}

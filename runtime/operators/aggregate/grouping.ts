// What both kinds of `groupBy` share: the key, and a set of aggregates over each group.

import type { Version } from "../../data/change.ts";
import type { Key } from "../../data/key.ts";
import { isPlainObject } from "../../data/row.ts";
import type { Row } from "../../data/schema.ts";
import { columnOf } from "../column.ts";
import { LEFT, type RowContext } from "../context.ts";
import { describeKey, groupKeyConverter, type KeySelector, keyValueReader, partsOf } from "../keys.ts";
import type { Grouping } from "../logic.ts";
import type { OperatorDefinition } from "../operator.ts";
import { type Accumulator, type BoundFunction, representativeFunction } from "./functions.ts";

/** What the state keeps of one row of a group: the key's value, then one value for each aggregate. */
export type GroupEntry = readonly unknown[];

/** The parts of a definition that follow from its grouping. Only a windowed one has `settings` of its own. */
export function groupingDefinition(
  grouping: Grouping,
  settings?: object,
): Pick<OperatorDefinition, "label" | "settings" | "logic" | "route"> {
  const { key, aggregates } = grouping;
  const entries = Object.entries(aggregates);
  const functions = entries.map(([name, one]) => [name, one.name, describeKey(one.selectors)]);

  return {
    label: "groupBy",
    settings: { key: describeKey(key), functions, ...settings },
    logic: { is: "groupBy", grouping: { key, aggregates }, isWindowed: settings !== undefined },
    route(_side, context) {
      const read = keyValueReader(key, context, LEFT);
      const convert = keyConverter(key, context);
      return { to: "key", keyOf: (row) => convert(read(row)) };
    },
  };
}

/** The names of a key's columns in a group's row, unless it is a function that gives an object. */
export function keyColumns(key: KeySelector): string[] {
  return partsOf(key).map((part) => columnOf(part) ?? "key");
}

function keyConverter(key: KeySelector, context: RowContext): (value: unknown) => Key {
  const convert = groupKeyConverter(context);
  return typeof key === "function"
    ? (value) => convert(isPlainObject(value) ? Object.values(value) : value)
    : convert;
}

/** Computes the keys and the aggregates of one `groupBy` operator. */
export class Aggregator {
  /**
   * The function over each field of a member. The key's field has one only if equal keys may differ as text, as 'a' and
   * 'A' do. It then picks the one to show.
   */
  readonly functions: readonly (BoundFunction | undefined)[];
  readonly #key: KeySelector;
  readonly #keyColumns: readonly string[];
  readonly #readKey: (row: unknown) => unknown;
  readonly #convertKey: (value: unknown) => Key;
  readonly #names: readonly string[];

  constructor({ key, aggregates }: Grouping, context: RowContext) {
    const { keys, orders } = context.rules;
    this.#key = key;
    this.#keyColumns = keyColumns(key);
    this.#readKey = keyValueReader(key, context, LEFT);
    this.#convertKey = keyConverter(key, context);
    this.#names = Object.keys(aggregates);
    this.functions = [
      keys.flat().some(({ form }) => form !== "value") ? representativeFunction(this.#readKey) : undefined,
      ...Object.values(aggregates).map((one, index) => one.bind(context, orders?.[index] ?? [])),
    ];
  }

  lift(row: unknown): GroupEntry {
    return this.functions.map((one) => (one?.lift ?? this.#readKey)(row));
  }

  /** The key of a member's group. */
  keyOf(member: GroupEntry): Key {
    return this.#convertKey(member[0]);
  }

  /** An empty accumulator for each field of a member. */
  start(): Accumulator[] {
    return this.functions.map((one) => one?.start() ?? startFirst());
  }

  add(accumulators: readonly Accumulator[], member: GroupEntry, id: Version): void {
    for (let field = 0; field < accumulators.length; field++) {
      accumulators[field]?.add(member[field], id);
    }
  }

  /** Accumulators that hold `members`. */
  accumulate(members: readonly unknown[]): Accumulator[] {
    const accumulators = this.start();
    for (let index = 0; index < members.length; index++) {
      this.add(accumulators, members[index] as GroupEntry, index);
    }
    return accumulators;
  }

  /** Combines a group's members into one partial aggregate. Every aggregate must be able to `condense`. */
  condense(members: readonly unknown[]): GroupEntry {
    return this.accumulate(members).map((accumulator) => accumulator.condense?.());
  }

  /** The result row of a group whose members are in `accumulators`. */
  result(accumulators: readonly Accumulator[]): Row {
    return this.rowOf(accumulators.map((accumulator) => accumulator.result()));
  }

  /** A group's result row, from the key's value and then each aggregate's result. */
  rowOf(results: GroupEntry): Row {
    const entries = this.#keyEntries(results[0]);
    for (let index = 0; index < this.#names.length; index++) {
      entries.push([this.#names[index] as string, results[index + 1]]);
    }
    return Object.fromEntries(entries);
  }

  #keyEntries(value: unknown): [string, unknown][] {
    if (typeof this.#key === "function" && isPlainObject(value)) {
      return Object.entries(value);
    }
    const names = this.#keyColumns;
    return names.map((name, part) => [name, names.length === 1 ? value : (value as unknown[])[part]]);
  }
}

/** Keeps the first value. It is for a key that is the same in all members. */
function startFirst(): Accumulator {
  let first: unknown;
  const result = (): unknown => first;
  return {
    add(value): void {
      first ??= value;
    },
    result,
    condense: result,
  };
}

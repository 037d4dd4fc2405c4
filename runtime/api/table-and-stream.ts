// The two classes with which a job is written. Each can be turned into the other, so they share a file.
// Their methods check options and add nodes to the plan. The computing is done in `operators/`.

import { parseOptions } from "../contracts/options.ts";
import type { Envelope, EventView, FlatEvent } from "../data/event.ts";
import type { Settled } from "../data/settled.ts";
import type { Duration } from "../data/time.ts";
import { JobError } from "../failures/errors.ts";
import { asOfJoin } from "../operators/as-of-join.ts";
import { coGroup } from "../operators/co-group.ts";
import type { Selector } from "../operators/column.ts";
import { eventTimeStep } from "../operators/event-time.ts";
import { intervalJoin } from "../operators/interval-join.ts";
import type { PairType, TableJoinType } from "../operators/logic.ts";
import { lookup } from "../operators/lookup.ts";
import type { OperatorDefinition } from "../operators/operator.ts";
import { filterStep, flatMapStep, mapStep } from "../operators/steps.ts";
import { tableEvents } from "../operators/table-events.ts";
import { tableGroupBy } from "../operators/table-group-by.ts";
import { tableJoin } from "../operators/table-join.ts";
import { toTable } from "../operators/to-table.ts";
import type { Windows } from "../operators/window/window.ts";
import { windowGroupBy } from "../operators/window-group-by.ts";
import { windowJoin } from "../operators/window-join.ts";
import type { DataNode, OperatorNode } from "../plan/node.ts";
import type { Aggregated, Aggregates } from "./aggregates.ts";
import { functionNode, historyOf, nodeOf, operatorNode, stepNode, unionNode } from "./nodes.ts";
import { OPTIONS, parseGrouping } from "./options.ts";
import { type Destination, Output } from "./output.ts";
import type { JoinOptions, KeyColumns, KeyOf, Merged, Named, On, Picked, ValueOf } from "./types.ts";

/** What a table and a stream have in common. */
class Rows<T> {
  /** Its place in the plan. */
  readonly node: DataNode;

  constructor(node: DataNode) {
    this.node = node;
  }

  /** Keeps a sink equal to this table, or sends it every event of this stream. */
  to(sink: Destination<T>): Output {
    return new Output(this.node, sink);
  }
}

/**
 * Rows that are inserted, updated and deleted. All that is computed from a table stays equal to the same
 * SQL over its current rows.
 */
export class Table<T> extends Rows<T> {
  /** Transforms each row. */
  map<Result>(transform: (row: T) => Result, options?: Named): Table<Settled<Result>> {
    return new Table(functionNode(mapStep, this.node, transform, options));
  }

  /** The rows that pass a test. It runs when a row changes, so it cannot depend on the clock. */
  filter<Kept extends T>(test: (row: T) => row is Kept, options?: Named): Table<Kept>;
  filter(test: (row: T) => unknown, options?: Named): Table<T>;
  filter(test: (row: T) => unknown, options?: Named): Table<T> {
    return new Table(functionNode(filterStep, this.node, test, options));
  }

  /** Any number of rows for each row. */
  flatMap<Result>(expand: (row: T) => Iterable<Result>, options?: Named): Table<Settled<Result>> {
    return new Table(functionNode(flatMapStep, this.node, expand, options));
  }

  /** The rows of all these tables, like SQL's UNION ALL. */
  union(...others: Table<T>[]): Table<T> {
    return new Table(unionNode(this.node, others));
  }

  /**
   * The SQL join with another table, kept current under every change to either.
   *
   * @example
   * orders.join(products, {
   *   type: "left",
   *   on: ["product_id", "id"],
   *   select: (order, product) => ({ ...order, product_name: product?.name ?? null }),
   * });
   */
  join<
    R,
    const LeftKey extends KeyOf<T>,
    const RightKey extends KeyOf<R>,
    Type extends TableJoinType = "inner",
    Result = Merged<T, R, Type>,
  >(
    other: Table<R>,
    options: JoinOptions<T, LeftKey, R, RightKey, Type, Result> & {
      /** The rest of SQL's ON: rows with equal keys match only if it is true. */
      readonly where?: (left: T, right: NoInfer<R>) => unknown;
    },
  ): Table<Settled<Result>> {
    const right = nodeOf(other, "table", "join");
    const { name, ...parsed } = parseOptions("join", OPTIONS.join, options);
    return new Table(operatorNode("table", tableJoin(parsed), name, this.node, right));
  }

  /**
   * SQL's GROUP BY: one row for each key, with the key's columns and the aggregates.
   *
   * @example
   * orders.groupBy("product_id", { orders: count(), revenue: sum("order_price") });
   */
  groupBy<const Key extends KeyOf<T>, A extends Aggregates<T>>(
    key: Key,
    aggregates: A & Aggregates<T>,
    options?: Named,
  ): Table<KeyColumns<T, Key> & Aggregated<A>> {
    const definition = tableGroupBy(parseGrouping(key, aggregates));
    const { name } = parseOptions("groupBy", OPTIONS.named, options);
    return new Table(operatorNode("table", definition, name, this.node));
  }

  /** Each change as a flat event: the row's columns plus `op` and `ts_ms`, which is its event time. */
  changes(): Stream<FlatEvent<T>> {
    return this.#events("changes");
  }

  /** Each change in Debezium's envelope, with the row before and after. `ts_ms` is its event time. */
  envelopes(): Stream<Envelope<T>> {
    return this.#events("envelopes");
  }

  #events<Event>(view: EventView): Stream<Event> {
    const { node } = this;
    if (node.role === "source") {
      return new Stream({ ...node, kind: "stream", view });
    }
    return new Stream(operatorNode("stream", tableEvents(view), undefined, node));
  }
}

/** How far behind the watermark a row is still accepted. Later rows are counted, kept, and sent to `late()`. */
interface Lateness extends Named {
  readonly allowedLateness?: Duration;
}

interface Windowed extends Lateness {
  /** Made by `tumbling`, `sliding` or `session`. */
  readonly window: Windows;
}

interface IntervalBounds extends Lateness {
  /** Events pair when left.time + lower ≤ right.time ≤ left.time + upper. */
  readonly between: readonly [lower: Duration, upper: Duration];
  readonly lowerExclusive?: boolean;
  readonly upperExclusive?: boolean;
}

/** Events that happened once. Joins of streams give the results of Flink's DataStream API. */
export class Stream<T> extends Rows<T> {
  /** Transforms each event. Call `reject` in the function to set an unreadable one aside. */
  map<Result>(transform: (event: T) => Result, options?: Named): Stream<Settled<Result>> {
    return new Stream(functionNode(mapStep, this.node, transform, options));
  }

  /** The events that pass a test. */
  filter<Kept extends T>(test: (event: T) => event is Kept, options?: Named): Stream<Kept>;
  filter(test: (event: T) => unknown, options?: Named): Stream<T>;
  filter(test: (event: T) => unknown, options?: Named): Stream<T> {
    return new Stream(functionNode(filterStep, this.node, test, options));
  }

  /** Any number of events for each event. */
  flatMap<Result>(expand: (event: T) => Iterable<Result>, options?: Named): Stream<Settled<Result>> {
    return new Stream(functionNode(flatMapStep, this.node, expand, options));
  }

  /** The events of all these streams. The watermark is the least of theirs. */
  union(...others: Stream<T>[]): Stream<T> {
    return new Stream(unionNode(this.node, others));
  }

  /**
   * Sets event time from epoch milliseconds, a `Date` or ISO text, which is UTC where it names no zone.
   * `outOfOrder` is how far an event may trail the greatest time seen. With `idleAfter`, a stream that has
   * been silent for that long stops holding back the watermark. An event more than `maxAhead` past the real
   * clock, a day by default, is kept and counted, and does not move the watermark.
   */
  withEventTime(
    time: ValueOf<T>,
    options?: { readonly outOfOrder?: Duration; readonly idleAfter?: Duration; readonly maxAhead?: Duration },
  ): Stream<T> {
    const parsed = parseOptions("withEventTime", OPTIONS.withEventTime, options);
    return new Stream(stepNode(eventTimeStep(time as Selector, parsed), this.node));
  }

  /**
   * One result for each pair of events that share a key and a window.
   *
   * @example
   * orders.windowJoin(payments, { on: ["id", "orderId"], window: tumbling("2m"), select: (o, p) => [o, p] });
   */
  windowJoin<
    R,
    const LeftKey extends KeyOf<T>,
    const RightKey extends KeyOf<R>,
    Type extends PairType = "inner",
    Result = Merged<T, R, Type>,
  >(
    other: Stream<R>,
    options: JoinOptions<T, LeftKey, R, RightKey, Type, Result> & Windowed,
  ): TimedStream<Settled<Result>, T | R> {
    const parsed = parseOptions("windowJoin", OPTIONS.windowJoin, options);
    return this.#timed(windowJoin(parsed), parsed.name, nodeOf(other, "stream", "windowJoin"));
  }

  /** Calls `apply` with all events of one key and window. It returns the results. */
  coGroup<R, const LeftKey extends KeyOf<T>, const RightKey extends KeyOf<R>, Result>(
    other: Stream<R>,
    options: Windowed & {
      readonly on: On<T, LeftKey, R, RightKey>;
      readonly apply: (
        lefts: T[],
        rights: R[],
        window: { key: Picked<T, LeftKey> | Picked<R, RightKey>; start: number; end: number },
      ) => Iterable<Result>;
    },
  ): TimedStream<Settled<Result>, T | R> {
    const parsed = parseOptions("coGroup", OPTIONS.coGroup, options);
    return this.#timed(coGroup(parsed), parsed.name, nodeOf(other, "stream", "coGroup"));
  }

  /**
   * One result for each pair of events that share a key and are close in time.
   *
   * @example
   * orders.intervalJoin(payments, { on: ["id", "orderId"], between: [0, "15m"], type: "left" });
   */
  intervalJoin<
    R,
    const LeftKey extends KeyOf<T>,
    const RightKey extends KeyOf<R>,
    Type extends PairType = "inner",
    Result = Merged<T, R, Type>,
  >(
    other: Stream<R>,
    options: JoinOptions<T, LeftKey, R, RightKey, Type, Result> & IntervalBounds,
  ): TimedStream<Settled<Result>, T | R> {
    const parsed = parseOptions("intervalJoin", OPTIONS.intervalJoin, options);
    const { between, lowerExclusive, upperExclusive } = parsed;
    if (between[0] > between[1]) {
      throw new JobError("settings", `intervalJoin: between is [${between}]. Give the lower bound first.`);
    }

    const bounds = { lower: between[0] + Number(lowerExclusive), upper: between[1] - Number(upperExclusive) };
    const right = nodeOf(other, "stream", "intervalJoin");
    return this.#timed(intervalJoin({ ...parsed, ...bounds }), parsed.name, right);
  }

  /**
   * Each event with the table's row as it is now, or null. It waits for the table's snapshot. Every partition
   * holds the whole table, unless `broadcast` is false.
   */
  lookup<R, const LeftKey extends KeyOf<T>, const RightKey extends KeyOf<R>, Result = Merged<T, R, "left">>(
    table: Table<R>,
    options: Omit<JoinOptions<T, LeftKey, R, RightKey, "left", Result>, "type"> & {
      readonly broadcast?: boolean;
    },
  ): Stream<Settled<Result>> {
    const { broadcast, ...parsed } = parseOptions("lookup", OPTIONS.lookup, options);
    const definition = lookup({ ...parsed, type: "left" }, broadcast);
    const node = operatorNode("stream", definition, parsed.name, this.node, nodeOf(table, "table", "lookup"));
    return new Stream({ ...node, timed: this.node.timed });
  }

  /** Each event with the table's row as it was at the event's time. */
  asOfJoin<
    R,
    const LeftKey extends KeyOf<T>,
    const RightKey extends KeyOf<R>,
    Type extends "inner" | "left" = "inner",
    Result = Merged<T, R, Type>,
  >(
    table: Table<R>,
    options: JoinOptions<T, LeftKey, R, RightKey, Type, Result> & Lateness,
  ): TimedStream<Settled<Result>, T> {
    const parsed = parseOptions("asOfJoin", OPTIONS.asOfJoin, options);
    return this.#timed(asOfJoin(parsed), parsed.name, historyOf(nodeOf(table, "table", "asOfJoin")));
  }

  /** One result for each key and window: the key's columns, the aggregates, `window_start` and `window_end`. */
  groupBy<const Key extends KeyOf<T>, A extends Aggregates<T>>(
    key: Key,
    aggregates: A & Aggregates<T>,
    options: Windowed,
  ): TimedStream<KeyColumns<T, Key> & Aggregated<A> & { window_start: number; window_end: number }, T> {
    const { name, ...windowing } = parseOptions("groupBy", OPTIONS.windowGroupBy, options);
    return this.#timed(windowGroupBy({ ...parseGrouping(key, aggregates), ...windowing }), name);
  }

  /**
   * A table of the latest event for each `key`, or of every event. Rows older than `retain` are deleted.
   * Both go by event time if the stream has one, and otherwise by processing time.
   */
  toTable(options?: Named & { readonly key?: KeyOf<T>; readonly retain?: Duration }): Table<T> {
    const { timed } = this.node;
    const { key, retain, name } = parseOptions("toTable", OPTIONS.toTable, options);
    const definition = toTable({ key, retain, clock: timed ? "event" : "processing" });
    return new Table({ ...operatorNode("table", definition, name, this.node), timed });
  }

  /** Flink's name for a window join. It exists only to say what to call instead. */
  join(_useWindowJoinOrIntervalJoin: never): never {
    const ways =
      "windowJoin or intervalJoin for two streams, lookup or asOfJoin for a table, or toTable().join()";
    throw new JobError(
      "settings",
      `A stream has no plain join, since it would have to be kept for ever. Use ${ways}.`,
    );
  }

  #timed<Result, Late>(
    definition: OperatorDefinition,
    name: string | undefined,
    ...others: DataNode[]
  ): TimedStream<Result, Late> {
    return new TimedStream(operatorNode("stream", definition, name, this.node, ...others));
  }
}

/** The results of an operator that waits for the watermark. */
export class TimedStream<T, Late> extends Stream<T> {
  /** The rows that came too late to be part of these results. */
  late(): Stream<Late> {
    return new Stream({ role: "late", kind: "stream", timed: true, inputs: [this.node as OperatorNode] });
  }
}

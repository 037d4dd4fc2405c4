// Keeps SQL's GROUP BY over a table current. A group's row is revised once for each epoch that changed it,
// and vanishes with its last member. With no key columns there is always exactly one row, as in SQL.
//
// The members are the state. Accumulators are derived from them, and kept only for large groups.

import type { Batch } from "../data/batch.ts";
import type { Coroutine, Version } from "../data/change.ts";
import { compositeKey, type Key } from "../data/key.ts";
import { copyRow, sameValue } from "../data/row.ts";
import type { Row } from "../data/schema.ts";
import { nextRevision } from "../data/version.ts";
import type { MapState } from "../state/map-state.ts";
import { ValueState } from "../state/value-state.ts";
import type { Accumulator } from "./aggregate/functions.ts";
import { Aggregator, type GroupEntry, groupingDefinition } from "./aggregate/grouping.ts";
import type { Side } from "./context.ts";
import { strayRetraction } from "./guard.ts";
import { partsOf } from "./keys.ts";
import type { Grouping } from "./logic.ts";
import type { EpochProgress, Operator, OperatorContext, OperatorDefinition } from "./operator.ts";
import { type PreviousState, rekey } from "./previous-state.ts";

/** Accumulators are kept only for groups of this size and more. A smaller group is cheaper to compute again. */
const LARGE_GROUP = 16;
const WHOLE_TABLE = compositeKey([]);

type GroupResult = readonly [version: Version, row: Row];

/** The operator behind `table.groupBy`. */
export function tableGroupBy(grouping: Grouping): OperatorDefinition {
  return {
    ...groupingDefinition(grouping),
    isRecomputable: true,
    create: (context) => new TableGroupBy(context, grouping),
  };
}

class TableGroupBy implements Operator {
  readonly #context: OperatorContext;
  readonly #aggregator: Aggregator;
  readonly #isGlobal: boolean;
  readonly #members: MapState<GroupEntry>;
  readonly #results: ValueState<GroupResult>;
  /** During a recomputation: the version of each group's previous result, which the new one is an update of. */
  readonly #earlierVersions: ValueState<Version>;
  readonly #accumulators = new Map<Key, Accumulator[]>();
  readonly #changed: ValueState<true>;

  constructor(context: OperatorContext, grouping: Grouping) {
    this.#context = context;
    this.#aggregator = new Aggregator(grouping, context);
    this.#isGlobal = partsOf(grouping.key).length === 0;
    this.#members = context.store.maps("members");
    this.#results = context.store.values("results");
    this.#earlierVersions = new ValueState(context.store.storage);
    this.#changed = new ValueState(context.store.storage);
  }

  receive(_side: Side, batch: Batch): Coroutine {
    while (batch.next()) {
      const { key, version, weight } = batch;
      if (weight > 0) {
        this.#members.set(key, version, this.#aggregator.lift(batch.row()));
      }

      // The accumulator gets the member as it was stored, because a later retraction will hand it that same value.
      const accumulators = this.#accumulators.get(key);
      const member = accumulators && this.#members.get(key, version);
      if (weight < 0 && !this.#members.delete(key, version)) {
        throw strayRetraction(this.#context.name, batch.row());
      }
      if (accumulators !== undefined) {
        this.#aggregator.update(accumulators, member as GroupEntry, weight, version);
      }
      this.#changed.set(key, true);
    }
    return [];
  }

  *close({ phase, time }: EpochProgress): Coroutine {
    if (phase === "first" && this.#isGlobal && this.#context.owns(WHOLE_TABLE)) {
      this.#changed.set(WHOLE_TABLE, true);
    }

    for (const [key] of this.#changed.entries()) {
      this.#revise(key, this.#compute(key), time);
      if (this.#context.scheduler.shouldYield()) {
        yield;
      }
    }
    this.#changed.release();
    this.#earlierVersions.release();
  }

  *migrate({ store, isRecomputed, retain }: PreviousState): Coroutine {
    const context = this.#context;
    const members = store.maps<GroupEntry>("members");

    if (!isRecomputed) {
      const set = (key: Key, version: Version, member: GroupEntry): void => {
        this.#members.set(key, version, member);
        this.#changed.set(key, true);
      };
      yield* rekey(context, members, { set }, (member) => this.#aggregator.keyOf(member));
    }

    for (const [earlier, result] of store.values<GroupResult>("results").entries()) {
      const member = members.of(earlier).next().value?.value;
      const key = member === undefined ? earlier : this.#aggregator.keyOf(member);
      if (context.owns(key)) {
        retain(() => copyRow(result[1]), result[0], earlier, key);
        this.#migrateResult(key, result, isRecomputed);
      }
      if (context.scheduler.shouldYield()) {
        yield;
      }
    }
  }

  /** Where groups have merged, one of their rows is revised, and the others are retracted. */
  #migrateResult(key: Key, [version, row]: GroupResult, isRecomputed: boolean): void {
    this.#changed.set(key, true);
    if (isRecomputed) {
      this.#earlierVersions.set(key, version);
    } else if (this.#results.get(key) === undefined) {
      this.#results.set(key, [version, row]);
    } else {
      this.#context.emit(row, this.#context.previous.time, version, -1, key);
    }
  }

  #compute(key: Key): Row | undefined {
    const members = this.#members.of(key).map(({ id, value }) => [id, value] as const);
    const accumulators = this.#accumulators.get(key) ?? this.#aggregator.accumulate(members);
    if (this.#members.count(key, LARGE_GROUP) === LARGE_GROUP) {
      this.#accumulators.set(key, accumulators);
    } else {
      this.#accumulators.delete(key);
    }

    const member = this.#members.of(key).next().value?.value ?? (this.#isGlobal ? [] : undefined);
    return member && this.#aggregator.result(member, accumulators);
  }

  #revise(key: Key, row: Row | undefined, time: number): void {
    const { emit, store } = this.#context;
    const old = this.#results.get(key);
    if (sameValue(old?.[1], row)) {
      return;
    }

    if (old !== undefined) {
      emit(old[1], time, old[0], -1, key);
    }
    if (row === undefined) {
      this.#results.delete(key);
      return;
    }

    const earlier = old?.[0] ?? this.#earlierVersions.get(key);
    const version = earlier === undefined ? store.nextId() : nextRevision(earlier);
    this.#results.set(key, [version, row]);
    emit(copyRow(row), time, version, 1, key);
  }
}

// Keeps SQL's GROUP BY over a table current. A group's row is revised once for each epoch that changed it,
// and vanishes with its last member. With no key columns there is always exactly one row, as in SQL.
//
// Every member is stored, so that a retraction finds what its row gave. A small group is computed from its members at
// each change. A large one also has stored accumulators, which are derived once, in the epoch that finds it large.

import type { Batch } from "../data/batch.ts";
import type { Coroutine, Version } from "../data/change.ts";
import { compositeKey, type Key } from "../data/key.ts";
import { copyRow, sameValue } from "../data/row.ts";
import type { Row } from "../data/schema.ts";
import { nextRevision } from "../data/version.ts";
import type { MapState } from "../state/map-state.ts";
import { ValueState } from "../state/value-state.ts";
import { ChangedGroups } from "./aggregate/changed-groups.ts";
import { compareIds } from "./aggregate/functions.ts";
import { Aggregator, type GroupEntry, groupingDefinition } from "./aggregate/grouping.ts";
import { type CacheLimits, StoredGroups } from "./aggregate/stored-groups.ts";
import type { Side } from "./context.ts";
import { strayRetraction } from "./guard.ts";
import { partsOf } from "./keys.ts";
import type { Grouping } from "./logic.ts";
import { NODE_LIMITS } from "./multiset/sorted-multiset.ts";
import type { EpochProgress, Operator, OperatorContext, OperatorDefinition } from "./operator.ts";
import { type PreviousState, rekey } from "./previous-state.ts";

/** The sizes that one partition's instance keeps to. */
export interface GroupLimits extends CacheLimits {
  /** A group gets stored accumulators at this many members. A smaller one is cheaper to compute again. */
  readonly largeGroup: number;
  /** The heap that the keys of an epoch's changed groups may take. */
  readonly changedBytes: number;
}

const LIMITS: GroupLimits = {
  largeGroup: 16,
  cacheBytes: 32 * 2 ** 20,
  changedBytes: 2 * 2 ** 20,
  nodes: NODE_LIMITS,
};
const WHOLE_TABLE = compositeKey([]);

type GroupResult = readonly [version: Version, row: Row];

/** The operator behind `table.groupBy`. */
export function tableGroupBy(grouping: Grouping, limits = LIMITS): OperatorDefinition {
  return {
    ...groupingDefinition(grouping),
    isRecomputable: true,
    create: (context) => new TableGroupBy(context, grouping, limits),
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
  readonly #stored: StoredGroups;
  readonly #changed: ChangedGroups;
  /** It is infinite with a `list`, since that result is as large as its group and needs all members anyway. */
  readonly #largeGroup: number;

  constructor(context: OperatorContext, grouping: Grouping, limits: GroupLimits) {
    this.#context = context;
    this.#aggregator = new Aggregator(grouping, context);
    this.#isGlobal = partsOf(grouping.key).length === 0;
    this.#members = context.store.maps("members");
    this.#results = context.store.values("results");
    this.#earlierVersions = new ValueState(context.store.storage);

    const { functions } = this.#aggregator;
    const needsMembers = functions.some((one) => one?.retraction === "recomputation");
    this.#largeGroup = needsMembers ? Number.POSITIVE_INFINITY : limits.largeGroup;
    this.#stored = new StoredGroups(context.store, functions, limits);
    this.#changed = new ChangedGroups(context.store, limits.changedBytes);
  }

  receive(_side: Side, batch: Batch): Coroutine {
    while (batch.next()) {
      const { key, version, weight } = batch;
      const wasStored = this.#changed.isStored(key);
      const group = wasStored === false ? undefined : this.#stored.get(key);

      const member =
        weight > 0 ? this.#aggregator.lift(batch.row()) : group && this.#members.get(key, version);
      if (weight > 0) {
        this.#members.add(key, version, member as GroupEntry);
      } else if (!this.#members.delete(key, version)) {
        throw strayRetraction(this.#context.name, batch.row());
      }

      const isStored = group !== undefined && this.#stored.update(group, member as GroupEntry, weight);
      if (isStored !== wasStored) {
        this.#changed.note(key, isStored);
      }
    }
    return [];
  }

  *close({ phase, time }: EpochProgress): Coroutine {
    if (phase === "first" && this.#isGlobal && this.#context.owns(WHOLE_TABLE)) {
      this.#changed.note(WHOLE_TABLE, this.#stored.get(WHOLE_TABLE) !== undefined);
    }

    for (const [key, isStored] of this.#changed.drain()) {
      this.#revise(key, isStored ? this.#storedResult(key) : yield* this.#compute(key), time);
      if (this.#context.scheduler.shouldYield()) {
        yield;
      }
    }
    this.#stored.finishEpoch();
    this.#earlierVersions.release();
  }

  *migrate({ store, isRecomputed, retain }: PreviousState): Coroutine {
    const context = this.#context;
    const members = store.maps<GroupEntry>("members");

    if (!isRecomputed) {
      const set = (key: Key, version: Version, member: GroupEntry): void => {
        this.#members.set(key, version, member);
        this.#changed.note(key, false);
      };
      yield* rekey(context, members, { set }, (member) => this.#aggregator.keyOf(member));
    }

    for (const [earlier, result] of store.values<GroupResult>("results").entries()) {
      const member = yield* this.#firstMember(members, earlier);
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

  /** The member with the least version. All partitions must choose the same, or a row might get two owners or none. */
  *#firstMember(members: MapState<GroupEntry>, key: Key): Generator<void, GroupEntry | undefined> {
    let first: { readonly id: Version; readonly value: GroupEntry } | undefined;
    for (const entry of members.of(key)) {
      if (first === undefined || compareIds(entry.id, first.id) < 0) {
        first = entry;
      }
      if (this.#context.scheduler.shouldYield()) {
        yield;
      }
    }
    return first?.value;
  }

  /** Where groups have merged, one of their rows is revised, and the others are retracted. */
  #migrateResult(key: Key, [version, row]: GroupResult, isRecomputed: boolean): void {
    this.#changed.note(key, false);
    if (isRecomputed) {
      this.#earlierVersions.set(key, version);
    } else if (this.#results.get(key) === undefined) {
      this.#results.set(key, [version, row]);
    } else {
      this.#context.emit(row, this.#context.previous.time, version, -1, key);
    }
  }

  /** The result of a group that has no stored accumulators. If it turns out to be large, it gets them. */
  *#compute(key: Key): Generator<void, Row | undefined> {
    const accumulators = this.#aggregator.start();
    let size = 0;

    for (const { id, value } of this.#members.of(key)) {
      if (++size === this.#largeGroup) {
        break;
      }
      this.#aggregator.add(accumulators, value, id);
      if (this.#context.scheduler.shouldYield()) {
        yield;
      }
    }

    if (size === this.#largeGroup) {
      yield* this.#derive(key);
      return this.#storedResult(key);
    }
    return size > 0 || this.#isGlobal ? this.#aggregator.result(accumulators) : undefined;
  }

  *#derive(key: Key): Coroutine {
    const stored = this.#stored;
    for (const { value } of this.#members.of(key)) {
      stored.update(stored.get(key) ?? stored.create(key), value, 1);
      if (this.#context.scheduler.shouldYield()) {
        yield;
      }
    }
  }

  #storedResult(key: Key): Row | undefined {
    const group = this.#stored.get(key);
    return group && this.#aggregator.rowOf(group.results());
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

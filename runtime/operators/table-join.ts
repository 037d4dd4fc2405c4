// Keeps the SQL join of two tables current. A change on one side adds or retracts its pairs with the rows
// that the other side holds at that moment, so every pair is emitted once, whichever row comes second.
//
// Outer, semi and anti joins also have results that stand for a single row. Those appear and vanish when
// the row's number of matches passes between zero and one.

import type { Batch } from "../data/batch.ts";
import type { Coroutine, Version, Weight } from "../data/change.ts";
import type { Key } from "../data/key.ts";
import { copyRow } from "../data/row.ts";
import { decoded, type Encoded } from "../data/words/value.ts";
import { encodePair } from "../data/words/versions.ts";
import { LEFT, type Side } from "./context.ts";
import { strayRetraction } from "./guard.ts";
import { correctJoin } from "./join-correction.ts";
import { type JoinSide, JoinState } from "./join-state.ts";
import type { PairFunction, TableJoinType } from "./logic.ts";
import type { ChannelVersion, Operator, OperatorContext, OperatorDefinition } from "./operator.ts";
import { type Combine, combinerOf, opposite, type Pairing, pairingDefinition } from "./pairing.ts";
import type { PreviousState } from "./previous-state.ts";

export interface TableJoinOptions extends Omit<Pairing, "type"> {
  readonly type: TableJoinType;
  readonly where?: PairFunction | undefined;
}

/** The operator behind `table.join`. */
export function tableJoin(options: TableJoinOptions): OperatorDefinition {
  const { on, type, select, where } = options;
  const filters = type === "semi" || type === "anti";
  const pairing: Pairing = { on, select, type: filters ? "left" : type };
  const definition = pairingDefinition(pairing, { type, where: where !== undefined });
  const keepsRows = filters && select === undefined;

  return {
    ...definition,
    label: "join",
    monotonic: type === "inner" || type === "semi",
    isRecomputable: true,
    logic: { is: "join", ...options },
    create(context) {
      const combine: Combine = keepsRows ? (_side, row) => copyRow(row) : combinerOf(pairing, context);
      return new TableJoin(context, options, combine);
    },
  };
}

class TableJoin implements Operator {
  readonly #context: OperatorContext;
  readonly #options: TableJoinOptions;
  readonly #combine: Combine;
  readonly #state: JoinState;

  constructor(context: OperatorContext, options: TableJoinOptions, combine: Combine) {
    this.#context = context;
    this.#options = options;
    this.#combine = combine;
    this.#state = new JoinState(context.name, options, context.store, context.rules.keepsMatches);
  }

  *receive(side: Side, batch: Batch): Coroutine {
    const { sides } = this.#state;
    for (const part of batch.parts()) {
      sides[side].rows.prefetchRetracted(part);
      sides[opposite(side)].rows.prefetchKeys(part);
      yield* this.#receivePart(side, part);
    }
  }

  *#receivePart(side: Side, batch: Batch): Coroutine {
    const { scheduler, emit } = this.#context;
    const state = this.#state;
    const { sides, condition, emitsPairs, unpairedWhenMatched } = state;
    const own = sides[side];
    const other = sides[opposite(side)];
    const partners = other.cursor;
    // Rows stay encoded unless a function of the job must see them.
    const decodes = condition !== undefined || this.#context.projection === undefined;

    while (batch.next()) {
      if (condition === undefined && batch.startsUpdate && batch.key !== null) {
        yield* this.#update(side, batch, decodes);
        continue;
      }

      const { key, time, version, weight } = batch;
      // A null key matches nothing, now or later, so its row need not be stored.
      let row: unknown = key === null ? batch.encoded() : this.#store(own, key, version, batch);
      // Whether this is the key's first or last row on this side, so that the other side's rows gain or lose a match.
      const togglesKey = other.emitsUnpaired && own.rows.count(key, 2) === (weight > 0 ? 1 : 0);
      const visits = emitsPairs || condition !== undefined || togglesKey;
      // Without `where`, it matters only whether there is a match.
      let matches = visits ? 0 : other.rows.count(key, 1);

      for (partners.seek(key); visits && partners.next(); ) {
        const otherVersion = partners.row.id as Version;
        const otherRow = decodes ? partners.row.value() : partners.row.encoded();
        row = decodes ? decoded(row) : row;
        if (
          condition === undefined ||
          condition[weight > 0 ? "admit" : "release"](
            key,
            side,
            { id: version, value: row },
            { id: otherVersion, value: otherRow },
          )
        ) {
          matches++;
          if (condition === undefined ? togglesKey : state.countMatch(other, key, otherVersion, weight)) {
            const unpairedWeight = (unpairedWhenMatched ? weight : -weight) as Weight;
            this.#emitUnpaired(opposite(side), key, otherRow, time, otherVersion, unpairedWeight);
          }
          if (emitsPairs) {
            const pair = encodedVersion(side, version, otherVersion);
            emit(this.#combine(side, row, otherRow), time, pair, weight, key);
          }
        }
        if (scheduler.shouldYield()) {
          yield;
        }
      }

      if (own.emitsUnpaired) {
        state.recordMatches(own, key, version, matches, weight);
        if (matches > 0 === unpairedWhenMatched) {
          this.#emitUnpaired(side, key, row, time, version, weight);
        }
      }
    }
  }

  close(): Coroutine {
    return [];
  }

  migrate({ store, rules, isRecomputed, keyOf, retain }: PreviousState): Coroutine {
    if (isRecomputed) {
      return [];
    }
    const context = this.#context;
    const earlier = new JoinState(context.name, this.#options, store, rules?.keepsMatches);
    return correctJoin({ context, combine: this.#combine, earlier, present: this.#state, keyOf, retain });
  }

  /**
   * Takes a retraction and the insertion after it, which has the same key. No row gains or loses its last match, so the
   * partners are read once, and each result comes out as one update.
   */
  *#update(side: Side, batch: Batch, decodes: boolean): Coroutine {
    const { scheduler, emit } = this.#context;
    const { sides, emitsPairs, unpairedWhenMatched } = this.#state;
    const { key, time, version: oldVersion } = batch;
    const partners = sides[opposite(side)].cursor;

    let before: unknown = this.#store(sides[side], key, oldVersion, batch);
    batch.next();
    const { version } = batch;
    let after: unknown = this.#store(sides[side], key, version, batch);

    partners.seek(key);
    const isMatched = partners.next();
    if (isMatched && emitsPairs && decodes) {
      before = decoded(before);
      after = decoded(after);
    }
    for (let hasMore = isMatched && emitsPairs; hasMore; hasMore = partners.next()) {
      const otherVersion = partners.row.id as Version;
      const otherRow = decodes ? partners.row.value() : partners.row.encoded();
      emit(
        this.#combine(side, before, otherRow),
        time,
        encodedVersion(side, oldVersion, otherVersion),
        -1,
        key,
      );
      emit(this.#combine(side, after, otherRow), time, encodedVersion(side, version, otherVersion), 1, key);
      if (scheduler.shouldYield()) {
        yield;
      }
    }

    if (sides[side].emitsUnpaired && isMatched === unpairedWhenMatched) {
      this.#emitUnpaired(side, key, before, time, oldVersion, -1);
      this.#emitUnpaired(side, key, after, time, version, 1);
    }
  }

  /**
   * Stores or removes a row, and gives it. For a retraction that is the row as it was inserted, since the retraction's own
   * copy may differ if an earlier function is impure.
   */
  #store(side: JoinSide, key: Key, version: Version, change: Batch): Encoded {
    if (change.weight > 0) {
      const row = change.encoded();
      side.rows.add(key, version, row);
      return row;
    }

    const stored = side.rows.peek(key, version);
    if (stored === undefined) {
      throw strayRetraction(this.#context.name, change.row());
    }
    side.rows.delete(key, version);
    return stored;
  }

  #emitUnpaired(side: Side, key: Key, row: unknown, time: number, version: Version, weight: Weight): void {
    this.#context.emit(this.#combine(side, row, null), time, encodedVersion(side, version, ""), weight, key);
  }
}

/** The same as `resultVersion`, for a result that is emitted at once. */
function encodedVersion(side: Side, own: Version, other: Version): ChannelVersion {
  return side === LEFT ? encodePair(own, other) : encodePair(other, own);
}

// Keeps the SQL join of two tables current. A change on one side adds or retracts its pairs with the rows
// that the other side holds at that moment, so every pair is emitted once, whichever row comes second.
//
// Outer, semi and anti joins also have results that stand for a single row. Those appear and vanish when
// the row's number of matches passes between zero and one.

import type { Batch } from "../data/batch.ts";
import type { Version, Weight, Work } from "../data/change.ts";
import type { Key } from "../data/key.ts";
import { copyRow } from "../data/row.ts";
import { UNKNOWN_SHAPE } from "../data/schema.ts";
import { pairVersion } from "../data/version.ts";
import type { MapState, RowState } from "../state/map-state.ts";
import { checkedResult, functionFailed, strayRetraction } from "./guard.ts";
import { checkJoinKeys } from "./keys.ts";
import { LEFT, type Operator, type OperatorContext, type OperatorDefinition, type Side } from "./operator.ts";
import {
  type Combine,
  combinerOf,
  opposite,
  type PairFunction,
  type Pairing,
  type PairType,
  pairingDefinition,
  preserves,
} from "./pairing.ts";

/** `semi` keeps the left rows that have a match, and `anti` those that have none. */
export type TableJoinType = PairType | "semi" | "anti";

/** What defines a table join. */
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
    shape(site) {
      checkJoinKeys(on, site);
      return keepsRows ? (site.inputs[LEFT] ?? UNKNOWN_SHAPE) : definition.shape(site);
    },
    create: (context) =>
      new TableJoin(
        context,
        options,
        keepsRows ? (_side, row) => copyRow(row) : combinerOf(pairing, context),
      ),
  };
}

interface JoinSide {
  readonly rows: RowState<unknown>;
  /** Each row's matches, if it has any. Needed only with `where`: otherwise they are all rows of its key. */
  readonly matches: MapState<number>;
  /** Whether its rows have results of their own. */
  readonly standsAlone: boolean;
}

class TableJoin implements Operator {
  readonly #context: OperatorContext;
  readonly #where: PairFunction | undefined;
  readonly #combine: Combine;
  readonly #sides: readonly [JoinSide, JoinSide];
  readonly #emitsPairs: boolean;
  /** Whether a row's own result exists while it has a match, as in a semi join, or while it has none. */
  readonly #aloneWhenMatched: boolean;

  constructor(context: OperatorContext, { type, where }: TableJoinOptions, combine: Combine) {
    const filters = type === "semi" || type === "anti";
    const open = (side: Side): JoinSide => ({
      rows: context.store.rows(`rows:${side}`),
      matches: context.store.maps(`matches:${side}`),
      standsAlone: preserves(filters ? "left" : type, side),
    });

    this.#context = context;
    this.#where = where;
    this.#combine = combine;
    this.#sides = [open(0), open(1)];
    this.#emitsPairs = !filters;
    this.#aloneWhenMatched = type === "semi";
  }

  *receive(side: Side, batch: Batch): Work {
    const { pace, emit } = this.#context;
    const own = this.#sides[side];
    const other = this.#sides[opposite(side)];

    while (batch.next()) {
      const { key, time, version, weight } = batch;
      // A null key matches nothing, now or later, so its row need not be kept.
      // Unless it was stored before, the row is undefined until it has a result, and only then decoded.
      let row = key === null ? undefined : this.#store(own, batch);
      const turnsKey = other.standsAlone && own.rows.count(key, 2) === (weight > 0 ? 1 : 0);
      const visits = this.#emitsPairs || this.#where !== undefined || turnsKey;
      // Without `where`, it matters only whether there is a match.
      let matches = visits ? 0 : other.rows.count(key, 1);

      let candidate = visits ? other.rows.next(key) : undefined;
      for (; candidate !== undefined; candidate = other.rows.next(key, candidate.id)) {
        const { id: otherVersion, value: otherRow } = candidate;
        row ??= batch.row();
        if (this.#where === undefined || this.#passes(side, row, otherRow)) {
          matches++;
          if (this.#where === undefined ? turnsKey : this.#countMatch(other, key, otherVersion, weight)) {
            const aloneWeight = (this.#aloneWhenMatched ? weight : -weight) as Weight;
            this.#emitAlone(opposite(side), otherRow, time, otherVersion, aloneWeight);
          }
          if (this.#emitsPairs) {
            emit(
              this.#combine(side, row, otherRow),
              time,
              resultVersion(side, version, otherVersion),
              weight,
            );
          }
        }
        if (pace.due()) {
          yield;
        }
      }

      if (own.standsAlone) {
        this.#recordMatches(own, key, version, matches, weight);
        if (matches > 0 === this.#aloneWhenMatched) {
          this.#emitAlone(side, row ?? batch.row(), time, version, weight);
        }
      }
    }
  }

  close(): Work {
    return [];
  }

  /** For a retraction, gives the row as it was inserted. Its own copy may differ, if an earlier function is impure. */
  #store(side: JoinSide, change: Batch): unknown {
    const { key, version } = change;
    if (change.weight > 0) {
      side.rows.set(key, version, change.encoded());
      return undefined;
    }

    const stored = side.rows.get(key, version);
    if (stored === undefined) {
      throw strayRetraction(this.#context.name, change.row());
    }
    side.rows.delete(key, version);
    return stored;
  }

  #passes(side: Side, row: unknown, otherRow: unknown): boolean {
    const [left, right] = side === LEFT ? [row, otherRow] : [otherRow, row];
    try {
      return Boolean(checkedResult(this.#where?.(copyRow(left) as never, copyRow(right) as never)));
    } catch (error) {
      throw functionFailed(this.#context.name, "where", error, left, right);
    }
  }

  /** Counts a match for or against a stored row, and says whether it was the first or the last. */
  #countMatch(side: JoinSide, key: Key, version: Version, weight: Weight): boolean {
    if (!side.standsAlone) {
      return false;
    }

    const count = (side.matches.get(key, version) ?? 0) + weight;
    if (count > 0) {
      side.matches.set(key, version, count);
    } else {
      side.matches.delete(key, version);
    }
    return count === (weight > 0 ? 1 : 0);
  }

  #recordMatches(side: JoinSide, key: Key, version: Version, matches: number, weight: Weight): void {
    if (this.#where === undefined || matches === 0) {
      return;
    }
    if (weight > 0) {
      side.matches.set(key, version, matches);
    } else {
      side.matches.delete(key, version);
    }
  }

  #emitAlone(side: Side, row: unknown, time: number, version: Version, weight: Weight): void {
    this.#context.emit(this.#combine(side, row, null), time, resultVersion(side, version, ""), weight);
  }
}

function resultVersion(side: Side, own: Version, other: Version): Version {
  return side === LEFT ? pairVersion(own, other) : pairVersion(other, own);
}

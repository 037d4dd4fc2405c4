import type { Version, Weight } from "../data/change.ts";
import type { Key } from "../data/key.ts";
import { copyRow } from "../data/row.ts";
import { pairVersion } from "../data/version.ts";
import type { Cursor } from "../state/cursor.ts";
import type { MapState } from "../state/map-state.ts";
import type { Store } from "../state/store.ts";
import { LEFT, RIGHT, type Side } from "./context.ts";
import { checkedResult, functionFailed } from "./guard.ts";
import type { JoinLogic, PairFunction } from "./logic.ts";
import { preserves } from "./pairing.ts";

/** What a table join stores of one input. */
export interface JoinSide {
  readonly rows: MapState<unknown>;
  /** Over `rows`, for finding the partners of the other side's changes. */
  readonly cursor: Cursor;
  /**
   * How many matches each row has, if any. Kept only with `where`: without it, a row matches all rows of its key on
   * the other side.
   */
  readonly matches: MapState<number>;
  /** Whether a row of this side can give a result without being paired, as in an outer, semi or anti join. */
  readonly emitsUnpaired: boolean;
}

/** All that a table join stores, and which results follow from it. */
export class JoinState {
  readonly sides: readonly [JoinSide, JoinSide];
  readonly condition: JoinCondition | undefined;
  readonly emitsPairs: boolean;
  /** Whether a row's unpaired result exists while it has a match, as in a semi join, or while it has none. */
  readonly unpairedWhenMatched: boolean;

  constructor(
    name: string,
    { type, where }: Pick<JoinLogic, "type" | "where">,
    store: Store,
    keepsMatches = false,
  ) {
    const filters = type === "semi" || type === "anti";
    const open = (side: Side): JoinSide => ({
      rows: store.maps(`rows:${side}`),
      cursor: store.maps(`rows:${side}`).cursor(),
      matches: store.maps(`matches:${side}`),
      emitsUnpaired: preserves(filters ? "left" : type, side),
    });

    this.sides = [open(LEFT), open(RIGHT)];
    this.condition = where && new JoinCondition(name, where, store, keepsMatches);
    this.emitsPairs = !filters;
    this.unpairedWhenMatched = type === "semi";
  }

  /** Adds or removes one match of a stored row, and says whether it was the row's first or last. */
  countMatch(side: JoinSide, key: Key, version: Version, weight: Weight): boolean {
    if (!side.emitsUnpaired) {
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

  /** Stores the number of a row's matches when it is inserted, and forgets it when the row is retracted. */
  recordMatches(side: JoinSide, key: Key, version: Version, matches: number, weight: Weight): void {
    if (this.condition === undefined || matches === 0) {
      return;
    }
    if (weight > 0) {
      side.matches.set(key, version, matches);
    } else {
      side.matches.delete(key, version);
    }
  }
}

/** One version of a row of a join's input. */
export interface JoinRow {
  readonly id: Version;
  readonly value: unknown;
}

const PASSED = "passed";

/** The version of a join's result for a row of `side` and a row of the other side. `""` stands for a missing one. */
export function resultVersion(side: Side, own: Version, other: Version): Version {
  return side === LEFT ? pairVersion(own, other) : pairVersion(other, own);
}

/**
 * A table join's `where`. Unless it is known to be pure, the pairs that passed it are stored, so that exactly those
 * are retracted, whatever it would answer the second time.
 */
class JoinCondition {
  readonly #name: string;
  readonly #where: PairFunction;
  readonly #passed: MapState<true> | undefined;

  constructor(name: string, where: PairFunction, store: Store, keepsAnswers: boolean) {
    this.#name = name;
    this.#where = where;
    this.#passed = keepsAnswers ? store.maps(PASSED) : undefined;
  }

  /** Tests a new pair of rows, and stores the verdict if need be. A given `answer` replaces the call of `where`. */
  admit(key: Key, side: Side, own: JoinRow, other: JoinRow, answer = this.#ask(side, own, other)): boolean {
    if (answer) {
      this.#passed?.set(key, resultVersion(side, own.id, other.id), true);
    }
    return answer;
  }

  /** Whether a pair of rows matched when it was first tested. */
  recall(key: Key, side: Side, own: JoinRow, other: JoinRow): boolean {
    return this.#passed === undefined
      ? this.#ask(side, own, other)
      : this.#passed.get(key, resultVersion(side, own.id, other.id)) === true;
  }

  /** Like `recall`, and forgets the stored verdict, because one of the rows is being retracted. */
  release(key: Key, side: Side, own: JoinRow, other: JoinRow): boolean {
    const matched = this.recall(key, side, own, other);
    if (matched) {
      this.#passed?.delete(key, resultVersion(side, own.id, other.id));
    }
    return matched;
  }

  #ask(side: Side, own: JoinRow, other: JoinRow): boolean {
    const [left, right] = side === LEFT ? [own.value, other.value] : [other.value, own.value];
    try {
      return Boolean(checkedResult(this.#where(copyRow(left) as never, copyRow(right) as never)));
    } catch (error) {
      throw functionFailed(this.#name, "where", error, left, right);
    }
  }
}

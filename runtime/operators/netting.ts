// Reduces an epoch of a table's changes to at most one change for each key: first by version, then by key.
//
// When a join key changes, the old result and the new one come through different partitions in either order,
// so for a moment a key may have two rows. Only at the end of the epoch is that an error.

import type { Batch } from "../data/batch.ts";
import type { Pace, RowChange, Version, Work } from "../data/change.ts";
import { excerpt } from "../data/json.ts";
import type { Key } from "../data/key.ts";
import { sameValue } from "../data/row.ts";
import { JobError } from "../errors.ts";
import type { ValueState } from "../state/value-state.ts";
import { strayRetraction } from "./guard.ts";
import type { OperatorContext } from "./operator.ts";

type Live = readonly [version: Version, row: unknown];

/** The rows that a table has delivered, and the changes to them in the current epoch. */
export class Netting {
  readonly #name: string;
  readonly #pace: Pace;
  readonly #delivered: ValueState<Live>;
  readonly #describeKey: (row: unknown) => string;
  /** The live rows of each key that the epoch has touched. */
  #touched = new Map<Key, Live[]>();

  constructor(context: Pick<OperatorContext, "name" | "store" | "pace">, describeKey = excerpt) {
    this.#name = context.name;
    this.#pace = context.pace;
    this.#delivered = context.store.values("rows");
    this.#describeKey = describeKey;
  }

  /** Retracts all that was delivered, so that the epoch's rows come out as the difference from it. */
  retractAll(): void {
    for (const [key] of this.#delivered.entries()) {
      this.#touched.set(key, []);
    }
  }

  add(batch: Batch): void {
    for (let index = 0; index < batch.rows.length; index++) {
      const version = batch.versions[index] as Version;
      const live = this.#liveRows(batch.keys[index] as Key);

      if (batch.weights[index] === 1) {
        live.push([version, batch.rows[index]]);
        continue;
      }
      const position = live.findIndex((entry) => entry[0] === version);
      if (position < 0) {
        throw strayRetraction(this.#name, batch.rows[index]);
      }
      live.splice(position, 1);
    }
  }

  /** Ends the epoch. Deletes come first, so that a value which moves between rows never exists twice. */
  *flush(emit: (change: RowChange) => void): Work {
    const touched = this.#touched;
    this.#touched = new Map();

    for (const deleting of [true, false]) {
      for (const [key, live] of touched) {
        if ((live.length === 0) === deleting) {
          this.#settle(key, live, emit);
        }
        if (this.#pace.due()) {
          yield;
        }
      }
    }
  }

  #liveRows(key: Key): Live[] {
    let live = this.#touched.get(key);
    if (live === undefined) {
      const delivered = this.#delivered.get(key);
      live = delivered === undefined ? [] : [delivered];
      this.#touched.set(key, live);
    }
    return live;
  }

  #settle(key: Key, [after, duplicate]: Live[], emit: (change: RowChange) => void): void {
    const before = this.#delivered.get(key);
    if (after === undefined) {
      if (before !== undefined) {
        this.#delivered.delete(key);
        emit({ op: "d", before: before[1], after: null });
      }
      return;
    }
    if (duplicate !== undefined) {
      throw this.#duplicateKey(after[1], duplicate[1]);
    }

    if (after !== before) {
      this.#delivered.set(key, after);
    }
    if (before === undefined) {
      emit({ op: "c", before: null, after: after[1] });
    } else if (!sameValue(before[1], after[1])) {
      emit({ op: "u", before: before[1], after: after[1] });
    }
  }

  #duplicateKey(first: unknown, second: unknown): JobError {
    return new JobError(
      "fatal",
      `${this.#name}: two rows have the key ${this.#describeKey(first)}: ${excerpt(first)} and ${excerpt(second)}. ` +
        "Give the sink a key that is unique in the result, or correct the rows at the source, then start " +
        "with --rebuild.",
    );
  }
}

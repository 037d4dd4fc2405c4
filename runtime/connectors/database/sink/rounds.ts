// A sink that has fallen behind gets many epochs at once. Netting them costs a row one write however often it
// changed, and gives them the statements of one epoch, which is how the sink catches up.

import type { RowChange } from "../../../data/change.ts";
import type { Key } from "../../../data/key.ts";
import type { EpochOutput } from "../../sink.ts";

/** Roughly the bytes of changes that are held for netting. */
const MOST_WEIGHT = 4 * 1024 * 1024;
const WEIGHT_OF_VALUE = 16;

/** Changes that lead from one committed result to a later one: at most one for each key, deletes first. */
export type Round = Pick<EpochOutput, "batches">;

/** Nets runs of a table's small epochs. An epoch that is too large to hold is a round of its own. */
export function* roundsOf(epochs: readonly EpochOutput[], keyOf: (row: unknown) => Key): Generator<Round> {
  let netted = new Map<Key, RowChange>();
  let weight = 0;

  for (const epoch of epochs) {
    const small = readIfSmall(epoch);
    if (small === undefined || weight + small.weight > MOST_WEIGHT) {
      yield roundOf(netted);
      netted = new Map();
      weight = 0;
    }

    if (small === undefined) {
      yield epoch;
      continue;
    }
    weight += small.weight;
    for (const change of small.changes) {
      absorb(netted, keyOf(change.after ?? change.before), change);
    }
  }
  yield roundOf(netted);
}

/** A stream's events in order, in groups that are small enough to hold. */
export function* groupsOf(epochs: readonly EpochOutput[]): Generator<RowChange[]> {
  let group: RowChange[] = [];
  let weight = 0;

  for (const batch of epochs.values().flatMap((epoch) => epoch.batches())) {
    group.push(...batch);
    weight += weigh(batch);

    if (weight > MOST_WEIGHT) {
      yield group;
      group = [];
      weight = 0;
    }
  }
  yield group;
}

function readIfSmall(epoch: EpochOutput): { changes: RowChange[]; weight: number } | undefined {
  const changes: RowChange[] = [];
  let weight = 0;

  for (const batch of epoch.batches()) {
    changes.push(...batch);
    weight += weigh(batch);
    if (weight > MOST_WEIGHT) return undefined;
  }
  return { changes, weight };
}

function absorb(netted: Map<Key, RowChange>, key: Key, change: RowChange): void {
  const { before } = netted.get(key) ?? change;
  const { after } = change;

  if (before === null && after === null) {
    netted.delete(key);
  } else if (before === null) {
    netted.set(key, { op: "c", before, after });
  } else {
    netted.set(key, after === null ? { op: "d", before, after } : { op: "u", before, after });
  }
}

function roundOf(netted: ReadonlyMap<Key, RowChange>): Round {
  const changes = [...netted.values()];
  return { batches: () => [changes.filter(({ op }) => op === "d"), changes.filter(({ op }) => op !== "d")] };
}

function weigh(value: unknown): number {
  if (typeof value === "string" || value instanceof Uint8Array) return WEIGHT_OF_VALUE + value.length;
  if (typeof value !== "object" || value === null) return WEIGHT_OF_VALUE;

  return Object.values(value).reduce<number>((sum, part) => sum + weigh(part), WEIGHT_OF_VALUE);
}

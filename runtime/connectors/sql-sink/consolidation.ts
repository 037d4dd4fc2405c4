// A sink that has fallen behind gets many epochs in one delivery. It catches up by consolidating them: a row is written
// once however often it changed, and the epochs share their statements.

import type { EpochOutput, Key, Row, RowChange, Schema } from "../../connector.ts";
import { compositeKey, decimalKey, toKey } from "../../connector.ts";

/** The most output that is consolidated at once, by its stored size. Decoded, it takes several times as much memory. */
const MOST_BYTES = 2 * 1024 * 1024;

/**
 * Cuts the output of several tables into steps. A step is either one epoch, or several that fit in memory together. It
 * ends at the same epoch for all tables, so that their foreign keys hold after it, and omits tables with no output.
 */
export function* stepsOf<Table>(
  tables: ReadonlyMap<Table, readonly EpochOutput[]>,
): Generator<Map<Table, EpochOutput[]>> {
  const all = [...tables].flatMap(([table, outputs]) => outputs.map((output) => ({ table, output })));
  all.sort((a, b) => a.output.epoch - b.output.epoch);
  let step = new Map<Table, EpochOutput[]>();
  let bytes = 0;

  for (const parts of Map.groupBy(all, ({ output }) => output.epoch).values()) {
    const size = parts.reduce((sum, { output }) => sum + output.size(), 0);
    if (step.size > 0 && bytes + size > MOST_BYTES) {
      yield step;
      step = new Map();
      bytes = 0;
    }

    for (const { table, output } of parts) {
      step.getOrInsert(table, []).push(output);
    }
    bytes += size;
  }
  yield step;
}

/**
 * A table's changes in one step: at most one for each key, deletes first. They may be iterated more than once. A single
 * epoch is consolidated already and may not fit in memory, so it is read again each time.
 */
export function consolidate(
  epochs: readonly EpochOutput[],
  key: readonly string[],
  schema: Schema,
): Iterable<RowChange> {
  if (epochs.length === 1) {
    return { [Symbol.iterator]: () => changesIn(epochs) };
  }

  const keyOf = keyReader(key, schema);
  const byKey = new Map<Key, RowChange>();
  for (const change of changesIn(epochs)) {
    merge(byKey, keyOf((change.after ?? change.before) as Row), change);
  }
  reportWritten(epochs, byKey.size);

  const changes = [...byKey.values()];
  return [...changes.filter(({ op }) => op === "d"), ...changes.filter(({ op }) => op !== "d")];
}

/** Deletes come first, so this reads only the first change. */
export function hasDeletes(epoch: EpochOutput): boolean {
  const [first] = changesIn([epoch]);
  return first?.op === "d";
}

/** Tells the job's status that some epochs, taken together, came to `written` changes. */
export function reportWritten(epochs: readonly EpochOutput[], written: number): void {
  for (const [index, epoch] of epochs.entries()) {
    epoch.reportWritten?.(index === 0 ? written : 0);
  }
}

/** A stream's events in one step, in order, in groups that fit in memory. */
export function eventGroupsOf(epochs: readonly EpochOutput[]): Iterable<readonly RowChange[]> {
  const first = epochs[0] as EpochOutput;
  return first.size() > MOST_BYTES ? first.batches() : [[...changesIn(epochs)]];
}

/** The changes of some epochs, in order. */
export function* changesIn(epochs: readonly EpochOutput[]): Generator<RowChange> {
  for (const epoch of epochs) {
    for (const changes of epoch.batches()) {
      yield* changes;
    }
  }
}

/** Reads the key by which the engine consolidated each epoch. Decimals compare by value, and all else as it is. */
function keyReader(key: readonly string[], { columns }: Schema): (row: Row) => Key {
  const readers = key.map((name) => {
    const isDecimal = columns.some((column) => column.name === name && column.kind === "decimal");
    return (row: Row): Key => {
      const value = row[name];
      // The engine has already refused any value that cannot be a key.
      return isDecimal && typeof value === "string" ? decimalKey(value) : (toKey(value) as Key);
    };
  });
  return (row) => compositeKey(readers.map((read) => read(row)));
}

/** Combines a key's changes into one, with the first one's `before` and the last one's `after`. */
function merge(byKey: Map<Key, RowChange>, key: Key, change: RowChange): void {
  const { before } = byKey.get(key) ?? change;
  const { after } = change;

  if (before === null && after === null) {
    byKey.delete(key);
  } else if (before === null) {
    byKey.set(key, { op: "c", before, after });
  } else {
    byKey.set(key, after === null ? { op: "d", before, after } : { op: "u", before, after });
  }
}

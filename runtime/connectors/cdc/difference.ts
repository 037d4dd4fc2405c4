// Compares a table's new snapshot with the rows that the job has seen, and emits the changes between them. The
// snapshot's rows take over the versions of the old ones, so that a row which has not changed costs the job nothing.

import type { Coroutine, Row, VersionedRow } from "../../connector.ts";
import { emitChange, nextRevision, sameValue, toKey } from "../../connector.ts";
import type { DatabaseTable } from "./database-table.ts";
import type { Values } from "./reader.ts";
import { projectedColumns } from "./row-builder.ts";
import { converterOf } from "./table-schema.ts";

/** Called before each insert and delete, and with the changed columns before each update. It may throw. */
export type DifferenceListener = (columns?: readonly string[]) => void;

/** Emits the changes that turn the rows of `earlier` into those of `later`, and gives the latter their versions. */
export function* emitDifference(
  earlier: DatabaseTable | undefined,
  later: DatabaseTable,
  notice: DifferenceListener,
): Coroutine {
  if (earlier !== undefined && [earlier, later].every(isKeyless) && [earlier, later].some(hasUnreadColumns)) {
    yield* compareReadColumns(earlier, later, notice);
  } else {
    yield* compareByKey(earlier, later, notice);
  }
}

function isKeyless({ schema }: DatabaseTable): boolean {
  return schema.key.length === 0;
}

function hasUnreadColumns({ schema, use }: DatabaseTable): boolean {
  return projectedColumns(schema, use).length < schema.columns.length;
}

/**
 * Rows without a key are stored under all their values, but to the job two rows are the same if they agree in the
 * columns that it reads. So this compares temporary copies that have only those columns.
 */
function* compareReadColumns(
  earlier: DatabaseTable,
  later: DatabaseTable,
  notice: DifferenceListener,
): Coroutine {
  const before = yield* withReadColumns(earlier);
  const after = yield* withReadColumns(later);
  yield* compareByKey(before, after, notice);

  const narrow = converterOf(later.schema, after.schema);
  for (const [key, [, values]] of later.index.rows.entries()) {
    const [version, read] = after.index.rows.get(after.index.locate(narrow(values))) as VersionedRow<Values>;
    after.index.rows.delete(after.index.remove(read));
    later.index.rows.set(key, [version, values]);
    if (later.context.scheduler.shouldYield()) {
      yield;
    }
  }

  before.index.drop();
  after.index.drop();
}

/** A temporary copy of a table without a key, with only the columns that the job reads. */
function* withReadColumns(copy: DatabaseTable): Generator<void, DatabaseTable> {
  const columns = projectedColumns(copy.schema, copy.use).map(([, column]) => column);
  const scratch = copy.blank({ ...copy.schema, columns });
  yield* scratch.fillFrom(copy);
  return scratch;
}

function* compareByKey(
  earlier: DatabaseTable | undefined,
  later: DatabaseTable,
  notice: DifferenceListener,
): Coroutine {
  const { use, context, time } = later;

  for (const [key, old] of earlier?.index.rows.entries() ?? []) {
    if (later.index.rows.get(key) === undefined) {
      notice();
      emitChange(use.outputs, later, "d", time, old, undefined, earlier);
    }
    if (context.scheduler.shouldYield()) {
      yield;
    }
  }

  for (const [key, row] of later.index.rows.entries()) {
    const old = earlier?.index.rows.get(key);
    if (earlier === undefined || old === undefined) {
      notice();
      emitChange(use.outputs, later, "c", time, undefined, row);
    } else {
      later.index.rows.set(key, revise(earlier, old, later, row, notice));
    }
    if (context.scheduler.shouldYield()) {
      yield;
    }
  }
}

/** Emits any change to a row that both copies have, and gives the row in the version that the job now knows. */
function revise(
  earlier: DatabaseTable,
  old: VersionedRow<Values>,
  later: DatabaseTable,
  row: VersionedRow<Values>,
  notice: DifferenceListener,
): VersionedRow<Values> {
  const before = earlier.build(old[1]);
  const after = later.build(row[1]);
  if (sameValue(before, after)) {
    return [old[0], row[1]];
  }

  const columns = changedColumns(before, after);
  notice(columns);

  // If a column was only dropped, or added with null, the reads of the table need the row's new form, but the reads
  // of its events get no event.
  const outputs = later.use.outputs.filter(({ view }) => view === undefined || columns.length > 0);
  const revised: VersionedRow<Values> = [nextRevision(old[0]), row[1]];
  emitChange(outputs, later, "u", later.time, old, revised, earlier);
  return revised;
}

/** Values are compared by their keys, in which 5 equals 5n, so that widening INT to BIGINT changes no value. */
function changedColumns(before: Row, after: Row): string[] {
  return Object.keys(after).filter((name) => {
    const old = Object.hasOwn(before, name) ? before[name] : null;
    const key = toKey(old);
    return key === undefined ? !sameValue(old, after[name]) : key !== toKey(after[name]);
  });
}

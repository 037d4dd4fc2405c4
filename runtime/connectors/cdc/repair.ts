/**
 * A repair replaces a table's copy by a new snapshot, and emits the difference.
 *
 * A difference gives the right rows, but not the events that led to them, nor which rows a `from: "latest"` table
 * should have gathered. So where the log still has every change, it is applied to the previous copy until the snapshot
 * is published. If the two then agree in the columns that the job reads, the repair has lost nothing.
 */

import { isDeepStrictEqual } from "node:util";
import { type Coroutine, JobError } from "../../connector.ts";
import type { DatabaseTable } from "./database-table.ts";
import { type DifferenceListener, emitDifference } from "./difference.ts";
import type { CapturedTable, PreviousCopy, TableSchema } from "./reader.ts";
import { projectedColumns } from "./row-builder.ts";
import { keyNames } from "./table-schema.ts";

/** One table's repair, from its snapshot to its publication. */
export class Repair implements PreviousCopy {
  /** The copy that the job has seen. A table that is new to it has none. */
  #earlier: DatabaseTable | undefined;
  #later: DatabaseTable;
  /** The names of the columns that the table had at first. */
  readonly #columns: ReadonlySet<string>;
  /** Whether the job has not seen the table, so that none of its rows is older than the job. */
  readonly #isNew: boolean;
  #reason = "";
  #isUnbroken = true;

  constructor(earlier: DatabaseTable | undefined, later: DatabaseTable) {
    this.#earlier = earlier;
    this.#later = later;
    this.#columns = new Set((earlier ?? later).schema.columns.map(({ name }) => name));
    this.#isNew = earlier === undefined;
  }

  /** Takes the copy of a new snapshot. A table may get several snapshots before one is published. */
  begin(later: DatabaseTable, reason: string, isLogUnbroken: boolean): void {
    this.#later = later;
    this.#reason = `${later.name}: ${reason.replace(/\.$/, "")}.`;

    // A job that reads only the current rows needs no more than the difference.
    const { readsEvents, from } = later.use;
    if (!isLogUnbroken || (!readsEvents && from === "snapshot")) {
      this.abandon();
    } else if (this.#earlier === undefined && this.#isUnbroken) {
      // A table whose whole life is in the log starts without rows.
      this.#earlier = later.blank();
      this.#earlier.copy.published = true;
    }
    later.context.log(`${this.#reason} Taking a new snapshot.`);
  }

  /** This repair as the table's previous copy, until it is abandoned. */
  get previousCopy(): PreviousCopy | undefined {
    return this.#isUnbroken ? this : undefined;
  }

  get rows(): CapturedTable {
    return this.#earlier ?? this.#later;
  }

  get readColumns(): ReadonlySet<string> | undefined {
    const { projection, columns } = this.#later.use;
    return columns === undefined
      ? projection
      : new Set(columns.filter((name) => projection?.has(name) ?? true));
  }

  async reshape(schema: TableSchema = this.#later.schema): Promise<void> {
    const earlier = this.#earlier;
    if (earlier === undefined || earlier.schema === schema) {
      return;
    }
    if (!(shareKey(earlier.schema, schema) || isNarrowing(earlier, schema)) || !keepsKinds(earlier, schema)) {
      return this.abandon();
    }

    for (const _ of this.#reshape(earlier, schema)) {
      await earlier.context.ready();
    }
  }

  abandon(): void {
    this.#refuseGap();
    this.#isUnbroken = false;
  }

  /** Emits the difference that the snapshot makes. */
  *publish(): Coroutine {
    if (this.#later.use.from === "latest" && !(this.#isNew && this.#isUnbroken)) {
      yield* this.#keepGathered();
    }

    yield* this.#replaceBy(this.#later, (columns) => {
      if (columns === undefined || columns.some((name) => this.#columns.has(name))) {
        this.#refuseGap();
      }
    });
  }

  *#reshape(earlier: DatabaseTable, schema: TableSchema): Coroutine {
    const reshaped = this.#later.blank(schema);
    yield* reshaped.fillFrom(earlier);
    yield* this.#replaceBy(reshaped, () => undefined);
  }

  *#replaceBy(table: DatabaseTable, notice: DifferenceListener): Coroutine {
    yield* emitDifference(this.#earlier, table, notice);
    this.#earlier?.index.drop();
    this.#earlier = table;
    table.copy.published = true;
  }

  /**
   * Reduces the snapshot of a `from: "latest"` table to the rows that the job had gathered from the log. If the log was
   * broken, it is unknown which rows have changed, so all are kept.
   */
  *#keepGathered(): Coroutine {
    const earlier = this.#earlier;
    const { schema, index, name, context } = this.#later;
    if (earlier === undefined || !this.#isUnbroken || !shareKey(earlier.schema, schema)) {
      context.log(`${name}: the log does not say which rows changed, so all of them are read from now on.`);
      return;
    }

    for (const [key] of index.rows.entries()) {
      if (earlier.index.rows.get(key) === undefined) {
        index.rows.delete(key);
      }
      if (context.scheduler.shouldYield()) {
        yield;
      }
    }
  }

  #refuseGap(): void {
    if (this.#later.use.stopsAtGap) {
      throw new JobError(
        "fatal",
        `${this.#reason} A new snapshot would restore its rows, but not the events in between, and this job reads ` +
          'its events. To go on without them, give the table { onGap: "repair" } and start with --keep-state.',
      );
    }
  }
}

function shareKey(first: TableSchema, second: TableSchema): boolean {
  return first.key.length > 0 && isDeepStrictEqual(keyNames(first), keyNames(second));
}

/** Whether a table without a key keeps just the columns that the job reads, by which its rows are then told apart. */
function isNarrowing({ schema, use }: DatabaseTable, next: TableSchema): boolean {
  const read = new Set(projectedColumns(schema, use).map(([, column]) => column));
  const kept = schema.columns.filter((column) => read.has(column));
  return schema.key.length === 0 && next.key.length === 0 && isDeepStrictEqual(kept, next.columns);
}

/** Whether the values that the job reads have the same form under the next schema. */
function keepsKinds({ schema, use }: DatabaseTable, next: TableSchema): boolean {
  return projectedColumns(schema, use).every(([, column]) =>
    next.columns.every((other) => other.name !== column.name || isDeepStrictEqual(other, column)),
  );
}

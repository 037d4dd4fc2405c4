// A source's stored copy of one table. A change log seldom says what a row was before it changed, but operators need
// exactly that row in order to retract it. So every source that gives a table keeps the table's current rows here,
// each with the version under which the job knows it, and they commit together with the source's position.

import type { Coroutine } from "../../data/change.ts";
import type { ChangeOperation } from "../../data/event.ts";
import { excerpt } from "../../data/json.ts";
import { type Key, toKey } from "../../data/key.ts";
import { sameValue } from "../../data/row.ts";
import type { Row } from "../../data/schema.ts";
import { nextRevision } from "../../data/version.ts";
import { JobError } from "../../failures/errors.ts";
import type { SourceContext } from "../source.ts";
import type { KeyedValues } from "../source-store.ts";
import { consumersOf, type TableConsumers } from "./consumers.ts";
import {
  emitChange,
  type OldRow,
  type Provenance,
  type RowFormat,
  type VersionedRow,
} from "./emit-change.ts";

/** The options of a `TableCopy`. A source that gives one table of plain objects needs only `name`. */
export interface TableCopyOptions<Stored> extends Partial<RowFormat<Stored>> {
  /** Names the table in messages and envelopes, and by default its collection in the store. */
  readonly name: string;
  /** Who reads the table. By default all of the source's reads do. */
  readonly consumers?: TableConsumers;
  /** Where the rows are stored. */
  readonly rows?: KeyedValues<VersionedRow<Stored>>;
  /** Finds the row inside what is stored, for a source that stores more beside it. */
  rowOf?(stored: Stored): Row;
  /** Whether two rows differ in a column that the job reads. A source that gives `build` gives this too. */
  differ?(before: Stored, after: Stored): boolean;
  /** The earliest time that the next change to a row may have, if the watermark does not settle that. */
  timeOf?(stored: Stored): number;
  /** Called before a row is emitted by `publish`, `replay` or `refresh`. It may throw. */
  onScan?(key: Key, stored: Stored): void;
}

/**
 * Stores a table's rows by key, and emits each change to the job. Until `publish` it only stores, so a snapshot can
 * load over many transactions and restarts while the job sees none of it.
 * All that it knows is in the source's store, so `replay` and each `run` may make their own.
 *
 * A change's `time` is its commit time in epoch milliseconds, and must not go back from one change of a row to the
 * next. The source must also call `SourceContext.advance`, or an as-of join or a window over the table waits forever.
 *
 * @example
 * const table = new TableCopy(context, { name: "items" });
 * table.put(1, { id: 1, name: "ball" });
 * context.checkpoint(position);
 * await context.start((time) => table.publish(time));
 */
export class TableCopy<Stored = Row> {
  /** Writing to them directly emits nothing, so do it only where the job's rows stay as they are. */
  readonly rows: KeyedValues<VersionedRow<Stored>>;
  /** Whether the job has seen the rows, so that changes are emitted. It is false while a snapshot loads. */
  published: boolean;

  readonly #context: SourceContext;
  readonly #options: TableCopyOptions<Stored>;
  readonly #consumers: TableConsumers;
  readonly #format: RowFormat<Stored>;
  readonly #differ: (before: Stored, after: Stored) => boolean;

  constructor(context: SourceContext, options: TableCopyOptions<Stored>) {
    const {
      name,
      consumers = consumersOf(context),
      rowOf = (stored: Stored): Row => stored as Row,
    } = options;
    const {
      build = (stored: Stored): Row => project(rowOf(stored), consumers.projection),
      differ = (before: Stored, after: Stored): boolean =>
        differIn(consumers.projection, rowOf(before), rowOf(after)),
      provenance = (op: ChangeOperation, time: number): Provenance => ({
        source: { table: name, snapshot: String(op === "r"), ts_ms: time },
        transaction: null,
      }),
    } = options;

    this.rows = options.rows ?? context.store.values(`${name}:rows`);
    this.published = context.started;
    this.#context = context;
    this.#options = options;
    this.#consumers = consumers;
    this.#format = { name, build, provenance };
    this.#differ = differ;
  }

  /**
   * Inserts a row, or updates the row with this key. A key is a value, or an array of values. Writing a row that is
   * already there changes nothing. It begins a transaction if none is open. `time` is the present by default, and is
   * raised if the watermark has passed it.
   * The job may keep the arrays and objects inside the row, so the caller must not change those afterwards.
   */
  put(key: unknown, row: Stored, time: number = Date.now()): void {
    const at = this.#beginChange(time);
    if (typeof row !== "object" || row === null) {
      throw this.#misuse(`${excerpt(row)} cannot be a row. Give an object.`);
    }

    const storedKey = this.#keyOf(key);
    const before = this.rows.get(storedKey);
    if (before === undefined) {
      this.insert(storedKey, row, at);
    } else if (!sameValue(before[1], row)) {
      this.update(storedKey, before, row, at);
    }
  }

  /** Deletes the row with this key, if there is one. Otherwise like `put`. */
  delete(key: unknown, time: number = Date.now()): void {
    const at = this.#beginChange(time);
    const storedKey = this.#keyOf(key);
    const before = this.rows.get(storedKey);
    if (before !== undefined) {
      this.remove(storedKey, before, at);
    }
  }

  /**
   * Deletes each row that `matches`, and otherwise is like `delete`. For a truncate, match every row. To load a second
   * snapshot, `put` its rows and then delete those that it lacks, so that the job gets only the difference.
   */
  async deleteWhere(matches: (row: Stored) => boolean, time: number = Date.now()): Promise<void> {
    const at = this.#beginChange(time);
    for (const [key, before] of this.rows.entries()) {
      if (matches(before[1])) {
        this.remove(key, before, at);
      }
      await this.#context.ready();
      if (this.#context.signal.aborted) {
        return;
      }
    }
  }

  // `insert`, `update` and `remove` are for a source that has begun a transaction and looked the old row up itself.

  /** Stores a row that the job has not seen. */
  insert(key: Key, row: Stored, time: number): void {
    const after: VersionedRow<Stored> = [this.#context.store.nextId(), row];
    this.rows.set(key, after);
    if (this.published) {
      emitChange(this.#consumers.outputs, this.#format, "c", time, undefined, after);
    }
  }

  /**
   * Stores the new values of the row `before`. If the job reads none of the columns that changed, the row keeps its
   * version, and only the reads that take events hear of it. If the job has not seen `before`, it gets a new row.
   */
  update(key: Key, before: OldRow<Stored> | undefined, row: Stored, time: number): void {
    let version = before?.[0];
    let { outputs } = this.#consumers;
    if (before === undefined || version === undefined) {
      version = this.#context.store.nextId();
    } else if (this.#differ(before[1], row)) {
      version = nextRevision(version);
    } else {
      outputs = this.#consumers.eventOutputs;
    }

    const after: VersionedRow<Stored> = [version, row];
    this.rows.set(key, after);
    if (this.published) {
      emitChange(outputs, this.#format, "u", time, before, after);
    }
  }

  /** Deletes the row `before`. If the job has not seen it, only the reads that take events hear of it. */
  remove(key: Key, before: OldRow<Stored>, time: number): void {
    if (before[0] !== undefined) {
      this.rows.delete(key);
    }
    if (this.published) {
      emitChange(this.#consumers.outputs, this.#format, "d", time, before, undefined);
    }
  }

  /** Emits all rows as the table's snapshot. Call it from the function that `SourceContext.start` is given. */
  *publish(time: number): Coroutine {
    yield* this.#scan((_, row) =>
      emitChange(this.#consumers.outputs, this.#format, "r", time, undefined, row),
    );
    this.published = true;
  }

  /** Does all that `Source.replay` must for this table: `reinsert`, and then `refresh` if the job needs it. */
  *replay(): Coroutine {
    yield* this.reinsert();
    if (this.published && this.#consumers.isStale) {
      yield* this.refresh();
    }
  }

  /** Inserts every row, in its present version, into the operators whose state is being computed again. */
  *reinsert(): Coroutine {
    const { replays } = this.#consumers;
    if (this.published && replays.length > 0) {
      yield* this.#scan((_, row) =>
        emitChange(replays, this.#format, "r", Number.NEGATIVE_INFINITY, undefined, row),
      );
    }
  }

  /** Updates every row to its next revision, so that the job gets it with the columns that it now needs. */
  refresh(): Coroutine {
    return this.#scan((key, before) => {
      const earliest = this.#options.timeOf?.(before[1]) ?? Number.NEGATIVE_INFINITY;
      const time = Math.max(earliest, this.#context.watermark + 1);
      const after: VersionedRow<Stored> = [nextRevision(before[0]), before[1]];
      this.rows.set(key, after);
      emitChange(this.#consumers.tableOutputs, this.#format, "u", time, before, after);
    });
  }

  *#scan(visit: (key: Key, row: VersionedRow<Stored>) => void): Coroutine {
    // The quicker `scan` allows no change meanwhile. That holds for `publish`, the only caller before the job has started.
    for (const [key, row] of this.#context.started ? this.rows.entries() : this.rows.scan()) {
      this.#options.onScan?.(key, row[1]);
      visit(key, row);
      if (this.#context.scheduler.shouldYield()) {
        yield;
      }
    }
  }

  /** Begins a transaction, and gives the time that a change committed at `time` has in the job. */
  #beginChange(time: number): number {
    if (this.#context.started && !this.published) {
      throw this.#misuse(
        "the job has started without this table's rows. Call publish from context.start, and start with --rebuild.",
      );
    }
    if (!Number.isFinite(time)) {
      throw this.#misuse(`${excerpt(time)} cannot be a change's time. Give epoch milliseconds.`);
    }
    this.#context.begin();
    return Math.max(time, this.#context.watermark + 1);
  }

  #keyOf(value: unknown): Key {
    const key = toKey(value);
    if (key === undefined || key === null) {
      const advice = "Give text, a number, a bigint, a boolean, a date, bytes, or an array of those.";
      throw this.#misuse(`${excerpt(value)} cannot be a row's key. ${advice}`);
    }
    return key;
  }

  #misuse(problem: string): JobError {
    return new JobError("fatal", `${this.#format.name}: ${problem}`);
  }
}

function project(row: Row, projection: ReadonlySet<string> | undefined): Row {
  return projection === undefined
    ? { ...row }
    : Object.fromEntries(Object.entries(row).filter(([name]) => projection.has(name)));
}

/** Without a projection the job reads every column, and the caller has already found the rows to be different. */
function differIn(projection: ReadonlySet<string> | undefined, before: Row, after: Row): boolean {
  return projection?.values().some((name) => !sameValue(before[name], after[name])) ?? true;
}

import type { Work } from "../../data/change.ts";
import type { Envelope, Operation } from "../../data/event.ts";
import { excerpt } from "../../data/json.ts";
import { sameValue } from "../../data/row.ts";
import type { Row } from "../../data/schema.ts";
import { nextRevision } from "../../data/version.ts";
import { JobError } from "../../errors.ts";
import type { SourceContext } from "../source.ts";
import { type FeedOutput, feed, type RowOrigin, type StoredRow } from "./feed.ts";
import type { LogCursor } from "./log-cursor.ts";
import type { CapturedTable, TableSchema, Values } from "./reader.ts";
import { type RowBuilder, type RowForm, rowBuilderOf } from "./row-builder.ts";
import { type Entry, RowIndex } from "./row-index.ts";

/** What is stored of a table beside its rows. */
export interface TableRecord {
  readonly request: number;
  readonly schema: TableSchema;
  /** Names the rows' collections. Each snapshot has new ones. */
  readonly generation: number;
  /** Debezium's fields for the snapshot's position. */
  readonly source: Record<string, unknown>;
}

/** How a job reads the tables of one request. */
export interface TableUse extends RowForm {
  readonly from: "snapshot" | "latest";
  readonly outputs: readonly FeedOutput[];
}

/**
 * The source's own copy of one table. It supplies what the log leaves out: old rows, unchanged values, the
 * rows that a TRUNCATE removed. It also turns a second snapshot into a difference from the first.
 */
export class RowCopy implements CapturedTable, RowOrigin<Values> {
  readonly schema: TableSchema;
  readonly name: string;
  readonly build: RowBuilder;
  readonly record: TableRecord;
  /** False while its snapshot loads. Then it emits nothing, and takes a change that it already has. */
  published: boolean;

  readonly #context: SourceContext;
  readonly #cursor: LogCursor;
  readonly #use: TableUse;
  readonly #index: RowIndex;
  /** The published copy that this one's snapshot replaces. */
  #replaced: RowCopy | undefined;

  constructor(context: SourceContext, cursor: LogCursor, use: TableUse, record: TableRecord) {
    this.record = record;
    this.schema = record.schema;
    this.name = record.schema.table;
    this.build = rowBuilderOf(record.schema, use);
    this.published = context.started;
    this.#context = context;
    this.#cursor = cursor;
    this.#use = use;
    this.#index = new RowIndex(context.store, String(record.generation), record.schema);
  }

  /** Begins a snapshot, in place of `earlier`. */
  replace(earlier: RowCopy | undefined): void {
    this.published = false;
    if (earlier !== undefined) {
      this.#replaced = earlier.published ? earlier : earlier.#replaced;
      earlier.#index.drop();
    }
  }

  insert(values: Values): void {
    this.#context.begin();
    if (this.published && this.schema.key.length > 0 && this.#find(values) !== undefined) {
      throw this.#mismatch("inserts a row that is already there", values);
    }

    const entry: Entry = [this.#context.store.nextId(), values];
    this.#index.put(entry);
    this.#emit("c", undefined, entry);
  }

  update(before: Values | null, after: Values): void {
    this.#context.begin();
    const old = this.#find(before ?? after);
    if (old === undefined) {
      this.#updateUnknown(before, after);
      return;
    }

    const values = fillGaps(after, old[1]);
    const keyless = this.schema.key.length === 0;
    if (before !== null && !keyless && this.#index.locate(values) !== this.#index.locate(old[1])) {
      // As in Debezium, a new key is a delete and an insert, so that every event names the key it affects.
      this.delete(old[1]);
      this.insert(values);
      return;
    }

    if (keyless) {
      this.#index.remove(old[1]);
    }
    const entry: Entry = [nextRevision(old[0]), values];
    this.#index.put(entry);
    this.#emit("u", old, entry);
  }

  delete(before: Values): void {
    this.#context.begin();
    const old = this.#find(before);
    if (old === undefined) {
      this.#allowUnknown("deletes", before);
    } else {
      this.#index.remove(old[1]);
    }
    this.#emit("d", old ?? [undefined, before.map((value) => value ?? null)], undefined);
  }

  async truncate(): Promise<void> {
    for (const [, [, values]] of this.#index.rows.entries()) {
      // Deleting one of several equal rows takes the last, so each turn may have to take more than one.
      while (this.#find(values) !== undefined) {
        this.delete(values);
      }
      await this.#context.ready();
    }
  }

  /** Ends the snapshot, and emits what it changed. New rows come out with `op`. */
  *publish(op: "r" | "c", time: number): Work {
    const { outputs } = this.#use;
    const { rows } = this.#index;
    const replaced = this.#replaced;

    for (const [key, old] of replaced === undefined ? [] : replaced.#index.rows.entries()) {
      if (rows.get(key) === undefined) {
        feed(outputs, this, "d", time, old, undefined, replaced);
      }
      if (this.#context.pace.due()) {
        yield;
      }
    }

    for (const [key, entry] of rows.entries()) {
      const old = replaced === undefined ? undefined : replaced.#index.rows.get(key);
      if (old === undefined) {
        feed(outputs, this, op, time, undefined, entry);
      } else if (sameValue(replaced?.build(old[1]), this.build(entry[1]))) {
        rows.set(key, [old[0], entry[1]]);
      } else {
        const revised: Entry = [nextRevision(old[0]), entry[1]];
        rows.set(key, revised);
        feed(outputs, this, "u", time, old, revised, replaced);
      }
      if (this.#context.pace.due()) {
        yield;
      }
    }

    this.published = true;
    this.#replaced = undefined;
  }

  provenance(op: Operation, time: number): Pick<Envelope<Row>, "source" | "transaction"> {
    return this.#cursor.provenance(this.schema, this.published ? undefined : this.record.source, op, time);
  }

  #find(values: Values): Entry | undefined {
    return this.#index.rows.get(this.#index.locate(values));
  }

  #updateUnknown(before: Values | null, after: Values): void {
    this.#allowUnknown("updates", before ?? after);

    const values = fillGaps(after, before ?? []);
    if (!values.includes(undefined)) {
      const entry: Entry = [this.#context.store.nextId(), values];
      this.#index.put(entry);
      this.#emit("u", before === null || before.includes(undefined) ? undefined : [undefined, before], entry);
    } else if (this.published) {
      const missing = this.schema.columns[values.indexOf(undefined)]?.name;
      const problem = `an update left "${missing}" out of the log, and with from: "latest" its value is unknown`;
      throw new JobError(
        "fatal",
        `${this.name}: ${problem}. Leave it out with columns, or use from: "snapshot".`,
      );
    }
  }

  #allowUnknown(verb: string, values: Values): void {
    if (this.published && this.#use.from === "snapshot") {
      throw this.#mismatch(`${verb} a row that is not there`, values);
    }
  }

  #mismatch(problem: string, values: Values): JobError {
    const cause = "The table has been changed in a way that its log does not show.";
    return new JobError(
      "fatal",
      `${this.name}: the log ${problem}: ${excerpt(values)}. ${cause} Start with --rebuild.`,
    );
  }

  #emit(op: Operation, before: StoredRow<Values> | undefined, after: Entry | undefined): void {
    if (this.published) {
      feed(this.#use.outputs, this, op, this.#cursor.time, before, after);
    }
  }
}

/** Takes the values that the log left out from the old row. */
function fillGaps(values: Values, old: Values): Values {
  for (let column = 0; column < values.length; column++) {
    if (values[column] === undefined) {
      values[column] = old[column];
    }
  }
  return values;
}

import type { Work } from "../../data/change.ts";
import { failurePoint } from "../../failure-points.ts";
import type { ValueState } from "../../state/value-state.ts";
import type { SourceContext, SourceProgress } from "../source.ts";
import { Lag } from "./lag.ts";
import { LogCursor } from "./log-cursor.ts";
import { Progress } from "./progress.ts";
import type { Bridge, Capture, CapturedTable, TableSchema, Transaction } from "./reader.ts";
import { Repair } from "./repair.ts";
import { RowCopy, type TableRecord, type TableUse } from "./row-copy.ts";
import type { Dialect } from "./settings.ts";

/** Stands between a database's reader and the runtime, and holds the copies of its tables. */
export class DatabaseCapture implements Capture {
  readonly signal: AbortSignal;
  readonly #context: SourceContext;
  readonly #uses: readonly TableUse[];
  readonly #cursor: LogCursor;
  readonly #records: ValueState<TableRecord>;
  readonly #copies = new Map<string, RowCopy>();
  /** All repairs are one transaction, so that no epoch shows some tables before it and some after. */
  readonly #repairs = new Map<string, Repair>();
  readonly #progress: Progress;
  readonly #lag = new Lag();
  #position: unknown;

  constructor(context: SourceContext, dialect: Dialect, uses: readonly TableUse[]) {
    this.signal = context.signal;
    this.#context = context;
    this.#uses = uses;
    this.#cursor = new LogCursor(dialect);
    this.#records = context.store.values("tables");
    this.#progress = new Progress((message) => context.log(message));

    for (const [, record] of this.#records.entries()) {
      this.#hold(record, context.started);
    }
  }

  tables(request: number): readonly CapturedTable[] {
    return [...this.#copies.values()].filter((copy) => copy.record.request === request);
  }

  snapshot(
    request: number,
    schema: TableSchema,
    source: Record<string, unknown>,
    reason: string,
    isLogUnbroken = false,
  ): CapturedTable {
    const context = this.#context;
    context.begin();
    failurePoint("snapshot-begun");

    const record: TableRecord = {
      request,
      schema,
      source: { ...source },
      generation: context.store.nextId(),
    };
    const id = idOf(record);
    const earlier = this.#copies.get(id);
    const copy = this.#hold(record, false);
    this.#records.set(id, record);

    if (earlier?.published === false) {
      earlier.index.drop();
    }
    if (context.started) {
      const repair = this.#repairs.get(id) ?? new Repair(context, earlier, copy);
      this.#repairs.set(id, repair);
      repair.begin(copy, reason, isLogUnbroken);
    }
    return copy;
  }

  redefine(request: number, schema: TableSchema, definition: unknown): void {
    const id = idOf({ request, schema });
    const { record } = this.#copies.get(id) as RowCopy;

    this.#context.begin();
    Object.assign(record.schema, { definition });
    this.#records.set(id, { ...record });
  }

  bridge(request: number, schema: TableSchema): Bridge | undefined {
    return this.#repairs.get(idOf({ request, schema }))?.bridge;
  }

  async publish(): Promise<void> {
    const context = this.#context;
    this.#progress.finish(this.#copies.values());
    await context.start((time) => this.#publishFirst(time));

    if (this.#repairs.size > 0) {
      for (const _ of this.#publishRepairs()) {
        await context.ready();
      }
      this.checkpoint(this.#position);
    }
    context.connected();
  }

  begin(transaction: Transaction): void {
    this.#cursor.begin(transaction, this.#context.watermark);
  }

  checkpoint(position: unknown): void {
    this.#position = position;
    if (this.#repairs.size === 0) {
      // The next transaction may have the same time.
      this.#advance(this.#cursor.time);
      this.#context.checkpoint(position);
    }
  }

  ready(): Promise<void> | undefined {
    this.#progress.tick();
    return this.#context.ready();
  }

  quiet(time: number): void {
    this.#lag.confirmed(time);
    this.#advance(time);
  }

  caughtUp(): void {
    this.#context.caughtUp();
  }

  log(message: string): void {
    this.#context.log(message);
  }

  behind(bytes: number, time: number): void {
    this.#lag.measured(bytes, time);
  }

  estimate(table: CapturedTable, rows: number): void {
    this.#progress.estimate(table, rows);
  }

  loaded(table: CapturedTable): void {
    this.#progress.loaded(table);
  }

  /** The lag, and the snapshots that are under way. */
  progress(): SourceProgress {
    const loading = [...this.#copies.values()].filter((copy) => !copy.published);
    return {
      ...(this.#context.started && this.#lag.of(this.#context.watermark)),
      snapshots: loading.map((copy) => this.#progress.describe(copy)),
    };
  }

  #advance(time: number): void {
    if (this.#context.started && this.#repairs.size === 0) {
      this.#context.advance(Math.floor(time) - 1);
    }
  }

  #hold(record: TableRecord, published: boolean): RowCopy {
    const copy = new RowCopy(this.#context, this.#cursor, this.#uses[record.request] as TableUse, record);
    copy.published = published;
    this.#copies.set(idOf(record), copy);

    if (!published) {
      this.#progress.watch(copy);
    }
    return copy;
  }

  /** Small tables go first. An outer join would otherwise emit each row of a large one alone, then retract it. */
  *#publishFirst(time: number): Work {
    for (const copy of [...this.#copies.values()].sort((a, b) => a.index.rows.size - b.index.rows.size)) {
      yield* copy.publish(time);
    }
    this.#context.advance(time - 1);
  }

  *#publishRepairs(): Work {
    for (const repair of this.#repairs.values()) {
      yield* repair.publish();
    }
    this.#repairs.clear();
  }
}

function idOf({ request, schema }: Pick<TableRecord, "request" | "schema">): string {
  return JSON.stringify([request, schema.database, schema.schema, schema.table]);
}

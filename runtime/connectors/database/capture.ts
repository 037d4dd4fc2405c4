import type { Work } from "../../data/change.ts";
import { JobError } from "../../errors.ts";
import { failurePoint } from "../../failure-points.ts";
import type { ValueState } from "../../state/value-state.ts";
import type { SourceContext } from "../source.ts";
import { LogCursor } from "./log-cursor.ts";
import type { Capture, CapturedTable, TableSchema, Transaction } from "./reader.ts";
import { RowCopy, type TableRecord, type TableUse } from "./row-copy.ts";
import type { Dialect } from "./settings.ts";

/** How a job reads the tables of one request, and whether a gap in their log must stop it. */
export interface CaptureUse extends TableUse {
  readonly stopsAtGap: boolean;
}

/** Stands between a database's reader and the runtime, and holds the copies of its tables. */
export class DatabaseCapture implements Capture {
  readonly signal: AbortSignal;
  readonly #context: SourceContext;
  readonly #uses: readonly CaptureUse[];
  readonly #cursor: LogCursor;
  readonly #records: ValueState<TableRecord>;
  readonly #copies = new Map<string, RowCopy>();
  /** A repair is one transaction, so that no epoch shows some tables before it and some after. */
  #repairing = false;
  #position: unknown;

  constructor(context: SourceContext, dialect: Dialect, uses: readonly CaptureUse[]) {
    this.signal = context.signal;
    this.#context = context;
    this.#uses = uses;
    this.#cursor = new LogCursor(dialect);
    this.#records = context.store.values("tables");

    for (const [, record] of this.#records.entries()) {
      this.#copies.set(idOf(record), this.#open(record));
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
  ): CapturedTable {
    const context = this.#context;
    if (context.started) {
      this.#allowRepair(request, schema, reason);
    }
    context.begin();
    failurePoint("snapshot-begun");

    const record: TableRecord = {
      request,
      schema,
      source: { ...source },
      generation: context.store.nextId(),
    };
    const copy = this.#open(record);
    copy.replace(this.#copies.get(idOf(record)));
    this.#copies.set(idOf(record), copy);
    this.#records.set(idOf(record), record);
    return copy;
  }

  async publish(): Promise<void> {
    const context = this.#context;
    await context.start((time) => this.#publishCopies("r", time));

    if (this.#repairing) {
      for (const _ of this.#publishCopies("c", Math.max(this.#cursor.time, context.watermark + 1))) {
        await context.ready();
      }
      this.#repairing = false;
      this.checkpoint(this.#position);
    }
    context.connected();
  }

  begin(transaction: Transaction): void {
    this.#cursor.begin(transaction, this.#context.watermark);
  }

  checkpoint(position: unknown): void {
    this.#position = position;
    if (!this.#repairing) {
      // The next transaction may have the same time.
      this.quiet(this.#cursor.time);
      this.#context.checkpoint(position);
    }
  }

  ready(): Promise<void> | undefined {
    return this.#context.ready();
  }

  quiet(time: number): void {
    if (this.#context.started && !this.#repairing) {
      this.#context.advance(Math.floor(time) - 1);
    }
  }

  caughtUp(): void {
    this.#context.caughtUp();
  }

  log(message: string): void {
    this.#context.log(message);
  }

  #open(record: TableRecord): RowCopy {
    return new RowCopy(this.#context, this.#cursor, this.#uses[record.request] as CaptureUse, record);
  }

  #allowRepair(request: number, { table }: TableSchema, reason: string): void {
    const why = `${table}: ${reason.replace(/\.$/, "")}.`;
    if (this.#uses[request]?.stopsAtGap) {
      throw new JobError(
        "fatal",
        `${why} A new snapshot would restore its rows, but not the events in between, and this job reads its ` +
          'events. To go on without them, give the table { onGap: "repair" } and start with --keep-state.',
      );
    }
    this.#repairing = true;
    this.log(`${why} Taking a new snapshot.`);
  }

  *#publishCopies(op: "r" | "c", time: number): Work {
    for (const copy of this.#copies.values()) {
      if (!copy.published) {
        yield* copy.publish(op, time);
      }
    }
    this.#context.advance(time - 1);
  }
}

function idOf({ request, schema }: TableRecord): string {
  return JSON.stringify([request, schema.database, schema.schema, schema.table]);
}

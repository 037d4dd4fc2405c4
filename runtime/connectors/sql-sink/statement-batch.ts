// Packs encoded rows into batches, and each batch into bulk statements. A batch goes to the server in one round trip.

import type { EncodedRow } from "./row-encoder.ts";
import type { StatementTemplate } from "./target.ts";

const MOST_ROWS = 2000;
/** A load takes two round trips, so it holds as much as this many other batches. */
const BATCHES_IN_LOAD = 4;
/** The characters of SQL that may surround a cell. */
const CELL_OVERHEAD = 8;
/** Deletes and updates run before inserts, so that a row gives up its unique values before another takes them. */
const ORDER: readonly StatementTemplate["verb"][] = ["find", "read", "compare", "delete", "update", "insert"];

/** The rows of one statement. */
export interface BulkStatement {
  readonly template: StatementTemplate;
  readonly rows: EncodedRow[];
}

/** The rows of one round trip or one load, and roughly their length in characters. */
export interface StatementBatch {
  readonly rows: EncodedRow[];
  size: number;
  /** Set if the rows are inserts with one template, for the `BulkLoader`. */
  readonly isLoad?: boolean;
}

/** Roughly the characters that a row adds to a statement. */
export function sizeOf({ cells }: EncodedRow): number {
  return cells.reduce((size, cell) => size + CELL_OVERHEAD + (cell?.length ?? 0), 0);
}

/** Sorts one table's statements into the order in which they must run. */
export function byVerb(a: Pick<BulkStatement, "template">, b: Pick<BulkStatement, "template">): number {
  return ORDER.indexOf(a.template.verb) - ORDER.indexOf(b.template.verb);
}

/**
 * Packs rows into batches of at most `limit` characters, as each is asked for. A larger row gets a batch to itself.
 *
 * Inserts whose template passes `canLoad` are set aside, and become a load if they come to more than a batch. They keep
 * their order among all inserts. Updates and deletes may overtake them, as they do within a batch.
 */
export function* batchesOf(
  rows: Iterable<EncodedRow>,
  limit: number,
  canLoad: (template: StatementTemplate) => boolean = () => false,
): Generator<StatementBatch> {
  const packer = new BatchPacker(limit);
  for (const row of rows) {
    packer.add(row, canLoad(row.template));
    if (packer.full.length > 0) {
      yield* packer.full.splice(0);
    }
  }

  packer.finish();
  yield* packer.full;
}

class BatchPacker {
  /** The batches that are ready to be sent, in order. */
  readonly full: StatementBatch[] = [];
  readonly #limit: number;
  #batch: StatementBatch = { rows: [], size: 0 };
  #load: StatementBatch = { rows: [], size: 0, isLoad: true };

  constructor(limit: number) {
    this.#limit = limit;
  }

  add(row: EncodedRow, canLoad: boolean): void {
    const size = sizeOf(row);
    const joinsLoad = canLoad && size <= this.#limit;
    const continuesLoad =
      joinsLoad &&
      row.template === this.#load.rows[0]?.template &&
      this.#hasRoom(this.#load, size, BATCHES_IN_LOAD);
    if (row.template.verb === "insert" && !continuesLoad) {
      this.#closeLoad();
    }

    if (joinsLoad) {
      this.#load.rows.push(row);
      this.#load.size += size;
    } else {
      this.#addToBatch(row, size);
    }
  }

  finish(): void {
    this.#closeLoad();
    this.#closeBatch();
  }

  #addToBatch(row: EncodedRow, size: number): void {
    if (!this.#hasRoom(this.#batch, size, 1)) {
      this.#closeBatch();
    }
    this.#batch.rows.push(row);
    this.#batch.size += size;
  }

  #closeBatch(): void {
    if (this.#batch.rows.length > 0) {
      this.full.push(this.#batch);
      this.#batch = { rows: [], size: 0 };
    }
  }

  #closeLoad(): void {
    const load = this.#load;
    if (load.rows.length === 0) {
      return;
    }

    this.#load = { rows: [], size: 0, isLoad: true };
    if (this.#hasRoom(load, 0, 1)) {
      for (const row of load.rows) {
        this.#addToBatch(row, sizeOf(row));
      }
    } else {
      this.#closeBatch();
      this.full.push(load);
    }
  }

  /** Whether it stays within the limits of that many batches when it gains a row of this size. */
  #hasRoom({ rows, size }: StatementBatch, added: number, batches: number): boolean {
    return rows.length < MOST_ROWS * batches && size + added <= this.#limit * batches;
  }
}

/** With `keepsOrder`, only neighbouring rows share a statement, so that an auto-increment column numbers events in order. */
export function statementsOf({ rows }: StatementBatch, keepsOrder: boolean): BulkStatement[] {
  const statements: BulkStatement[] = [];
  const byTemplate = new Map<StatementTemplate, BulkStatement>();

  for (const row of rows) {
    let statement = keepsOrder ? statements.at(-1) : byTemplate.get(row.template);
    if (statement?.template !== row.template) {
      statement = { template: row.template, rows: [] };
      byTemplate.set(row.template, statement);
      statements.push(statement);
    }
    statement.rows.push(row);
  }
  return statements.sort(byVerb);
}

import { isDeepStrictEqual } from "node:util";

/** The rows of one table, under the rules of `CapturedTable`. A change that does not fit throws. */
class RecordedTable {
  rows = [];
  /** Set for a snapshot that was cut off: the log is replayed over it. */
  forgiving = false;

  constructor(schema) {
    this.schema = schema;
  }

  find(values) {
    return this.rows[this.#find(values)];
  }

  insert(values) {
    const at = this.schema.key.length > 0 ? this.#find(values) : -1;
    if (at !== -1 && !this.forgiving) {
      throw new Error(`inserted twice: ${Bun.inspect(values)}`);
    }
    this.rows[at === -1 ? this.rows.length : at] = values;
  }

  update(before, after) {
    const old = this.delete(before ?? after);
    this.insert(after.map((value, index) => (value === undefined ? old[index] : value)));
  }

  delete(before) {
    const at = this.#find(before);
    if (at === -1 && !this.forgiving) {
      throw new Error(`no such row: ${Bun.inspect(before)}`);
    }
    return at === -1 ? undefined : this.rows.splice(at, 1)[0];
  }

  async truncate() {
    this.rows = [];
  }

  copy() {
    return Object.assign(new RecordedTable(structuredClone(this.schema)), { rows: [...this.rows] });
  }

  objects() {
    const names = this.schema.columns.map(({ name }) => name);
    return this.rows.map((row) => Object.fromEntries(names.map((name, index) => [name, row[index]])));
  }

  #find(values) {
    const { key } = this.schema;
    return this.rows.findIndex((row) =>
      key.length > 0 ? key.every((index) => row[index] === values[index]) : isDeepStrictEqual(row, values),
    );
  }
}

/**
 * A `Capture` that records what a reader does. It is stricter than the engine: it never forgives a repeated or
 * missing row, since this reader's hand-over is exact, but in a snapshot that was cut off.
 */
export class Recorder {
  controller = new AbortController();
  signal = this.controller.signal;

  /** The tables and the position at the last checkpoint that counts. */
  saved;
  /** `table: reason` for each snapshot after the first publish. */
  repairs = [];
  /** The table of each snapshot that was begun. */
  snapshots = [];
  transactions = [];
  quietTimes = [];
  logs = [];
  isCaughtUp = false;

  /** Set these to hold the reader up, or to look at each checkpoint. */
  pause;
  publishing;
  onCheckpoint;

  #tables;
  #repairing = false;
  #position;

  constructor(saved = { tables: [], position: undefined, started: false }) {
    this.saved = saved;
    this.#position = saved.position;
    this.#tables = saved.tables.map(({ request, table }) => ({ request, table: table.copy() }));
    for (const { table } of this.#tables) {
      table.forgiving = !saved.started;
    }
  }

  /** A request's rows at the last checkpoint that counts. */
  rows(request = 0) {
    return this.saved.tables
      .filter((entry) => entry.request === request)
      .flatMap(({ table }) => table.objects());
  }

  tables(request) {
    return this.#tables.filter((entry) => entry.request === request).map(({ table }) => table);
  }

  snapshot(request, schema, _source, reason) {
    this.snapshots.push(schema.table);
    if (this.saved.started) {
      this.#repairing = true;
      this.repairs.push(`${schema.table}: ${reason}`);
    }

    const replaced = this.tables(request).find(
      (table) => table.schema.schema === schema.schema && table.schema.table === schema.table,
    );
    const table = new RecordedTable(schema);
    this.#tables = [...this.#tables.filter((entry) => entry.table !== replaced), { request, table }];
    return table;
  }

  described() {}

  previousCopy() {}

  async publish() {
    await this.publishing;
    this.#repairing = false;
    for (const { table } of this.#tables) {
      table.forgiving = false;
    }
    this.#save(true);
  }

  begin({ time, id, source }) {
    this.transactions.push({ time, id, source: { ...source } });
  }

  checkpoint(position) {
    this.#position = structuredClone(position);
    if (!this.#repairing) {
      this.#save(this.saved.started);
    }
  }

  ready() {
    return this.pause;
  }

  behind() {}

  quiet(time) {
    this.quietTimes.push(time);
  }

  caughtUp() {
    this.isCaughtUp = true;
  }

  log(message) {
    this.logs.push(message);
  }

  #save(started) {
    const tables = this.#tables.map(({ request, table }) => ({ request, table: table.copy() }));
    this.saved = { tables, position: this.#position, started };
    this.onCheckpoint?.(this.saved);
  }
}

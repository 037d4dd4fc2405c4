import { LogMismatch } from "../../../runtime/connectors/cdc/gap.ts";

const spell = (values) => Bun.inspect(values);

/** One table under the rules of `CapturedTable`: forgiving until it is published, and strict afterwards. */
class RecordedTable {
  /** The copies of each row, by key, or by all values where there is none. */
  #rows = new Map();
  #recorder;
  isLoading = true;

  constructor(recorder, request, schema) {
    this.#recorder = recorder;
    this.request = request;
    this.schema = structuredClone(schema);
  }

  find(values) {
    return this.#rows.get(this.#keyOf(values))?.[0];
  }

  findAll(grouping, group) {
    return [...this.#rows.values()].flat().filter((row) => grouping(row) === group);
  }

  insert(values) {
    this.#recorder.inserts++;
    const key = this.#keyOf(values);
    const copies = this.#rows.get(key) ?? [];
    const isKeyed = this.schema.key.length > 0;
    if (isKeyed && copies.length > 0 && !this.isLoading) {
      throw new LogMismatch("fatal", `inserted twice: ${key}`);
    }
    if (values.includes(undefined)) {
      throw new Error(`a value is missing: ${spell(values)}`);
    }

    this.#set(key, isKeyed ? [values] : [...copies, values]);
  }

  update(before, after) {
    const old = this.delete(before ?? after);
    this.insert(after.map((value, index) => (value === undefined ? old[index] : value)));
  }

  delete(before) {
    const key = this.#keyOf(before);
    const [row, ...others] = this.#rows.get(key) ?? [];
    if (row === undefined && !this.isLoading) {
      throw new LogMismatch("fatal", `no such row: ${key}`);
    }

    this.#set(key, others);
    return row;
  }

  async truncate() {
    for (const key of [...this.#rows.keys()]) {
      this.#set(key, []);
    }
  }

  objects() {
    const names = this.schema.columns.map(({ name }) => name);
    return [...this.#rows.values()]
      .flat()
      .map((row) => Object.fromEntries(names.map((name, at) => [name, row[at]])));
  }

  #keyOf(values) {
    const { key } = this.schema;
    return spell(key.length > 0 ? key.map((index) => values[index]) : values);
  }

  #set(key, copies) {
    const previous = this.#rows.get(key) ?? [];
    this.#recorder.onRollback(() => this.#rows.set(key, previous));
    this.#rows.set(key, copies);
  }
}

/** A `Capture` that records what a reader does, and that can go back to its last checkpoint as the engine does. */
export class Recorder {
  signal;
  position;
  /** `table: reason` for each snapshot after the first publish. */
  repairs = [];
  transactions = [];
  quietTimes = [];
  messages = [];
  inserts = 0;
  isCaughtUp = false;
  isStarted = false;

  /** Set these to hold the reader up, or to look at each state that a job could see. */
  pause;
  publishing;
  onVisible;

  #tables = [];
  #undo = [];
  #isRepairing = false;
  #latest;

  rows(request = 0) {
    return this.tables(request).flatMap((table) => table.objects());
  }

  onRollback(step) {
    this.#undo.push(step);
  }

  rollBack() {
    for (const step of this.#undo.splice(0).reverse()) {
      step();
    }
    this.#isRepairing = false;
    this.isCaughtUp = false;
  }

  tables(request) {
    return this.#tables.filter((table) => table.request === request);
  }

  snapshot(request, schema, _source, reason) {
    if (this.isStarted) {
      this.repairs.push(`${schema.table}: ${reason}`);
    }
    this.#isRepairing = this.isStarted;

    const previous = this.#tables;
    this.onRollback(() => {
      this.#tables = previous;
    });

    const table = new RecordedTable(this, request, schema);
    const isReplaced = (old) =>
      old.request === request && old.schema.database === schema.database && old.schema.table === schema.table;
    this.#tables = [...previous.filter((old) => !isReplaced(old)), table];
    return table;
  }

  described() {}

  previousCopy() {}

  redefine(_request, schema, definition) {
    const previous = schema.definition;
    this.onRollback(() => Object.assign(schema, { definition: previous }));
    schema.definition = definition;
  }

  async publish() {
    await this.publishing;
    for (const table of this.#tables) {
      table.isLoading = false;
    }
    this.isStarted = true;
    this.#isRepairing = false;
    this.checkpoint(this.#latest);
  }

  begin({ time, id, source }) {
    this.transactions.push({ time, id, source: { ...source } });
  }

  checkpoint(position) {
    this.#latest = position;
    if (this.#isRepairing) {
      return;
    }

    this.position = structuredClone(position);
    this.#undo = [];
    if (this.isStarted) {
      this.onVisible?.();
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
    this.messages.push(message);
  }
}

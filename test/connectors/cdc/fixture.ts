import { expect } from "bun:test";
import { randomBytes } from "node:crypto";
import { databaseSource } from "../../../runtime/connectors/cdc/source.ts";
import { parseSettings } from "../../../runtime/connectors/connection/settings.ts";
import { createReader as mySqlReader } from "../../../runtime/connectors/mysql/reader.ts";
import { createReader as postgresReader } from "../../../runtime/connectors/postgres/reader.ts";
import { MapState } from "../../../runtime/state/map-state.ts";
import { eventually } from "../../support/eventually.ts";
import { sorted } from "../../support/job.ts";
import { sharedPostgres } from "../../support/servers.ts";
import { smallStorage } from "../../support/storage.ts";
import { sharedServer, UNSUPPORTED_TYPE } from "../mysql/servers.ts";
import { postgresVersion } from "../postgres/fixture.ts";

export const DIALECTS = ["postgres", "mysql"];
export const TABLE = `CREATE TABLE t (id int PRIMARY KEY, u int, v varchar(10));
  INSERT INTO t VALUES (1, 10, 'a'), (2, 20, 'b');`;
/** A column `g` that cannot be captured. PostgreSQL 18 logs a stored column, and before it there is no other kind. */
export const UNCAPTURABLE = {
  postgres: `g int GENERATED ALWAYS AS (id + 1) ${(await postgresVersion()) < 18 ? "STORED" : "VIRTUAL"}`,
  mysql: `g ${UNSUPPORTED_TYPE}`,
};

const VALUES = { decimals: "string", bigints: "bigint", timestamps: "string", json: "string" };
const USE = { projection: undefined, watched: [], ordered: [], watchesNames: false, isStale: false };

/** A database of its own, and the committed state of one source that reads it. Declare it with `await using`. */
export async function fixture(dialect, sql = TABLE) {
  const server = await (dialect === "postgres" ? sharedPostgres() : sharedServer());
  const site = new SourceFixture(dialect, await server.createDatabase());
  await site.query(sql);
  return site;
}

/** A read is the options of `table()`, a `ColumnUse`, and perhaps a `view`, `isReplayed` and another `url`. */
class SourceFixture {
  /** `changes` holds `{ read, row, time, version, weight }` for all that was emitted. */
  committed = { collections: {}, changes: [], position: undefined, started: false, watermark: -Infinity };
  identity = { name: "test", stateId: randomBytes(16).toString("hex") };
  ids = 0;
  attempts = [];

  constructor(dialect, database) {
    this.dialect = dialect;
    this.database = database;
  }

  /** Runs each text in a transaction of its own, and gives the rows of the last. */
  async query(...texts) {
    let rows = [];
    for (const text of texts) {
      rows = await this.database.query(text);
    }
    return rows;
  }

  /** Creates and checks the source, as each attempt at a job does. */
  async open(...reads) {
    const attempt = new Attempt(this, reads);
    this.attempts.push(attempt);
    attempt.schemas = await attempt.source.check(this.committed.position);
    return attempt;
  }

  async start(...reads) {
    return await (await this.open(...reads)).run();
  }

  async catchUp(...reads) {
    const attempt = await this.start(...reads);
    await attempt.stop();
    return attempt;
  }

  changes(read = 0) {
    return this.committed.changes.filter((change) => change.read === read);
  }

  /** The flat events after the snapshot, without their times. */
  events(read = 0) {
    return this.changes(read).flatMap(({ row: { ts_ms: _, ...event } }) => (event.op === "r" ? [] : [event]));
  }

  /** A table's rows by their versions. Retracting a version that is not there fails. */
  versions(read = 0) {
    const rows = new Map();
    for (const { row, version, weight } of this.changes(read)) {
      expect(rows.has(version)).toBe(weight < 0);
      if (weight < 0) {
        rows.delete(version);
      } else {
        rows.set(version, row);
      }
    }
    return rows;
  }

  async expectRows(select, read = 0) {
    expect(sorted(this.versions(read).values())).toEqual(sorted(await this.query(select)));
  }

  async [Symbol.asyncDispose]() {
    await Promise.all(this.attempts.map((attempt) => attempt.stop()));
    await this.database.drop();
  }
}

/** A source and its context. As in the engine, what follows the last checkpoint is lost. */
class Attempt {
  controller = new AbortController();
  signal = this.controller.signal;
  scheduler = { shouldYield: () => true };
  inTransaction = false;
  isCaughtUp = false;
  messages = [];
  /** All that was emitted, committed or not. */
  emitted = [];
  replayed = [];
  /** Resolves with what `run` threw. */
  outcome;
  #site;
  #collections;
  #earlier;
  #failure;

  constructor(site, reads) {
    const { collections, changes, started, watermark } = structuredClone(site.committed);
    const recorder = (list, read) => (row, time, version, weight) =>
      list.push({ read, row, time, version, weight });

    this.#site = site;
    this.#collections = collections;
    this.#earlier = changes;
    this.started = started;
    this.watermark = watermark;
    this.reads = reads.map(sourceReadOf);
    this.outputs = reads.map((_, read) => recorder(this.emitted, read));
    this.replays = reads.map(({ isReplayed }, read) =>
      isReplayed ? recorder(this.replayed, read) : undefined,
    );
    this.columns = reads.map((read) => ({ ...USE, ...read }));
    this.store = {
      temporaryIndex: () => new MapState(smallStorage()),
      nextId: () => ++site.ids,
      values(name) {
        collections[name] ??= new Map();
        return withScan(collections[name]);
      },
      drop: (name) => delete collections[name],
    };

    const createReader = site.dialect === "postgres" ? postgresReader : mySqlReader;
    const settings = parseSettings(site.dialect, reads[0].url ?? site.database.url, {});
    this.source = databaseSource(createReader, settings, this.reads, site.identity);
  }

  /** Replays, and reads on until it has caught up. */
  async run() {
    const { position } = this.#site.committed;
    Array.from(this.source.replay(this));
    if (position !== undefined) {
      this.checkpoint(position);
    }

    this.outcome = this.source.run(this, position).catch((error) => (this.#failure = error));
    await this.until(() => expect(this.isCaughtUp).toBe(true));
    return this;
  }

  /** Waits for an assertion to pass, and fails at once if the source does. */
  async until(assertion) {
    await eventually(async () => this.#failure ?? (await assertion()));
    if (this.#failure) {
      throw this.#failure;
    }
  }

  async stop() {
    this.controller.abort();
    await this.outcome;
  }

  async start(publish) {
    if (this.started) {
      return;
    }

    Array.from(publish(Date.now()));
    this.started = true;
    this.checkpoint(this.#site.committed.position);
  }

  begin() {
    this.inTransaction = true;
  }

  checkpoint(position) {
    const { started, watermark } = this;
    const changes = [...this.#earlier, ...this.emitted];
    this.inTransaction = false;
    this.#site.committed = structuredClone({
      collections: this.#collections,
      changes,
      position,
      started,
      watermark,
    });
  }

  advance(watermark) {
    this.watermark = Math.max(this.watermark, watermark);
  }

  caughtUp() {
    this.isCaughtUp = true;
  }

  log(message) {
    this.messages.push(message);
  }

  ready() {}

  connected() {}
}

function sourceReadOf({ table = "t", columns, origin, values, view }) {
  const identity = JSON.stringify([String(table), columns, origin, values]);
  const request = { table, columns, origin, identity, from: "snapshot", onGap: "stop" };
  return {
    request: { ...request, values: { ...VALUES, ...values } },
    view,
    historical: false,
    awaited: false,
  };
}

/** Makes a `Map` stand in for a source's collection. The method is not enumerable, so a clone leaves it out. */
function withScan(map) {
  return Object.defineProperty(map, "scan", { value: map.entries, configurable: true });
}

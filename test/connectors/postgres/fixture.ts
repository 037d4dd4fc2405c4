import { expect } from "bun:test";
import { randomBytes } from "node:crypto";
import { parseSettings } from "../../../runtime/connectors/connection/settings.ts";
import { createReader } from "../../../runtime/connectors/postgres/reader.ts";
import { eventually } from "../../support/eventually.ts";
import { sharedPostgres } from "../../support/servers.ts";
import { Recorder } from "./recorder.ts";

export const TABLE = "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a'), (2, 'b');";

/** A database of its own, and one job that reads it. Declare it with `await using`. */
export async function fixture(sql = TABLE, { server = undefined, ...defaults } = {}) {
  const database = await (server ?? (await sharedPostgres())).createDatabase();
  const identity = { name: "test", stateId: randomBytes(16).toString("hex") };
  const runs = [];
  await database.query(sql);

  function reader(overrides = {}) {
    const {
      tables = ["t"],
      options = {},
      url = database.url,
      job = identity,
      readTimeoutMs = undefined,
    } = { ...defaults, ...overrides };
    const requests = tables.map((table) => ({
      columns: undefined,
      from: "snapshot",
      ...(table.table ? table : { table }),
    }));
    return createReader({ ...parseSettings("postgres", url, options), readTimeoutMs }, requests, job);
  }

  /** Starts a run, from `saved` if given. Like the engine, it acknowledges each checkpoint. */
  function launch({ saved = undefined, acknowledge = true, ...overrides } = {}) {
    const run = new Run(reader(overrides), saved, database);
    if (acknowledge) {
      run.onCheckpoint = ({ position }) => run.reader.acknowledge(position);
    }
    runs.push(run);
    return run;
  }

  return {
    database,
    reader,
    launch,
    query: (text, parameters = []) => database.query(text, parameters),
    start: (options = {}) => launch(options).untilCaughtUp(),
    slots: () => database.query("SELECT * FROM pg_replication_slots WHERE database = current_database()"),
    publications: async () =>
      (await database.query("SELECT pubname FROM pg_publication")).map(({ pubname }) => pubname),

    /** Makes a role, and gives its name and URL. */
    async role(attributes) {
      const name = `role_${randomBytes(6).toString("hex")}`;
      await database.query(`CREATE ROLE ${name} LOGIN PASSWORD 'hunter2' ${attributes}`);
      return { name, url: database.url.replace(/\/\/.*@/, `//${name}:hunter2@`) };
    },

    async [Symbol.asyncDispose]() {
      await Promise.all(runs.map((run) => run.stop()));
      await database.drop();
    },
  };
}

/** A server whose new databases have this encoding. */
export async function serverWith(encoding) {
  const server = await sharedPostgres();
  return {
    async createDatabase() {
      const database = await server.createDatabase();
      const other = await server.createDatabase();
      await other.query(`DROP DATABASE ${database.name}`);
      await other.query(`CREATE DATABASE ${database.name} TEMPLATE template0 ENCODING '${encoding}'`);
      await other.drop();
      return database;
    },
  };
}

class Run extends Recorder {
  /** What `run` threw, once it has ended. */
  outcome;
  #failure;
  #database;

  constructor(reader, saved, database) {
    super(saved);
    this.reader = reader;
    this.#database = database;
    this.outcome = reader.run(this, saved?.position).catch((error) => {
      this.#failure = error;
      return error;
    });
  }

  /** Waits for an assertion to pass, and fails at once if the reader does. */
  async until(assertion) {
    await eventually(async () => this.#failure ?? (await assertion()));
    if (this.#failure) {
      throw this.#failure;
    }
  }

  async untilCaughtUp() {
    await this.until(() => expect(this.isCaughtUp).toBe(true));
    return this;
  }

  /** Waits until a request's rows are what the query gives. */
  async untilEquals(select = "SELECT * FROM t", request = 0) {
    const expected = sorted(await this.#database.query(select));
    await this.until(() => expect(sorted(this.rows(request))).toEqual(expected));
  }

  /** Stops the reader, and gives the state to resume from. */
  async stop() {
    this.controller.abort();
    await this.outcome;
    return this.saved;
  }
}

export function sorted(rows) {
  return rows.toSorted((first, second) => Bun.inspect(first).localeCompare(Bun.inspect(second)));
}

/** The major version of the shared server. */
export async function postgresVersion() {
  const database = await (await sharedPostgres()).createDatabase();
  const [{ server_version }] = await database.query("SHOW server_version");
  await database.drop();
  return Number.parseInt(server_version, 10);
}

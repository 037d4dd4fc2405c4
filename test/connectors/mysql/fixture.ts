import { expect } from "bun:test";
import { randomBytes } from "node:crypto";
import { parseSettings } from "../../../runtime/connectors/connection/settings.ts";
import { isBefore } from "../../../runtime/connectors/mysql/position.ts";
import { createReader } from "../../../runtime/connectors/mysql/reader.ts";
import { JobError } from "../../../runtime/failures/errors.ts";
import { eventually } from "../../support/eventually.ts";
import { Recorder } from "./recorder.ts";
import { sharedServer } from "./servers.ts";

export const REPLICATION = "REPLICATION SLAVE, REPLICATION CLIENT ON *.*";
export const TABLE = "CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 10), (2, 20);";

/** A database of its own, and one job that reads it. Declare it with `await using`. */
export async function fixture(sql = TABLE, { server = undefined, ...options } = {}) {
  const database = await (server ?? (await sharedServer())).createDatabase();
  const job = new Job(database, options);
  await job.execute(sql);
  return job;
}

/** The same, with its snapshot taken. */
export async function started(sql = TABLE, options = {}) {
  const job = await fixture(sql, options);
  await job.start();
  return job;
}

/** The message with which `check` refuses the job. */
export async function refusal(job, overrides = {}) {
  const error = await job
    .reader(overrides)
    .check(undefined)
    .catch((thrown) => thrown);

  expect(error).toBeInstanceOf(JobError);
  expect(error.kind).toBe("settings");
  expect(error.message).not.toContain(new URL(overrides.url ?? job.database.url).password);
  return error.message;
}

/** Rows in an order that depends only on their values. */
export function sorted(rows) {
  const entries = rows.map((row) => [Bun.inspect(row), row]);
  return entries.sort(([first], [second]) => (first < second ? -1 : 1)).map(([, row]) => row);
}

class Job extends Recorder {
  /** Resolves with what `run` threw, or with nothing. */
  outcome;
  identity = { name: "test", stateId: randomBytes(16).toString("hex") };
  #controller;
  #failure;
  #resume;

  constructor(database, options) {
    super();
    this.database = database;
    this.options = options;
  }

  reader(overrides = {}) {
    const {
      tables = ["t"],
      options = {},
      url = this.database.url,
      readTimeoutMs,
    } = { ...this.options, ...overrides };
    const requests = tables.map((table) => ({
      columns: undefined,
      from: "snapshot",
      ...(table.table ? table : { table }),
    }));
    return createReader({ ...parseSettings("mysql", url, options), readTimeoutMs }, requests, this.identity);
  }

  /** Starts a run from the last checkpoint. */
  launch(overrides = {}) {
    this.rollBack();
    this.#controller = new AbortController();
    this.#failure = undefined;
    this.signal = this.#controller.signal;
    this.outcome = this.reader(overrides)
      .run(this, this.position)
      .catch((error) => {
        this.#failure = error;
        return error;
      });
    return this.outcome;
  }

  async start(overrides = {}) {
    this.launch(overrides);
    await this.until(() => expect(this.isCaughtUp).toBe(true));
  }

  /** Holds the reader up at its next chance, until `release` or `stop`. */
  hold() {
    const { promise, resolve } = Promise.withResolvers();
    this.pause = promise;
    this.#resume = resolve;
  }

  release() {
    this.pause = undefined;
    this.#resume?.();
  }

  async stop() {
    this.#controller?.abort();
    this.release();
    await this.outcome;
  }

  /** Runs statements on a connection of their own, so that session settings end with them. */
  async execute(...statements) {
    const session = await this.database.session();
    try {
      for (const statement of statements) {
        await session.query(statement);
      }
    } finally {
      await session.close();
    }
  }

  /** Runs statements, and waits until the reader has passed them. */
  async apply(...statements) {
    await this.execute(...statements);
    await this.catchUp();
  }

  async logEnd() {
    const last = (await this.database.query("SHOW BINARY LOGS")).at(-1);
    return { file: last.Log_name, offset: Number(last.File_size) };
  }

  async catchUp() {
    const end = await this.logEnd();
    await this.until(() =>
      expect(this.position?.phase === "log" && !isBefore(this.position, end)).toBe(true),
    );
  }

  /** Waits for an assertion to pass, and fails at once if the reader does. */
  async until(assertion) {
    await eventually(async () => this.#failure ?? (await assertion()));
    if (this.#failure) {
      throw this.#failure;
    }
  }

  async expectRowsOf(select = "SELECT * FROM t", request = 0) {
    await this.catchUp();
    expect(sorted(this.rows(request))).toEqual(sorted(await this.database.query(select)));
  }

  /** Makes a user with the password `hunter2`, and gives its URL. */
  async user(...grants) {
    const name = `user_${randomBytes(6).toString("hex")}`;
    await this.execute(
      `CREATE USER ${name}@'%' IDENTIFIED BY 'hunter2'`,
      ...grants.map((grant) => `GRANT ${grant} TO ${name}@'%'`),
    );
    return this.database.url.replace(/\/\/.*@/, `//${name}:hunter2@`);
  }

  async [Symbol.asyncDispose]() {
    await this.stop();
    await this.database.drop();
  }
}

import type { Duplex } from "node:stream";
import type postgres from "postgres";
import { JobError } from "../../connector.ts";
import { awaitWhileAlive } from "../connection/liveness.ts";
import { connectToPrimary } from "../connection/primary.ts";
import type { DatabaseSettings } from "../connection/settings.ts";
import { explainConnectFailure, explainFailure } from "./errors.ts";
import { type Login, logIn, type PostgresConnectionOptions } from "./login.ts";
import { requireOwnSession } from "./pooler.ts";
import { pinSession } from "./session-settings.ts";

/** The longest that either end of a replication connection waits without hearing from the other. */
export const READ_TIMEOUT_MS = 60_000;

/** Returns a row if the backend `$1` is computing, or waiting for anything except its client or new WAL. */
const IS_WORKING = `
  SELECT FROM pg_stat_activity WHERE pid = $1::int AND coalesce(wait_event_type, '') NOT IN ('Client', 'Activity')`;

/** A statement's parameter. Cast it in the SQL, as in `$1::text[]`. */
export type QueryParameter = string | number | boolean | null | readonly (string | number | null)[];

/**
 * One session on the server. It never reconnects, since that would silently drop a transaction or a
 * snapshot. Every failure is a `JobError`.
 */
export class PostgresConnection implements AsyncDisposable {
  readonly settings: DatabaseSettings;
  /** Cancels the running statement, and ends the waits of those who read from this connection. */
  readonly signal: AbortSignal;
  /** Resolves when the connection has ended, from either side. */
  readonly closed: Promise<void>;
  /** Set by `openMonitored`: the connection that checks this one's liveness, and this one's backend pid. */
  #monitor: { readonly connection: PostgresConnection; readonly pid: number } | undefined;
  readonly #client: postgres.Sql;
  readonly #session: postgres.ReservedSql;

  private constructor(
    settings: DatabaseSettings,
    { client, session }: Login,
    signal = new AbortController().signal,
  ) {
    this.settings = settings;
    this.closed = new Promise((resolve) => {
      Object.assign(client.options, { onclose: (): void => resolve() });
    });
    this.#client = client;
    this.#session = session;
    this.signal = signal;
  }

  /** Connects, authenticates, and sets the session's settings so that the server's defaults have no effect. */
  static open(
    settings: DatabaseSettings,
    options: PostgresConnectionOptions = {},
  ): Promise<PostgresConnection> {
    return connectToPrimary(settings, options.signal, (one, seconds) =>
      PostgresConnection.#openHost(one, options, seconds),
    );
  }

  static async #openHost(
    settings: DatabaseSettings,
    options: PostgresConnectionOptions,
    connectSeconds: number,
  ): Promise<PostgresConnection> {
    let login: Login | undefined;
    try {
      login = await logIn(settings, options, connectSeconds);
      if (!options.replication) {
        await requireOwnSession(login, settings, options.signal);
      }
      await login.session.unsafe(pinSession(settings, options.session)).signal(options.signal);
      return new PostgresConnection(settings, login, options.signal);
    } catch (error) {
      await login?.client.end({ timeout: 0 });
      throw explainConnectFailure(error, settings);
    }
  }

  /**
   * Opens another connection, which this one monitors. Its statements have no timeout for as long as this
   * connection sees its backend working.
   */
  async openMonitored(options?: PostgresConnectionOptions): Promise<PostgresConnection> {
    const abandoned = new AbortController();
    const signal = AbortSignal.any([abandoned.signal, this.signal]);
    const opening = PostgresConnection.open(this.settings, { ...options, signal });
    const unknown = { settings: this.settings, isWorking: async (): Promise<boolean> => false };

    try {
      const other = await awaitBackend(unknown, opening);
      const pid = await awaitBackend(unknown, other.queryValue<number>("SELECT pg_backend_pid() AS watched"));
      other.#monitor = { connection: this, pid };
      return other;
    } catch (error) {
      abandoned.abort();
      opening.then((other) => other[Symbol.asyncDispose]()).catch(() => {});
      throw error;
    }
  }

  /** Whether the monitoring connection sees this one's backend working. False if there is no monitor. */
  async isWorking(): Promise<boolean> {
    const rows = await this.#monitor?.connection.query(IS_WORKING, [this.#monitor.pid]).catch(() => []);
    return rows !== undefined && rows.length > 0;
  }

  /** The server's major version. */
  get version(): number {
    return Number.parseInt(String(this.#client.parameters.server_version), 10);
  }

  /** Runs SQL, and gives its rows and how many it changed. Calls that are not awaited are pipelined. */
  async execute<Row extends object>(
    text: string,
    parameters: readonly QueryParameter[] = [],
  ): Promise<{ rows: Row[]; count: number }> {
    // A statement with parameters is prepared once.
    const statement = this.#session.unsafe<Row[]>(text, [...parameters], { prepare: parameters.length > 0 });
    const result = await this.#answer(statement.signal(this.signal));
    return { rows: [...result], count: result.count ?? 0 };
  }

  /** The rows of a statement. */
  async query<Row extends object>(text: string, parameters?: readonly QueryParameter[]): Promise<Row[]> {
    return (await this.execute<Row>(text, parameters)).rows;
  }

  /** The first column of each row. */
  async queryColumn<Value>(text: string, parameters?: readonly QueryParameter[]): Promise<Value[]> {
    return (await this.query(text, parameters)).map((row) => Object.values(row)[0]);
  }

  /** The first column of a statement that always returns one row. */
  async queryValue<Value>(text: string, parameters?: readonly QueryParameter[]): Promise<Value> {
    return Object.values(await this.queryRow(text, parameters))[0];
  }

  /** Runs a statement that always returns one row. */
  async queryRow<Row extends object>(text: string, parameters: readonly QueryParameter[] = []): Promise<Row> {
    const [row] = await this.query<Row>(text, parameters);
    if (row === undefined) {
      throw new Error(`No row came from: ${text}`);
    }
    return row;
  }

  /** Starts `COPY` or `START_REPLICATION`. The stream is readable, writable or both, with one message per chunk. */
  async copy(text: string): Promise<Duplex> {
    return (await this.#answer(this.#session.unsafe(text).signal(this.signal).writable())) as Duplex;
  }

  async #answer<T>(answer: PromiseLike<T>): Promise<T> {
    try {
      return await (this.#monitor === undefined ? answer : awaitBackend(this, answer));
    } catch (error) {
      throw explainFailure(error, this.settings);
    }
  }

  /** Closes the connection, even in the middle of a statement. */
  async [Symbol.asyncDispose](): Promise<void> {
    this.#session.release();
    await this.#client.end({ timeout: 0 });
  }

  async isPrimary(): Promise<boolean> {
    const needsWrites = this.settings.parameters.get("target_session_attrs") === "read-write";
    const test = needsWrites ? "current_setting('transaction_read_only')::bool" : "pg_is_in_recovery()";
    return await this.queryValue(`SELECT NOT ${test}`);
  }
}

/** How long the server may send nothing before its liveness is checked. */
export function readTimeoutOf({ readTimeoutMs = READ_TIMEOUT_MS }: DatabaseSettings): number {
  return readTimeoutMs;
}

/** Waits for a backend to send something. Before version 16, a walsender sends nothing while it skips a table rewrite. */
export function awaitBackend<T>(
  connection: Pick<PostgresConnection, "settings" | "isWorking">,
  answer: PromiseLike<T>,
): Promise<T> {
  const timeoutMs = readTimeoutOf(connection.settings);
  const lost = (): JobError =>
    new JobError(
      "transient",
      `PostgreSQL on ${connection.settings.server} has sent nothing for ${timeoutMs / 1000} s. The connection counts as lost.`,
    );
  return awaitWhileAlive(answer, { timeoutMs, isWorking: () => connection.isWorking(), lost });
}

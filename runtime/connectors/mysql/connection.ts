import { Buffer } from "node:buffer";
import { connect, type Socket } from "node:net";
import { TLSSocket } from "node:tls";
import type { ConnectionOptions as DriverOptions, ResultSetHeader } from "mysql2";
import { createConnection, escapeId, escape as escapeValue } from "mysql2";
import { LARGE_BYTES, makeRoomFor } from "../../connector.ts";
import { keepBackPressure, LACKS_TLS_BACK_PRESSURE } from "../connection/back-pressure.ts";
import { isLocal } from "../connection/hosts.ts";
import { connectToPrimary } from "../connection/primary.ts";
import type { DatabaseSettings } from "../connection/settings.ts";
import type { Cursor } from "./cursor.ts";
import { type Driver, encryptIfOffered, type RawCommand, requireIdentity, sendRaw } from "./driver.ts";
import { explain, noPassword, silent } from "./errors.ts";

const QUERY_TIMEOUT_MS = 120_000;
const KEEP_ALIVE_MS = 30_000;
/** The longest delay that `setTimeout` accepts. */
const NO_TIMEOUT_MS = 2 ** 31 - 1;
/** How far a stream reads ahead of its consumer. */
const READ_AHEAD_BYTES = 256 * 1024;
/** Aurora's read replicas set only `innodb_read_only`. */
const IS_WRITABLE = "SELECT 1 FROM DUAL WHERE CONCAT(@@read_only) IN ('0', 'OFF') AND NOT @@innodb_read_only";

/** Options for one connection. */
export interface MySqlConnectionOptions {
  /** Lets `execute` send several statements at once. */
  readonly multipleStatements?: boolean;
  /** Selects no default database, so that a user without grants on the URL's database can still log in. */
  readonly withoutDatabase?: boolean;
  /** Closes the connection when it aborts. */
  readonly signal?: AbortSignal;
}

/** One connection to MySQL or MariaDB. Every failure is a `JobError`. */
export class MySqlConnection implements Disposable {
  readonly settings: DatabaseSettings;
  readonly signal: AbortSignal | undefined;
  readonly #socket: Socket;
  readonly #driver: Driver;
  /** The reject functions of pending operations, which are called if the connection ends. */
  readonly #waiting = new Set<(error: unknown) => void>();
  #failure: unknown;

  /** Connects and logs in. */
  static open(settings: DatabaseSettings, options: MySqlConnectionOptions = {}): Promise<MySqlConnection> {
    return connectToPrimary(settings, options.signal, (one, seconds) =>
      MySqlConnection.#openHost(one, options, seconds),
    );
  }

  static async #openHost(
    settings: DatabaseSettings,
    options: MySqlConnectionOptions,
    timeoutSeconds: number,
  ): Promise<MySqlConnection> {
    const login = await loginOf(settings);
    options.signal?.throwIfAborted();

    const config: DriverOptions = {
      ...login,
      database: options.withoutDatabase ? undefined : settings.database,
      connectTimeout: Math.ceil(timeoutSeconds * 1000),
      // Forbid LOAD DATA LOCAL, and turn off query attributes so that a raw query packet holds only the SQL text.
      flags: ["-LOCAL_FILES", "-CLIENT_QUERY_ATTRIBUTES"],
      typeCast: (field) => field.string("utf8"),
      disableEval: true,
      multipleStatements: options.multipleStatements ?? false,
    };
    const connection = new MySqlConnection(settings, config, options.signal);
    try {
      await connection.#wait(QUERY_TIMEOUT_MS, (resolve) => connection.#driver.once("connect", resolve));
      const socket = connection.#driver.stream;
      if (LACKS_TLS_BACK_PRESSURE && socket instanceof TLSSocket) {
        keepBackPressure(socket, connection.#socket);
      }
      return connection;
    } catch (error) {
      connection.close();
      throw error;
    }
  }

  private constructor(settings: DatabaseSettings, config: DriverOptions, signal?: AbortSignal) {
    const [{ name: host, port, socket: path }] = settings.hosts;

    this.settings = settings;
    this.#socket =
      path === undefined
        ? connect({ host, port, noDelay: true, keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MS })
        : connect({ path });
    this.#driver = createConnection({ ...config, stream: this.#socket }) as Driver;

    encryptIfOffered(this.#driver, settings.tls.mode !== "prefer");
    if (settings.tls.mode === "verify-full") {
      requireIdentity(this.#driver, config.host ?? host);
    }
    this.#driver.on("error", (error) => this.#end(error));
    this.signal = signal;
    signal?.addEventListener("abort", this.close);
  }

  /** Runs one statement. Every value of the result is text or null. */
  query<Row = Record<string, string | null>>(
    sql: string,
    parameters: unknown[] = [],
    timeout = QUERY_TIMEOUT_MS,
  ): Promise<Row[]> {
    return this.#wait(timeout, (resolve, reject) =>
      this.#driver.query(sql, parameters, (error, rows) => (error ? reject(error) : resolve(rows as Row[]))),
    );
  }

  /** Like `query` with a short timeout, for a statement that returns at once. It notices a lost connection sooner. */
  queryPromptly<Row = Record<string, string | null>>(sql: string): Promise<Row[]> {
    return this.query(sql, [], readTimeoutOf(this.settings));
  }

  async isPrimary(): Promise<boolean> {
    return (await this.query(IS_WRITABLE)).length > 0;
  }

  /** The account that the login matched, as GRANT names it. Its host may be any pattern. */
  async account(): Promise<string> {
    const [row] = await this.queryPromptly<{ account: string }>("SELECT CURRENT_USER() AS account");
    const parts = (row?.account ?? "").split(/@(?=[^@]*$)/);
    return parts.map((part) => escapeValue(part)).join("@");
  }

  /** Runs statements in one round trip with no timeout, stopping at the first that fails. */
  async execute<Row>(statements: readonly string[]): Promise<{ rows: Row[]; count: number }[]> {
    const reply = await this.query<unknown>(statements.join(";\n"), [], NO_TIMEOUT_MS);

    const results = (statements.length === 1 ? [reply] : reply) as (Row[] | ResultSetHeader)[];
    return results.map((result) =>
      Array.isArray(result)
        ? { rows: result, count: result.length }
        : { rows: [], count: result.affectedRows },
    );
  }

  /**
   * Streams a command's reply in batches of one packet or more, and stops reading while the consumer is busy. Only
   * time spent waiting for the server counts towards `timeout`. A consumer that stops early must call `close`.
   */
  async *stream(command: RawCommand, timeout: number): AsyncGenerator<Cursor[], void> {
    const packets: Cursor[] = [];
    let bytes = 0;
    let ending: { readonly error: unknown } | undefined;
    let wake = (): void => {};

    // The driver copies a large packet twice while it arrives, and leaves the first copy as garbage.
    let unparsed = 0;
    const count = ({ length }: Buffer): void => {
      unparsed += length;
      if (unparsed >= LARGE_BYTES) {
        makeRoomFor(unparsed);
        unparsed = 0;
      }
    };
    this.#driver.stream.on("data", count);

    sendRaw(this.#driver, command, {
      packet: (payload) => {
        unparsed = 0;
        makeRoomFor(payload.remaining);
        if (packets.push(payload) === 1) {
          wake();
        }
        bytes += payload.remaining;
        if (bytes > READ_AHEAD_BYTES) {
          this.#driver.stream.pause();
        }
      },
      end: (error) => {
        this.#driver.stream.off("data", count);
        ending = { error };
        wake();
      },
    });

    while (ending === undefined || packets.length > 0) {
      if (packets.length === 0) {
        await this.#wait<void>(timeout, (resolve) => {
          wake = resolve;
        });
        continue;
      }

      bytes = 0;
      this.#driver.stream.resume();
      yield packets.splice(0);
    }

    if (ending.error !== undefined) {
      throw explain(ending.error, this.settings);
    }
  }

  /** Disconnects at once. The server rolls back an open transaction. */
  readonly close = (): void => {
    // COM_QUIT keeps "Aborted connection" out of the server's log. The driver sends it only if no command is running.
    if (this.#failure === undefined) {
      this.#driver.end(() => {});
    }
    this.#end(new Error("the connection was closed"));
  };

  [Symbol.dispose](): void {
    this.close();
  }

  #end(failure: unknown): void {
    this.#failure ??= failure;
    this.signal?.removeEventListener("abort", this.close);
    this.#driver.stream.destroy();
    this.#socket.destroy();

    for (const reject of this.#waiting) {
      reject(this.#failure);
    }
  }

  async #wait<T>(
    timeout: number,
    start: (resolve: (value: T) => void, reject: (error: unknown) => void) => void,
  ): Promise<T> {
    const { promise, resolve, reject } = Promise.withResolvers<T>();
    using _timer = setTimeout(() => this.#end(silent(this.settings, timeout)), timeout);
    this.#waiting.add(reject);

    try {
      if (this.#failure !== undefined) {
        throw this.#failure;
      }
      start(resolve, reject);
      return await promise;
    } catch (error) {
      throw explain(error, this.settings);
    } finally {
      this.#waiting.delete(reject);
    }
  }
}

/** How long to wait for a server that should answer at once. The default spans many binlog heartbeats. */
export function readTimeoutOf({ readTimeoutMs = 20_000 }: DatabaseSettings): number {
  return readTimeoutMs;
}

/** Quotes text or bytes as an SQL literal. The session must have backslash escapes enabled. */
export function literal(value: unknown): string {
  return escapeValue(value instanceof Uint8Array ? Buffer.from(value) : String(value));
}

/** Quotes a name for SQL, or a qualified name given as its parts. */
export function quote(...parts: readonly string[]): string {
  return parts.map((part) => escapeId(part, true)).join(".");
}

/** The driver's TLS and login options for the settings' first host. Files and the password are read on every call. */
export async function loginOf(settings: DatabaseSettings): Promise<DriverOptions> {
  const { hosts, user, tls, parameters } = settings;
  const [host] = hosts;
  const isPlain = tls.mode === "disable" || (tls.mode === "prefer" && host.socket !== undefined);
  const { servername = host.name, ...ssl } = isPlain ? {} : await tls.options();

  return {
    host: servername,
    socketPath: host.socket,
    ssl: isPlain ? undefined : ssl,
    user,
    password: await settings.password?.().catch((error: unknown) => {
      throw noPassword(settings, error);
    }),
    serverPublicKey: await parameters.file("serverRSAPublicKeyFile"),
    // Without TLS, MySQL's default login encrypts the password with a key that an impostor could have sent.
    allowPublicKeyRetrieval: parameters.flag("allowPublicKeyRetrieval") ?? isLocal(host),
  };
}

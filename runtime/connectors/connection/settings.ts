import process from "node:process";
import { formatHost, type Hosts, hostsOf } from "./hosts.ts";
import { ConnectionParameters, type Environment } from "./parameters.ts";
import { type SessionOptions, sessionOptionsOf } from "./session-options.ts";
import { type Tls, type TlsOptions, tlsOf } from "./tls.ts";
import { badUrl, DIALECTS, type Dialect, splitUrl } from "./url.ts";

export type { Dialect, TlsOptions };

/** The table in which database sinks store their markers. Each schema with a target has one, and sources skip it. */
export const MARKER_TABLE = "livejoin_markers";

/** Trades exactness for convenience in the rows that a job sees. */
export interface ValueOptions {
  /** `"number"` gives DECIMAL values as numbers, which may round. */
  readonly decimals?: "string" | "number";
  /** `"number"` gives BIGINT values as numbers, and stops the job at one beyond 2^53. */
  readonly bigints?: "bigint" | "number";
  /** `"millis"` gives timestamps as epoch milliseconds. One without a zone is read as UTC. */
  readonly timestamps?: "string" | "millis";
  /** `"parsed"` gives JSON columns as values instead of text. */
  readonly json?: "string" | "parsed";
}

/** The options of `mysql(url, options)` and `postgres(url, options)`. */
export interface DatabaseOptions extends ValueOptions {
  /** Connects with TLS and verifies the server's certificate. Overrides `sslmode` in the URL. */
  readonly tls?: boolean | TlsOptions;
  /** Overrides the URL's password. A function is called for every new connection. */
  readonly password?: string | (() => string | Promise<string>);
  /** PostgreSQL's replication slot. The default is unique to the job and its state folder. */
  readonly slot?: string;
  /** PostgreSQL's publication. The default is unique to the job and its state folder. */
  readonly publication?: string;
  /** The id under which MySQL's binlog is read. The default is unique to the job and its state folder. */
  readonly serverId?: number;
}

/** A URL and its options, checked and merged. */
export interface DatabaseSettings {
  readonly dialect: Dialect;
  /** In the URL's order. The settings of an open connection have only the host that it reached. */
  readonly hosts: Hosts;
  readonly user: string;
  readonly database: string;
  /** `host:port`, for messages. */
  readonly server: string;
  readonly options: DatabaseOptions;
  /** Gives the login code the parameters that are specific to its dialect. */
  readonly parameters: ConnectionParameters;
  readonly session: SessionOptions;
  readonly tls: Tls;
  /** Undefined if no password is given. */
  readonly password: (() => Promise<string>) | undefined;
  /** Overrides how long a connection waits for a server that sends nothing. Only tests set it. */
  readonly readTimeoutMs?: number;
}

/** Parses a connection URL. For PostgreSQL, libpq's environment variables supply what the URL leaves out. */
export function parseSettings(
  dialect: Dialect,
  text: string,
  options: DatabaseOptions,
  environment: Environment = process.env,
): DatabaseSettings {
  const parameters = new ConnectionParameters(dialect, splitUrl(dialect, text), environment);
  const hosts = hostsOf(parameters);
  const database = parameters.get("dbname");
  if (database === undefined) {
    throw badUrl(dialect, "it names no database");
  }

  const secret = options.password ?? parameters.get("password");
  return {
    dialect,
    hosts,
    user: parameters.get("user") ?? DIALECTS[dialect].user,
    database,
    server: hosts.map(formatHost).join(),
    options,
    parameters,
    session: sessionOptionsOf(parameters),
    tls: tlsOf(parameters, options.tls),
    password: secret ? async () => (typeof secret === "string" ? secret : await secret()) : undefined,
  };
}

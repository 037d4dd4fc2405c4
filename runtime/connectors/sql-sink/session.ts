import { JobError, messageOf, type TargetCatalog, type TargetDescription } from "../../connector.ts";
import { awaitWhileAlive } from "../connection/liveness.ts";
import { type DatabaseSettings, MARKER_TABLE } from "../connection/settings.ts";
import type {
  ConnectTarget,
  SqlErrorKind,
  Statement,
  StatementResult,
  TargetConnection,
  WriteVerb,
} from "./target.ts";
import { grantOn } from "./target.ts";

/** An idle sink sends a statement this often, so that neither the server nor a second copy of the job takes it for dead. */
const HEARTBEAT_MS = 1000;
const CONNECT_LIMIT_MS = 15_000;
/** How long an answer may take before the server is asked whether it is still at work. */
const TIMEOUT_MS = 5000;
/** The slowest network that is allowed for. A large statement gets the time to be sent at this rate, on top of the timeout. */
const CHARACTERS_PER_MS = 100;

/** How to reach the server of some targets. */
export interface TargetServer {
  readonly settings: DatabaseSettings;
  readonly connect: ConnectTarget;
}

/** Which table a sink writes, and how to reach it. */
export interface TableAddress extends TargetServer {
  /** The table's name as the job gave it. */
  readonly table: string;
}

/** The sessions of some tables, which share one connection and so one transaction. Disposing of them closes it. */
export type SharedSessions = readonly TableSession[] & AsyncDisposable;

/** Connects once, and returns a session for each table, in order. There must be at least one table. */
export async function openSessions(
  server: TargetServer,
  sinks: readonly { table: string }[],
): Promise<SharedSessions> {
  const [address, ...others] = sinks.map(({ table }) => ({ ...server, table })) as [
    TableAddress,
    ...TableAddress[],
  ];
  const calls = { running: 0 };
  const first = new TableSession(address, await connectInTime(address), calls);
  const heartbeat = setInterval(() => {
    // A lost connection fails the next statement too, which reports it.
    if (calls.running === 0) {
      first.run(["SELECT 1"]).catch(() => undefined);
    }
  }, HEARTBEAT_MS);

  const sessions = Object.assign([first], {
    async [Symbol.asyncDispose](): Promise<void> {
      clearInterval(heartbeat);
      await first.target.close();
    },
  });
  try {
    for (const other of others) {
      sessions.push(
        new TableSession(other, await first.watch(() => first.target.forTable(other.table)), calls),
      );
    }
    return sessions;
  } catch (error) {
    await sessions[Symbol.asyncDispose]();
    throw error;
  }
}

/** Connects to the server of some sinks, to tell the planner which columns their tables have. */
export async function openCatalog(
  server: TargetServer,
  sinks: readonly { table: string }[],
): Promise<TargetCatalog> {
  const sessions = await openSessions(server, sinks);
  const describe = (session: TableSession): Promise<TargetDescription | undefined> => {
    const answer = session.watch(() => session.target.describeColumns());
    return session.explained(() => session.ignoring(["missing", "denied"], answer));
  };
  return {
    describe: () => Array.fromAsync(sessions, describe),
    [Symbol.asyncDispose]: sessions[Symbol.asyncDispose],
  };
}

/** Runs one table's statements on a shared connection, detects a dead server, and explains errors. */
export class TableSession {
  readonly target: TargetConnection;
  readonly address: TableAddress;
  /** Counts the calls that await the server, for all sessions of the connection. */
  readonly #calls: { running: number };

  constructor(address: TableAddress, target: TargetConnection, calls: { running: number }) {
    this.address = address;
    this.target = target;
    this.#calls = calls;
  }

  /** Runs statements in one round trip. `size` is their length in characters, if they are large. */
  run(statements: readonly Statement[], size = 0): Promise<StatementResult[]> {
    return this.watch(() => this.target.run(statements), size);
  }

  /** The rows of one statement. */
  async query(statement: Statement): Promise<StatementResult["rows"]> {
    const [result] = await this.run([statement]);
    return result?.rows ?? [];
  }

  /** Runs an action that uses the connection. If the server neither answers nor is working, it closes it and throws. */
  async watch<T>(action: () => Promise<T>, size = 0): Promise<T> {
    const lost = (): JobError => {
      void this.target.close();
      return noAnswer(this.address);
    };
    const check = { timeoutMs: TIMEOUT_MS, isWorking: () => this.#isServerWorking(), lost };

    this.#calls.running++;
    try {
      return await awaitWhileAlive(action(), check, size / CHARACTERS_PER_MS);
    } finally {
      this.#calls.running--;
    }
  }

  /** Tries a statement in a transaction that it rolls back, to learn whether the user may run it. */
  async isAllowed(statement: string): Promise<boolean> {
    const results = await this.ignoring(["denied"], this.run(["BEGIN", statement, "ROLLBACK"]));
    if (results === undefined) {
      await this.run(["ROLLBACK"]);
    }
    return results !== undefined;
  }

  /** Runs EXPLAIN on some kinds of write to a table. That fails without the write's grant, and changes nothing. */
  async testGrants(table: string, column: string, verbs: readonly WriteVerb[]): Promise<void> {
    const statements = {
      insert: `INSERT INTO ${table} (${column}) SELECT ${column} FROM ${table}`,
      update: `UPDATE ${table} SET ${column} = ${column}`,
      delete: `DELETE FROM ${table}`,
    };

    for (const verb of verbs) {
      // MySQL also objects that the INSERT leaves out columns which have no default, but it tests the grants first.
      await this.ignoring(["refused", "missing"], this.query(`EXPLAIN ${statements[verb]} WHERE 1 = 0`));
    }
  }

  /** Awaits the server's answer, and returns undefined if that is an error of one of these kinds. */
  ignoring<T>(kinds: readonly SqlErrorKind[], answer: Promise<T>): Promise<T | undefined> {
    return answer.catch((error: unknown) => {
      if (!kinds.some((kind) => kind === this.target.errorKindOf(error))) {
        throw error;
      }
      return undefined;
    });
  }

  /** Whether the server turned down a statement's content, as opposed to the connection or the user. */
  isRefusal(error: unknown): boolean {
    const kind = this.target.errorKindOf(error);
    return kind === "refused" || kind === "duplicate";
  }

  /** Runs an action, and passes what it throws through `explain`. */
  async explained<T>(action: () => Promise<T>): Promise<T> {
    try {
      return await action();
    } catch (error) {
      throw this.explain(error);
    }
  }

  /** Turns an error of the server into a `JobError` that names the table and any fix. Other errors stay as they are. */
  explain(error: unknown): unknown {
    const { target } = this;
    const kind = target.errorKindOf(error);
    const reason = this.reasonOf(error);

    if (kind === "denied") {
      const grant = grantOn(
        target,
        reason.includes(MARKER_TABLE) ? target.sibling(MARKER_TABLE) : target.table,
      );
      return this.failure("settings", `the job may not write it (${reason}). Run:\n\n${grant};`, [grant]);
    }
    // A missing table counts as transient, because the validation after the reconnect reports it in full.
    const isTransient = kind === "missing" || kind === "unavailable";
    return kind === undefined ? error : this.failure(isTransient ? "transient" : "fatal", `${reason}.`);
  }

  /** An error that names the table and its server. It has no cause, so `explain` leaves it as it is. */
  failure(kind: JobError["kind"], message: string, sql?: readonly string[]): JobError {
    const { table, settings } = this.address;
    return new JobError(kind, `${table} on ${settings.server}: ${message}`, { sql });
  }

  /** What the server said, without the names that `failure` adds anyway. */
  reasonOf(error: unknown): string {
    const original = error instanceof JobError && error.cause !== undefined ? error.cause : error;
    const detail: unknown = Object(original).detail;
    return [messageOf(original), detail].filter(Boolean).join(". ").replace(/\.+$/, "");
  }

  async #isServerWorking(): Promise<boolean> {
    const observer = await connectInTime(this.address).catch(() => undefined);
    const timer = setTimeout(() => observer?.close(), CONNECT_LIMIT_MS);
    const activity = await observer?.sessions.activityOf(this.target.sessions.ownId).catch(() => undefined);

    clearTimeout(timer);
    await observer?.close();
    return activity?.isWorking ?? false;
  }
}

async function connectInTime(address: TableAddress): Promise<TargetConnection> {
  const deadline = new AbortController();
  using _timer = setTimeout(() => deadline.abort(), CONNECT_LIMIT_MS);

  try {
    return await address.connect(address.settings, address.table, deadline.signal);
  } catch (error) {
    throw deadline.signal.aborted ? noAnswer(address) : error;
  }
}

function noAnswer({ table, settings }: TableAddress): JobError {
  return new JobError(
    "transient",
    `${table}: ${settings.server} does not answer, so the connection counts as lost.`,
  );
}

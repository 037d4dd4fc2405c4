import { setTimeout as sleep } from "node:timers/promises";
import { ensureInstalled } from "../../scripts/servers/install/ensure.ts";
import { POSTGRES } from "../../scripts/servers/install/software.ts";
import type { Database } from "../../scripts/servers/server.ts";
import type { Bench } from "../harness/bench.ts";
import type { Contender } from "../harness/contender.ts";
import { checked, digestOutput } from "../harness/digest.ts";
import type { Engine } from "../harness/engine.ts";
import type { Sample } from "../harness/figures.ts";
import { costAgainst, inRole } from "../harness/ratios.ts";
import type { Comparison } from "../harness/workload.ts";
import type { Workspace } from "../harness/workspace.ts";
import {
  createTarget,
  digestJoin,
  digestTables,
  digestTarget,
  PUBLICATION,
  slotName,
  sourceParams,
} from "./shop.ts";

const JDBC_BATCHES = { FLUSH_ROWS: 5000, FLUSH_MS: 1000 };
const POLL_MS = 20;

/** livejoin's time as a multiple of that of `PreparedShop.drain`. */
export const TIME_AGAINST_DRAIN: Comparison = costAgainst(
  inRole("reference"),
  "seconds",
  "livejoin's time / pg_recvlogical's",
);

/** What a job reads, and where it writes. */
export interface Route {
  readonly from: "log" | "snapshot";
  readonly into: "file" | "PostgreSQL";
}

/** A contender's input, in words and in rows. */
export interface Input {
  readonly input: string;
  readonly rows: number;
}

/** One run of a contender, which waits for the shop to be written. */
export type Run = () => Promise<Sample>;

/** A job whose state and output last from one launch to the next. */
export interface CaptureJob extends AsyncDisposable {
  /** Launches it, lets it read all that was written, and checks its result. */
  readonly catchUp: Run;
}

/**
 * A shop that all contenders read. Whatever reads its log has to have a slot from before the changes were written,
 * so every run of every such contender is prepared first.
 */
export class PreparedShop {
  readonly #bench: Bench;
  readonly #shop: Database;
  #expected = "";
  #endOfLog = "";

  constructor(bench: Bench, shop: Database) {
    this.#bench = bench;
    this.#shop = shop;
  }

  /** Commits each text as one transaction. From then on, a job must give the join of the changed tables. */
  async write(transactions: Iterable<string>): Promise<void> {
    const session = await this.#shop.session();
    await session.query("SET synchronous_commit = off");
    for (const transaction of transactions) {
      await session.query(transaction);
    }

    await session.query("ANALYZE");
    const [end] = await session.query("CHECKPOINT; SELECT pg_current_wal_flush_lsn()::text AS lsn");
    await session.close();
    this.#endOfLog = String(end?.lsn);
    // This also brings the tables into memory, so that the first contender does not pay for that.
    this.#expected = await digestJoin(this.#shop);
  }

  /** Prepares each of a contender's runs. */
  async contender(
    { label, role }: Pick<Contender, "label" | "role">,
    { input, rows }: Input,
    prepare: (run: number) => Promise<Run>,
  ): Promise<Contender> {
    const runs: Run[] = [];
    while (runs.length < this.#bench.options.runs) {
      // A failure to prepare is that contender's alone.
      runs.push(await prepare(runs.length).catch((error: unknown) => () => Promise.reject(error)));
    }

    const run = async (index: number): Promise<Sample> => {
      const sample = await (runs[index] as Run)();
      return { ...sample, rowsPerSecond: rows / Number(sample.seconds) };
    };
    return { label, role, input, run };
  }

  /** A job that will read the log has read the tables as they are now. Flink must be told how many rows will come. */
  async job(engine: Engine, { from, into }: Route, rows: number): Promise<CaptureJob> {
    const workspace = this.#bench.workspace();
    const target = into === "PostgreSQL" ? await createTarget(this.#bench) : undefined;
    const slot = from === "log" && engine.role === "flink" ? await this.#createSlot() : undefined;

    const params = {
      ...sourceParams(this.#shop, from, slot),
      ...JDBC_BATCHES,
      TARGET_URL: target?.url ?? "",
      CHANGES: rows,
    };
    const command = engine.command("capture", params, workspace, ["--until-caught-up"]);
    if (from === "log" && engine.role !== "flink") {
      await this.#bench.start(command, workspace).cost;
    }

    return {
      catchUp: async () => {
        const cost = await this.#bench.start(command, workspace).cost;
        const actual =
          target === undefined ? await digestOutput(workspace.output) : await digestTarget(target);
        return { ...cost, digest: checked(actual, this.#expected) };
      },
      async [Symbol.asyncDispose]() {
        workspace[Symbol.dispose]();
        await target?.drop();
      },
    };
  }

  /** The server's own client reads the same messages and throws them away, so no reader of the log can be faster. */
  drain(input: Input): Promise<Contender> {
    return this.contender({ label: "pg_recvlogical", role: "reference" }, input, async () => {
      const slot = await this.#createSlot();
      return async () => {
        using workspace = this.#bench.workspace();
        const cost = await this.#runClient("pg_recvlogical", workspace, [
          ...["--slot", slot, "--start", "--no-loop", "--endpos", this.#endOfLog],
          ...["--file", "/dev/null", "--fsync-interval", "0"],
          ...["--option", "proto_version=1", "--option", `publication_names=${PUBLICATION}`],
        ]);
        return { ...cost, digest: checked(await this.#progressOf(slot), "the whole log") };
      };
    });
  }

  /** The server's own client copies both tables into a file, as text, and joins nothing. */
  copy(input: Input): Promise<Contender> {
    let expected: Promise<string> | undefined;
    return this.contender({ label: "COPY TO", role: "reference" }, input, async () => async () => {
      using workspace = this.#bench.workspace();
      const cost = await this.#runClient("psql", workspace, [
        ...["--no-psqlrc", "--quiet", "--output", workspace.output],
        ...["--command", "COPY products TO STDOUT", "--command", "COPY orders TO STDOUT"],
      ]);
      expected ??= digestTables(this.#shop);
      return { ...cost, digest: checked(await digestOutput(workspace.output), await expected) };
    });
  }

  /** A client prints nothing, so its clock starts at its launch. */
  async #runClient(name: string, workspace: Workspace, flags: readonly string[]): Promise<Sample> {
    const { hostname, port, username, password } = new URL(this.#shop.url);
    const client = ensureInstalled(POSTGRES).command(name, [
      ...["--host", hostname, "--port", port, "--username", username, "--dbname", this.#shop.name],
      ...flags,
    ]);

    const words = [client.program, ...client.arguments];
    const environment = { ...client.environment, PGPASSWORD: password };
    const { seconds, cpuSeconds } = await this.#bench.start({ words, environment }, workspace).cost;
    return { seconds, cpuSeconds };
  }

  /** How much the slot's reader confirmed, once the server has seen it leave. */
  async #progressOf(slot: string): Promise<string> {
    for (;;) {
      const [state] =
        await this.#shop.query(`SELECT active, confirmed_flush_lsn >= '${this.#endOfLog}' AS whole
        FROM pg_replication_slots WHERE slot_name = '${slot}'`);
      if (state?.active !== true) {
        return state?.whole === true ? "the whole log" : "a part of the log";
      }
      await sleep(POLL_MS);
    }
  }

  async #createSlot(): Promise<string> {
    const slot = slotName();
    await this.#shop.query("SELECT pg_create_logical_replication_slot($1, 'pgoutput')", [slot]);
    return slot;
  }
}

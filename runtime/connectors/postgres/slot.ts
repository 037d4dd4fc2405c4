import { setTimeout as sleep } from "node:timers/promises";
import { JobError, type RetainedLog } from "../../connector.ts";
import type { PostgresConnection } from "./connection.ts";
import type { ReplicationNames } from "./names.ts";
import { quoteText } from "./quoting.ts";
import type { Lsn } from "./wire/lsn.ts";

/** A slot as the server describes it now. */
export interface SlotState {
  /** The slot cannot stream commits before this. */
  readonly confirmed: Lsn;
  /** Whether the server has discarded log or catalog rows that the slot needs. */
  readonly invalidated: boolean;
  /** The server process that is using it. */
  readonly holder: number | null;
}

/** The output plugin that we decode. */
export const PLUGIN = "pgoutput";

/** The server lets go of a slot a moment after its connection closes. */
const RELEASE_POLLS = 20;
const RELEASE_POLL_MS = 50;

const DESCRIBE_SLOT = `
  SELECT coalesce(plugin = '${PLUGIN}' AND database = current_database(), false) AS fitting,
    coalesce(confirmed_flush_lsn - '0/0', 0)::float8 AS confirmed, active_pid AS holder,
    coalesce(wal_status = 'lost', false) OR to_jsonb(s) ->> 'invalidation_reason' IS NOT NULL AS invalidated
  FROM pg_replication_slots s WHERE slot_name = $1::text`;

const LIST_ABANDONED = `
  SELECT slot_name AS name, pg_size_pretty(coalesce(pg_current_wal_lsn() - restart_lsn, 0)) AS held
  FROM pg_replication_slots WHERE starts_with(slot_name, $1::text) AND slot_name <> $2::text AND NOT active
  ORDER BY slot_name`;

const LIST_RETAINED = `
  SELECT slot_name AS name, slot_name = $1::text AS "isOwned", active AS "isActive",
    greatest(pg_current_wal_lsn() - restart_lsn, 0)::float8 AS bytes
  FROM pg_replication_slots
  WHERE database = current_database() AND NOT temporary
    AND (slot_name = $1::text OR starts_with(slot_name, 'livejoin_'))
  ORDER BY slot_name`;

/** The job's permanent replication slot, which makes the server keep the log that the job has yet to read. */
export class ReplicationSlot {
  readonly name: string;
  readonly #connection: PostgresConnection;
  readonly #prefix: string;

  constructor(connection: PostgresConnection, names: ReplicationNames) {
    this.name = names.slot;
    this.#connection = connection;
    this.#prefix = names.prefix;
  }

  /** Reads it, and throws if the name belongs to a slot that cannot be ours. */
  async read(): Promise<SlotState | undefined> {
    const [row] = await this.#connection.query<SlotState & { fitting: boolean }>(DESCRIBE_SLOT, [this.name]);

    if (row?.fitting === false) {
      throw new JobError(
        "settings",
        `${this.#label} serves another database, another plugin or a standby. Give this job another \`slot\`.`,
      );
    }
    return row;
  }

  /** The present name of the database that it serves, if it exists. */
  async readDatabase(): Promise<string | undefined> {
    const [database] = await this.#connection.queryColumn<string>(
      "SELECT database FROM pg_replication_slots WHERE slot_name = $1::text AND database IS NOT NULL",
      [this.name],
    );
    return database;
  }

  /** Reads it, and throws if another process is using it. */
  async readIdle(): Promise<SlotState | undefined> {
    for (let polls = 0; ; polls++) {
      const state = await this.read();
      if (state === undefined || state.holder === null) {
        return state;
      }

      if (polls === RELEASE_POLLS) {
        throw new JobError(
          "transient",
          `${this.#label} is in use by server process ${state.holder}. Stop any other copy of this job. ` +
            "After a crash, the server frees the slot within a minute.",
        );
      }
      await sleep(RELEASE_POLL_MS);
    }
  }

  /** Throws unless the server has room for one more slot. */
  async checkRoom(): Promise<void> {
    const { used, most } = await this.#connection.queryRow<{ used: number; most: number }>(
      `SELECT count(*)::int AS used, current_setting('max_replication_slots')::int AS most
       FROM pg_replication_slots`,
    );

    if (used >= most) {
      const raise = `ALTER SYSTEM SET max_replication_slots = ${most + 10}`;
      throw new JobError(
        "settings",
        `No replication slot is free on ${this.#connection.settings.server}: ${used} of ${most} are taken. ` +
          `Drop one that is unused with pg_drop_replication_slot, or run ${raise}, then restart PostgreSQL.`,
        { sql: [raise] },
      );
    }
  }

  /** Drops it, if it exists. */
  async drop(): Promise<void> {
    if ((await this.readIdle()) !== undefined) {
      await this.#connection.query("SELECT pg_drop_replication_slot($1::text)", [this.name]);
    }
  }

  /** A warning for each idle slot that this job made under another state folder. It may still be wanted. */
  async findAbandoned(): Promise<string[]> {
    type Row = { name: string; held: string };
    const rows = await this.#connection.query<Row>(LIST_ABANDONED, [this.#prefix, this.name]);

    return rows.map(
      ({ name, held }) =>
        `The slot "${name}" on ${this.#connection.settings.server} belongs to a job of this name with another ` +
        `state folder. It is idle and holds ${held} of WAL. If that folder is gone, run ` +
        `SELECT pg_drop_replication_slot(${quoteText(name)}); DROP PUBLICATION IF EXISTS ${name};`,
    );
  }

  /** This slot, and all others in its database that have a job's default name, with the WAL that they hold. */
  async listRetained(): Promise<RetainedLog[]> {
    type Row = Omit<RetainedLog, "server" | "database">;
    const { server, database } = this.#connection.settings;
    const rows = await this.#connection.query<Row>(LIST_RETAINED, [this.name]);
    return rows.map((row) => ({ ...row, server, database }));
  }

  get #label(): string {
    return `The replication slot "${this.name}" on ${this.#connection.settings.server}`;
  }
}

// Stores the markers of database sinks. Each schema that has a target has one marker table, with a row for each target.

import type { Marker } from "../../connector.ts";
import { MARKER_TABLE } from "../connection/settings.ts";
import type { TableSession } from "./session.ts";
import { ALL_WRITES, grantOn, type StatementResult } from "./target.ts";

/** A table's marker, with two more fields by which the sink notices that the table was changed behind its back. */
export interface TableMarker extends Marker {
  /** The names of the key's columns, as JSON. */
  readonly key: string;
  /** How many rows the table should have. */
  readonly rows: number;
}

/** Tables that earlier releases created must keep working, so a new column needs a default. */
const COLUMNS = {
  job_name: "text",
  state_id: "varchar(64)",
  epoch: "bigint",
  token: "varchar(64)",
  owner: "varchar(64)",
  key_columns: "text",
  row_count: "bigint",
};

/** The columns are NOT NULL, so this is stored for a marker that has no commit. */
const NO_COMMIT = { epoch: 0, token: "" };

type MarkerRow = Record<keyof typeof COLUMNS, string | number>;

/** Reads and writes one target's row in the marker table. */
export class MarkerTable {
  readonly #session: TableSession;
  readonly #table: string;
  readonly #where: string;

  constructor(session: TableSession) {
    const { target } = session;
    this.#session = session;
    this.#table = target.sibling(MARKER_TABLE);
    this.#where = `WHERE target_table = ${target.syntax.literal(target.name)}`;
  }

  /** The last committed marker, if there is one. If the table is missing, this would abort an open transaction. */
  async read(): Promise<TableMarker | undefined> {
    return markerOf((await this.#lookUp()) ?? []);
  }

  /** Throws unless the user may write the marker table, and create it if it is missing. It changes nothing. */
  async requireGrants(): Promise<void> {
    const exists = (await this.#lookUp()) !== undefined;
    await this.#explained(this.#session.testGrants(this.#table, "epoch", ALL_WRITES));

    if (!exists && !(await this.#session.watch(() => this.#session.target.mayCreate(this.#definition())))) {
      throw this.#denial("it does not exist yet");
    }
  }

  /** Inserts `initial` unless the target has a row already, so that there is a row to lock. */
  async ensure(initial: TableMarker): Promise<void> {
    const rows = await this.#lookUp();
    if (rows === undefined) {
      // In PostgreSQL, IF NOT EXISTS still fails when another sink is creating the table at the same moment.
      await this.#session.ignoring(["duplicate"], this.#query(this.#definition()));
    }

    if (!rows?.length) {
      const { syntax, name } = this.#session.target;
      const row = { target_table: name, ...rowOf(initial) };
      const values = Object.values(row).map((value) => syntax.literal(String(value)));
      await this.#query(
        `INSERT INTO ${this.#table} (${Object.keys(row).join(", ")}) VALUES (${values.join(", ")})`,
      );
    }
  }

  /** Reads the row and locks it, after waiting for any transaction that is changing it. */
  get lockStatement(): string {
    return `SELECT * FROM ${this.#table} ${this.#where} FOR UPDATE`;
  }

  /** Lets a user accept that the target has been emptied. */
  get resetCountStatement(): string {
    return this.#update({ row_count: 0 });
  }

  updateStatement(marker: TableMarker): string {
    return this.#update(rowOf(marker));
  }

  /** Removes the row, unless a job with another state folder has taken the table over. */
  async remove(stateId: string): Promise<void> {
    if ((await this.read())?.stateId === stateId) {
      const state = this.#session.target.syntax.literal(stateId);
      await this.#query(`DELETE FROM ${this.#table} ${this.#where} AND state_id = ${state}`);
    }
  }

  #update(row: Partial<MarkerRow>): string {
    const { literal } = this.#session.target.syntax;
    const assignments = Object.entries(row).map(([name, value]) => `${name} = ${literal(String(value))}`);
    return `UPDATE ${this.#table} SET ${assignments.join(", ")} ${this.#where}`;
  }

  /** Returns undefined if there is no marker table. */
  #lookUp(): Promise<StatementResult["rows"] | undefined> {
    return this.#session.ignoring(["missing"], this.#query(`SELECT * FROM ${this.#table} ${this.#where}`));
  }

  #definition(): string {
    const columns = Object.entries(COLUMNS).map(([name, type]) => `  ${name} ${type} NOT NULL`);
    const lines = ["  target_table varchar(64) PRIMARY KEY", ...columns].join(",\n");
    return `CREATE TABLE IF NOT EXISTS ${this.#table} (\n${lines}\n)${this.#session.target.syntax.tableOptions}`;
  }

  #query(statement: string): Promise<StatementResult["rows"]> {
    return this.#explained(this.#session.query(statement));
  }

  #explained<T>(answer: Promise<T>): Promise<T> {
    return answer.catch((error: unknown) => {
      throw this.#session.target.errorKindOf(error) === "denied"
        ? this.#denial(this.#session.reasonOf(error))
        : error;
    });
  }

  #denial(reason: string): Error {
    const sql = [this.#definition(), grantOn(this.#session.target, this.#table)];
    return this.#session.failure(
      "settings",
      `the job records its deliveries in ${MARKER_TABLE}, and may not create or use that table ` +
        `(${reason}). Run:\n\n${sql.join(";\n")};`,
      sql,
    );
  }
}

/** Decodes the result of a query for one target's marker. */
export function markerOf([row]: StatementResult["rows"]): TableMarker | undefined {
  return (
    row && {
      job: String(row.job_name),
      stateId: String(row.state_id),
      owner: String(row.owner),
      commit: row.token === NO_COMMIT.token ? null : { epoch: Number(row.epoch), token: String(row.token) },
      key: String(row.key_columns),
      rows: Number(row.row_count),
    }
  );
}

function rowOf({ job, stateId, commit, owner, key, rows }: TableMarker): MarkerRow {
  return {
    job_name: job,
    state_id: stateId,
    ...(commit ?? NO_COMMIT),
    owner,
    key_columns: key,
    row_count: rows,
  };
}

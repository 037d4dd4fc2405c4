import { isDeepStrictEqual } from "node:util";
import type { Commit, MarkerConflict, MarkerVerdict, SinkContext, SinkHistory } from "../../connector.ts";
import { MarkerRules } from "../../connector.ts";
import { MarkerTable, markerOf, type TableMarker } from "./marker-table.ts";
import { ALWAYS_COUNTED_ROWS, holdsNewestRow, readIdentity, type TableReceipt } from "./row-count.ts";
import { RowEncoder } from "./row-encoder.ts";
import type { TableSession } from "./session.ts";
import type { StatementResult, TableMetadata, TargetColumn } from "./target.ts";

/** The arguments of `database.sink`, with the defaults filled in. */
export interface SqlSinkRequest {
  readonly table: string;
  readonly key?: readonly string[];
  readonly existing: "refuse" | "replace";
  readonly replaceNul?: string;
  readonly triggers: "auto" | "fire";
}

/** One sink of a job, with its connection. */
export interface ConnectedSink {
  readonly request: SqlSinkRequest;
  readonly context: SinkContext;
  readonly session: TableSession;
}

/** Ends the message about a table that no longer agrees with the job's state. */
export const REBUILD = "To compute its rows afresh and replace them, start once with --rebuild.";

const REPLACE = 'give the sink the option existing: "replace"';
const ADVICE: Readonly<Record<MarkerConflict, string>> = {
  "unmarked-rows": `Empty it, or name another table, or ${REPLACE} to have those rows deleted.`,
  "other-job": `Name another table. To have those rows deleted, ${REPLACE} and start once with --rebuild.`,
  "lost-state": `Name the folder that wrote them with --state, or give this sink another table. ${REBUILD}`,
  "lost-marker": `Check the URL. ${REBUILD} If it has rows, also ${REPLACE}.`,
  "taken-over": `Go on with that one, or give this sink another table. ${REBUILD}`,
  behind: REBUILD,
  ahead: `Name the newest state folder with --state. ${REBUILD}`,
};

/** What the writes of one transaction have done to a table. */
export interface WrittenRows extends Pick<TableReceipt, "newestKey"> {
  /** Rows inserted less rows deleted. */
  readonly addedRows: number;
}

type Acceptance = Exclude<MarkerVerdict, { action: "refuse" }>;

/**
 * A target table that has passed validation, for the life of one connection. It keeps the table's marker.
 *
 * Each transaction locks the marker, requires it to be exactly what this object last wrote, and updates it just before
 * the commit. That is how a stale writer is fenced. A changed marker or table definition is a transient failure: the
 * sink then connects again, and its next claim finds out what has happened.
 */
export class SinkTable {
  readonly session: TableSession;
  readonly context: SinkContext;
  readonly metadata: TableMetadata;
  readonly key: readonly string[];
  readonly encoder: RowEncoder;
  /** Whether it is a plain copy of a source's table, which the target's triggers must not alter. */
  readonly isExactCopy: boolean;
  readonly #mayReplace: boolean;
  readonly #definition: string;
  readonly #rules: MarkerRules;
  readonly #markers: MarkerTable;
  #marker: TableMarker | undefined;
  #action: Acceptance["action"] | undefined;
  #receipt: TableReceipt | undefined;

  /** `definition` is from `TargetConnection.definitionOf`, and must have been read before `metadata`. */
  constructor(
    { session, context, request }: ConnectedSink,
    metadata: TableMetadata,
    key: readonly TargetColumn[],
    definition: string,
  ) {
    this.session = session;
    this.context = context;
    this.metadata = metadata;
    this.key = key.map(({ name }) => name);
    this.encoder = new RowEncoder(session, metadata, key, context, request.replaceNul);
    this.isExactCopy = context.isCopy === true && request.triggers !== "fire";
    this.#mayReplace = request.existing === "replace";
    this.#definition = definition;
    this.#rules = new MarkerRules(context);
    this.#markers = new MarkerTable(session);
  }

  /** Throws if this history may not write the table. It changes nothing. */
  async check(history: SinkHistory): Promise<void> {
    await this.#compare(history, await this.#markers.read());
  }

  /** Like `check`, but it always counts the rows, and so finds all that `claim` could. */
  async inspect(history: SinkHistory): Promise<void> {
    const marker = await this.#markers.read();
    if (this.#hasKnownCount(await this.#compare(history, marker))) {
      await this.#requireRowCount(marker);
    }
  }

  /**
   * Becomes the marker's owner, and returns the number of pending epochs that the table holds. The session must
   * hold the table's lock. `receipt` is the latest that there is for the table.
   */
  async claim(history: SinkHistory, receipt: TableReceipt | undefined): Promise<number> {
    await this.#markers.ensure(this.#markerAt(undefined, 0));

    const [, ...locked] = await this.session.run(["BEGIN", ...this.lockStatements]);
    const marker = this.#markerIn(locked);
    const verdict = await this.#compare(history, marker);
    this.#receipt = await this.#recognise(verdict, marker, receipt);

    this.#marker = { ...marker, ...this.#rules.claim(marker) };
    await this.session.run([this.#markers.updateStatement(this.#marker), "COMMIT"]);
    this.#action = verdict.action;
    return verdict.held;
  }

  /** The receipt as of the claim or the last delivery. Undefined before the claim. */
  get receipt(): TableReceipt | undefined {
    return this.#receipt;
  }

  /** The statements with which a transaction locks the marker and the table's definition, and reads both. */
  get lockStatements(): string[] {
    return [this.#markers.lockStatement, ...this.session.target.lockDefinition];
  }

  /** Whether the next delivery must first delete the table's rows. */
  get isReplacing(): boolean {
    return this.#action === "replace";
  }

  /** Takes the results of `lockStatements`, and throws unless the table is as the last transaction left it. */
  async verify(locked: readonly StatementResult[]): Promise<void> {
    if (!isDeepStrictEqual(this.#markerIn(locked), this.#marker)) {
      throw this.#changed("its marker was changed");
    }
    if (this.#action === "start" && !(await this.#isEmpty())) {
      throw this.#changed("rows were added");
    }
  }

  /** Returns the statement that moves the marker to `last`, and a function to call once that has been committed. */
  advanceMarker(
    last: Commit,
    { addedRows, newestKey }: WrittenRows,
  ): { statement: string; onCommit(): void } {
    const before = this.#action === "resume" ? (this.#marker as TableMarker).rows : 0;
    const marker = this.#markerAt(last, before + addedRows);
    return {
      statement: this.#markers.updateStatement(marker),
      onCommit: () => {
        this.#marker = marker;
        this.#action = "resume";
        this.#receipt = { ...(this.#receipt as TableReceipt), newestKey };
      },
    };
  }

  #markerIn([selected, ...definition]: readonly StatementResult[]): TableMarker {
    const marker = markerOf(selected?.rows ?? []);
    if (marker === undefined) {
      throw this.#changed("its marker was removed");
    }
    if (this.session.target.definitionOf(definition) !== this.#definition) {
      throw this.#changed("it was altered or recreated");
    }
    return marker;
  }

  #markerAt(commit: Commit | undefined, rows: number): TableMarker {
    return { ...this.#rules.markerAt(commit), key: JSON.stringify(this.key), rows };
  }

  async #compare(history: SinkHistory, marker: TableMarker | undefined): Promise<Acceptance> {
    const isEmpty = await this.#isEmpty();
    const verdict = this.#rules.compare(history, marker, { isEmpty, mayReplace: this.#mayReplace });
    if (verdict.action === "refuse") {
      const kind = verdict.conflict === "unmarked-rows" ? "settings" : "fatal";
      throw this.#refusal(kind, verdict.problem, ADVICE[verdict.conflict]);
    }

    const key = JSON.stringify(this.key);
    if (verdict.action === "resume" && marker?.key !== key) {
      throw this.#refusal("fatal", `its rows were written by the key ${marker?.key}, which is now ${key}.`);
    }
    if (verdict.action === "resume" && isEmpty && marker?.rows !== 0) {
      throw this.#emptied();
    }
    return verdict;
  }

  /** A stream's table may have any number of rows, since the user may prune its old events. */
  #hasKnownCount({ action }: Acceptance): boolean {
    return action === "resume" && this.context.input === "table";
  }

  /** Counts the rows unless the table matches `last` (see row-count.ts), and returns a receipt for it as it is now. */
  async #recognise(
    verdict: Acceptance,
    marker: TableMarker,
    last: TableReceipt | undefined,
  ): Promise<TableReceipt> {
    const identity = await readIdentity(this.session, this.#definition);
    if (!this.#hasKnownCount(verdict)) {
      return { identity };
    }

    const matches =
      last?.identity === identity && (await holdsNewestRow(this.session, this.encoder.key, last));
    if (!matches || marker.rows <= ALWAYS_COUNTED_ROWS) {
      await this.#requireRowCount(marker);
    }
    return matches ? last : { identity };
  }

  async #requireRowCount(marker: TableMarker | undefined): Promise<void> {
    const [counted] = await this.session.query(`SELECT count(*) AS total FROM ${this.session.target.table}`);
    if (Number(counted?.total) !== marker?.rows) {
      throw this.#refusal(
        "fatal",
        `this job left ${marker?.rows} rows in it, and it has ${counted?.total}. It was restored from an old ` +
          "backup, or something else writes it.",
      );
    }
  }

  async #isEmpty(): Promise<boolean> {
    const rows = await this.session.query(`SELECT 1 FROM ${this.session.target.table} LIMIT 1`);
    return rows.length === 0;
  }

  #refusal(kind: "settings" | "fatal", problem: string, advice: string = REBUILD): Error {
    return this.session.failure(kind, `${problem} The table was left as it is. ${advice}`);
  }

  #emptied(): Error {
    const problem = "the rows that this job wrote are gone. The table was emptied, or dropped and recreated.";
    const accept = ` To go on without them, run: ${this.#markers.resetCountStatement};`;
    return this.session.failure(
      "fatal",
      `${problem} ${REBUILD}${this.context.input === "stream" ? accept : ""}`,
    );
  }

  #changed(what: string): Error {
    return this.session.failure("transient", `${what} while the job was running, so it is examined again.`);
  }
}

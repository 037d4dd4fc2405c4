import { JobError } from "../../errors.ts";
import type { CapturedTable } from "../database/reader.ts";
import { type Fingerprint, findDrift } from "./catalog/drift.ts";
import { type Definition, type TablePlan, tableId } from "./catalog/plan.ts";
import type { Position, PostgresCapture } from "./position.ts";
import type { ServerIdentity } from "./server.ts";
import type { Site, SurveyedTable } from "./site.ts";
import type { Snapshot } from "./snapshot.ts";
import type { Lsn } from "./wire/lsn.ts";

/** The stored rows of one request's table. */
export interface Copy {
  readonly requestIndex: number;
  readonly table: CapturedTable<Definition>;
  /** The commits before this are in its snapshot, and must not be applied again. */
  readonly since: Lsn;
}

/** Why tables need a new snapshot, by table id. */
export type Reasons = Map<string, string>;

/**
 * Keeps the stored tables equal to the server's wherever the log cannot. There is one cure for all such
 * cases: a new snapshot of the table, held back until the other tables have reached the same place.
 */
export class Mirror {
  /** By table id. */
  readonly copies = new Map<string, Copy>();
  /** The tables as of the last review, by table id. */
  plans: ReadonlyMap<string, TablePlan> = new Map();
  /** Set while snapshots are unpublished: the place of the latest. */
  unpublishedAt: Lsn | undefined;

  readonly #site: Site;
  readonly #capture: PostgresCapture;
  #known: Omit<Position, "lsn">;

  constructor(site: Site, capture: PostgresCapture, server: ServerIdentity, position: Position | undefined) {
    const { publication = "", fingerprints = {} } = position ?? {};
    this.#site = site;
    this.#capture = capture;
    this.#known = { system: server.system, timeline: server.timeline, publication, fingerprints };

    for (const requestIndex of site.requests.keys()) {
      for (const table of capture.tables(requestIndex)) {
        this.copies.set(tableId(requestIndex, table.schema), { requestIndex, table, since: 0 });
      }
    }
  }

  /** The position at `lsn`. There is none to resume from while a snapshot is unpublished. */
  positionAt(lsn: Lsn): Position {
    const { system, timeline, publication, fingerprints } = this.#known;
    return {
      system,
      timeline,
      publication,
      fingerprints,
      lsn: this.unpublishedAt === undefined ? lsn : null,
    };
  }

  /** Takes and publishes a snapshot of every table, and gives the place from which to follow the log. */
  async reload(slot: "keep" | "replace", reason: string): Promise<Lsn> {
    const lsn = await this.#load(slot, () => reason);
    await this.publish(lsn);
    return lsn;
  }

  /** Compares the catalog with what is stored, and begins a repair of each table that drifted or is suspect. */
  async review(suspects: Reasons = new Map()): Promise<void> {
    const { tables, publication } = await this.#site.survey();
    if (publication !== this.#known.publication) {
      const { server } = this.#site.connection.settings;
      throw new JobError("transient", `The job's publication on ${server} was dropped or altered.`);
    }
    this.plans = new Map(tables.map((table) => [table.id, table]));

    const reasons = new Map([...suspects, ...this.#findDrift(tables)]);
    this.#remember(tables.filter(({ id }) => !reasons.has(id)));
    if (reasons.size > 0) {
      await this.#load("keep", (id) => reasons.get(id));
    }
  }

  /** Releases the snapshots. All tables must stand at `lsn`. */
  async publish(lsn: Lsn): Promise<void> {
    this.unpublishedAt = undefined;
    this.#capture.checkpoint(this.positionAt(lsn));
    await this.#capture.publish();
  }

  *#findDrift(tables: readonly SurveyedTable[]): Generator<[id: string, reason: string]> {
    for (const table of tables) {
      const stored = this.copies.get(table.id)?.table.schema;
      const known = this.#known.fingerprints[table.id];
      const reason =
        stored && known ? findDrift(stored, known, table, table.fingerprint) : "it is new to the job";
      if (reason !== undefined) {
        yield [table.id, reason];
      }
    }

    for (const [id] of this.#vanished(tables)) {
      yield [id, "it was dropped or renamed"];
    }
  }

  #vanished(tables: readonly SurveyedTable[]): [string, Copy][] {
    const present = new Set(tables.map(({ id }) => id));
    return [...this.copies].filter(
      ([id, { table }]) => !present.has(id) && table.schema.definition.oid !== null,
    );
  }

  /** Takes a snapshot of the tables that have a reason. */
  async #load(slot: "keep" | "replace", reasonFor: (id: string) => string | undefined): Promise<Lsn> {
    const taken = await this.#site.snapshot(slot, ({ id }) => reasonFor(id) !== undefined, this.#capture);
    await using snapshot = taken.snapshot;
    const { tables, publication = "" } = taken.survey;

    this.unpublishedAt = snapshot.lsn;
    if (slot === "replace") {
      this.#known = { ...this.#known, publication };
    }
    this.#remember(tables);
    this.plans = new Map([...this.plans, ...tables.map((table) => [table.id, table] as const)]);

    // A table that is gone keeps its place among the stored ones, with no rows.
    for (const [id, { requestIndex, table }] of this.#vanished(tables)) {
      const schema = { ...table.schema, definition: { ...table.schema.definition, oid: null } };
      const reason = reasonFor(id);
      if (reason !== undefined) {
        this.#begin({ id, requestIndex, schema }, snapshot, reason);
      }
    }

    for (const plan of tables) {
      const table = this.#begin(plan, snapshot, reasonFor(plan.id) ?? "");
      if (plan.request.from === "snapshot") {
        await this.#fill(table, plan, snapshot);
      }
    }
    return snapshot.lsn;
  }

  #begin(
    { id, requestIndex, schema }: Pick<TablePlan, "id" | "requestIndex" | "schema">,
    { lsn }: Snapshot,
    reason: string,
  ): CapturedTable<Definition> {
    const table = this.#capture.snapshot(requestIndex, schema, { txId: null, lsn }, reason);
    this.copies.set(id, { requestIndex, table, since: lsn });
    return table;
  }

  async #fill(table: CapturedTable<Definition>, plan: TablePlan, snapshot: Snapshot): Promise<void> {
    const unfinished = this.positionAt(snapshot.lsn);

    for await (const rows of snapshot.rows(plan)) {
      for (const row of rows) {
        table.insert(row);
      }
      this.#capture.checkpoint(unfinished);
      await this.#capture.ready();
    }
  }

  /** Accepting each harmless change keeps two of them from adding up to one that looks harmful. */
  #remember(tables: readonly SurveyedTable[]): void {
    const fingerprints: Record<string, Fingerprint> = { ...this.#known.fingerprints };
    for (const { id, fingerprint } of tables) {
      fingerprints[id] = fingerprint;
    }
    this.#known = { ...this.#known, fingerprints };
  }
}

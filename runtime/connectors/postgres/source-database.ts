import { isDeepStrictEqual } from "node:util";
import { JobError, Problems } from "../../connector.ts";
import type { Capture, TableRequest } from "../cdc/reader.ts";
import { discoverTables, examineTables } from "./catalog/discovery.ts";
import { fingerprintOf, type TableFingerprint } from "./catalog/drift.ts";
import type { TablePlan } from "./catalog/plan.ts";
import type { PostgresConnection } from "./connection.ts";
import type { ReplicationNames } from "./names.ts";
import { type PostgresPosition, refuseOtherServer } from "./position.ts";
import { Publication } from "./publication.ts";
import { quoteText } from "./quoting.ts";
import { checkServer, type ServerIdentity } from "./server.ts";
import { ReplicationSlot } from "./slot.ts";
import { PostgresSnapshot } from "./snapshot.ts";
import { InvisibleCommits } from "./visibility.ts";

/** A table that a request means, with its fingerprint at the time when the catalog was read. */
export interface FingerprintedTable extends TablePlan {
  readonly fingerprint: TableFingerprint;
}

/** The job's tables and the version of its publication, as they are now. */
export interface CatalogState {
  readonly tables: readonly FingerprintedTable[];
  readonly publication: string | undefined;
}

const SNAPSHOT_ATTEMPTS = 5;

/** What a job uses in one PostgreSQL database: its tables, its publication and its replication slot. */
export class SourceDatabase {
  readonly connection: PostgresConnection;
  readonly names: ReplicationNames;
  readonly slot: ReplicationSlot;
  readonly publication: Publication;
  readonly requests: readonly TableRequest[];
  readonly invisible = new InvisibleCommits();

  constructor(connection: PostgresConnection, names: ReplicationNames, requests: readonly TableRequest[]) {
    this.connection = connection;
    this.names = names;
    this.slot = new ReplicationSlot(connection, names);
    this.publication = new Publication(connection, names);
    this.requests = requests;
  }

  /** Tests all that a run needs, and changes nothing. */
  async check(position: PostgresPosition | undefined): Promise<CatalogState & { server: ServerIdentity }> {
    const { connection } = this;
    const problems = new Problems();

    const server = await checkServer(connection, problems);
    if (server !== undefined) {
      refuseOtherServer(position, server, connection.settings.server);
    }

    const plans = await examineTables(connection, this.requests, problems);
    await problems.attempt(() => this.publication.check(plans));

    const slot = await problems.attempt(() => this.slot.read());
    if (slot === undefined) {
      await problems.attempt(() => this.slot.checkRoom());
    }

    problems.throwIfAny();
    return { ...(await this.#withFingerprints(plans)), server: server as ServerIdentity };
  }

  /**
   * Releases the slot and the publication that the job had under the name of another database. If that was this
   * database, since renamed, they are dropped. Otherwise the user is told of the slot, which only a connection to its
   * own database should drop.
   */
  async release(former: ReplicationNames, database: string, capture: Capture): Promise<void> {
    const slot = new ReplicationSlot(this.connection, former);
    const home = former.slot === this.names.slot ? undefined : await slot.readDatabase();

    if (home === this.connection.settings.database) {
      await slot.drop();
      if (former.publication !== this.names.publication) {
        await new Publication(this.connection, former).drop();
      }
    } else if (home !== undefined) {
      capture.log(
        `The job no longer reads the database "${database}", and its slot there goes on holding WAL. In "${home}", ` +
          `run SELECT pg_drop_replication_slot(${quoteText(former.slot)});`,
      );
    }
  }

  /** Reads the catalog. Throws if a table is missing or cannot be captured. */
  async readCatalog(): Promise<CatalogState> {
    return await this.#withFingerprints(await discoverTables(this.connection, this.requests));
  }

  async #withFingerprints(plans: readonly TablePlan[]): Promise<CatalogState> {
    const publication = await this.publication.read(plans);

    const tables = plans.map((plan) => ({
      ...plan,
      fingerprint: fingerprintOf(plan, publication),
    }));
    return { tables, publication: publication?.version };
  }

  /**
   * Publishes the job's tables and takes a snapshot of the chosen ones, with the catalog as that snapshot sees it.
   * Replacing the slot gives up all the log before the snapshot. If `mayBeOrdinary` allows it for every table, the
   * snapshot is taken without a slot, once all transactions that have been read are visible.
   */
  async snapshot(
    slot: "keep" | "replace",
    isChosen: (table: TablePlan) => boolean,
    capture: Capture,
    mayBeOrdinary?: (table: FingerprintedTable) => boolean,
  ): Promise<AsyncDisposable & { snapshot: PostgresSnapshot; catalog: CatalogState }> {
    const { connection } = this;
    for (let attempt = 0; attempt < SNAPSHOT_ATTEMPTS; attempt++) {
      const catalog = await this.#prepare(slot, isChosen);
      const isOrdinary = mayBeOrdinary !== undefined && catalog.tables.every(mayBeOrdinary);
      if (isOrdinary) {
        await this.invisible.untilVisible(connection);
      }

      await using scope = new AsyncDisposableStack();
      const snapshot = isOrdinary
        ? await PostgresSnapshot.takeOrdinary(connection, scope)
        : await PostgresSnapshot.take(
            connection,
            slot === "keep" ? undefined : this.slot.name,
            capture,
            scope,
          );
      if (await this.#holds(snapshot, catalog, isChosen)) {
        return Object.assign(scope.move(), { snapshot, catalog });
      }
    }

    const { server } = connection.settings;
    throw new JobError(
      "transient",
      `Tables on ${server} were altered or truncated each time a snapshot began.`,
    );
  }

  /**
   * The publication is set up before the snapshot, because the server decodes the log with the catalog of its own time.
   */
  async #prepare(slot: "keep" | "replace", isChosen: (table: TablePlan) => boolean): Promise<CatalogState> {
    if (slot === "replace") {
      await this.slot.drop();
    }
    await this.slot.checkRoom();

    await this.publication.cover(await discoverTables(this.connection, this.requests), slot === "replace");
    const { tables, publication } = await this.readCatalog();
    return { tables: tables.filter(isChosen), publication };
  }

  /**
   * Locks the tables, and reads the catalog again. If it is the same as before the snapshot, it describes the snapshot.
   */
  async #holds(
    snapshot: PostgresSnapshot,
    before: CatalogState,
    isChosen: (table: TablePlan) => boolean,
  ): Promise<boolean> {
    const held = await snapshot.hold(before.tables);
    const after = await this.readCatalog();

    const essence = ({ schema, fingerprint }: FingerprintedTable): unknown => [schema, fingerprint];
    return held && isDeepStrictEqual(before.tables.map(essence), after.tables.filter(isChosen).map(essence));
  }
}

import type { JobError } from "../../../errors.ts";
import type { EpochOutput, Sink, SinkContext, SinkHistory } from "../../sink.ts";
import { draftTable } from "./draft.ts";
import { Entries } from "./entries.ts";
import { lockTable } from "./lock.ts";
import { MARKER_TABLE, Markers } from "./markers.ts";
import { grantOn, keyOf, requireColumns, requireGrants } from "./requirements.ts";
import { type Address, Session } from "./session.ts";
import { REBUILD } from "./standing.ts";
import { Tenancy } from "./tenancy.ts";

/** The options of `database.sink`, checked. */
export interface SinkRequest {
  readonly key: readonly string[] | undefined;
  readonly existing: "refuse" | "replace";
}

/**
 * Keeps a table in PostgreSQL or MySQL equal to a job's output, exactly once. A delivery is one transaction,
 * which also moves the table's marker, so the target itself knows which commit it holds.
 */
export class DatabaseSink implements Sink<null> {
  readonly #address: Address;
  readonly #request: SinkRequest;
  readonly #context: SinkContext;
  #session: Session | undefined;
  /** Undefined while the table is missing and rows are awaited to draft it from. */
  #tenancy: Tenancy | undefined;

  constructor(address: Address, request: SinkRequest, context: SinkContext) {
    this.#address = address;
    this.#request = request;
    this.#context = context;
  }

  async check(history: SinkHistory): Promise<readonly string[] | undefined> {
    await using session = await Session.open(this.#address);

    return await explained(session, async () => {
      const tenancy = await this.#examine(session, history);
      if (tenancy === undefined) {
        const { table, settings } = this.#address;
        this.#context.log(
          `${table} is missing on ${settings.server}. Waiting for the first rows, to draft it from.`,
        );
      }

      await tenancy?.check(history);
      return tenancy?.key.length ? tenancy.key : undefined;
    });
  }

  async open(history: SinkHistory): Promise<number> {
    await this.close();
    const session = await Session.open(this.#address);
    this.#session = session;

    return await explained(session, async () => {
      this.#tenancy = await this.#examine(session, history);
      return (await this.#tenancy?.claim(history)) ?? 0;
    });
  }

  async deliver(epochs: readonly EpochOutput[]): Promise<null> {
    if (this.#tenancy === undefined) {
      await this.open({ delivered: undefined, pending: epochs, rebuilt: false });
    }

    await explained(this.#session as Session, () => (this.#tenancy as Tenancy).deliver(epochs));
    return null;
  }

  async close(): Promise<void> {
    await this.#session?.[Symbol.asyncDispose]();
    this.#session = undefined;
    this.#tenancy = undefined;
  }

  async drop(): Promise<void> {
    await using session = await Session.open(this.#address);
    await new Markers(session).remove(this.#context.job.stateId);
  }

  /** Tests all that does not depend on the marker, and takes the table's lock. */
  async #examine(session: Session, history: SinkHistory): Promise<Tenancy | undefined> {
    const { target } = session;
    const context = this.#context;

    // Read first, so that a change in between shows as one later.
    const pinned = await session
      .run(["BEGIN", ...target.pinDefinition, "ROLLBACK"])
      .catch((error: unknown) => {
        const fault = target.faultOf(error);
        if (fault !== "missing" && fault !== "refused") throw error;
        return session.run(["ROLLBACK"]);
      });
    const table = await session.watch(() => target.describe());
    if (table === undefined) {
      if (this.#awaitsRows(history)) return undefined;
      throw this.#missingTable(session, history);
    }

    const key = keyOf(session, table, context, this.#request.key);
    requireColumns(session, table, context);
    await requireGrants(session, table, key.length > 0);
    await lockTable(session, context.owner);

    const definition = target.definitionOf(pinned.slice(1, -1));
    const entries = new Entries(session, table, key);
    return new Tenancy({ session, context, entries, definition, existing: this.#request.existing });
  }

  /**
   * After a job's function, only the rows show their columns. But a table cannot start before its key is
   * known, and a rebuild must not discard the old state for nothing.
   */
  #awaitsRows({ delivered, pending, rebuilt }: SinkHistory): boolean {
    const { shape, input } = this.#context;
    const canStart = input === "stream" || this.#request.key !== undefined;
    return !shape.exact && canStart && !rebuilt && delivered === undefined && pending.length === 0;
  }

  #missingTable(session: Session, { delivered, pending }: SinkHistory): JobError {
    const { shape, input } = this.#context;
    const evidence = { shape, key: this.#request.key, needsKey: input === "table", epochs: pending };
    const lost = delivered === undefined ? "" : ` The rows that this job wrote have gone with it. ${REBUILD}`;

    return session.failure(
      "settings",
      `there is no such table in the database "${this.#address.settings.database}".${lost} ` +
        `Check the name, or create it, for example as:\n\n${draftTable(session.target, evidence)}\n`,
    );
  }
}

/** Gives the failures that any statement may meet their kind and their fix. */
async function explained<T>(session: Session, action: () => Promise<T>): Promise<T> {
  const { target } = session;

  try {
    return await action();
  } catch (error) {
    const fault = target.faultOf(error);
    const reason = session.reasonOf(error);

    if (fault === "denied") {
      const table = reason.includes(MARKER_TABLE) ? target.sibling(MARKER_TABLE) : target.table;
      const fix = `Check that the table exists, and run:\n\n${grantOn(target, table)}`;
      throw session.failure("settings", `the job may not write it (${reason}). ${fix}`);
    }
    if (fault === undefined) throw error;

    // A table that has gone since the claim is explained by the next one.
    throw session.failure(
      fault === "missing" || fault === "unavailable" ? "transient" : "fatal",
      `${reason}.`,
    );
  }
}

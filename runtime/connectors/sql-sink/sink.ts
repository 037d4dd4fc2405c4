// The sink for PostgreSQL and MySQL. On opening, it validates each table (validation.ts), chooses how to write it given
// its foreign keys and triggers (strategy.ts), locks it (lock.ts) and claims its marker (table.ts). Each delivery is then
// one transaction (delivery.ts). All that differs between the servers is behind `TargetConnection` (target.ts).

import type {
  EpochOutput,
  GroupMember,
  JobError,
  SinkContext,
  SinkGroup,
  SinkHistory,
} from "../../connector.ts";
import { isTransient, Problems } from "../../connector.ts";
import { hasDeletes } from "./consolidation.ts";
import { deliver } from "./delivery.ts";
import { lockTable } from "./lock.ts";
import { MarkerTable } from "./marker-table.ts";
import type { TableReceipt } from "./row-count.ts";
import { openSessions, type SharedSessions, type TableSession, type TargetServer } from "./session.ts";
import { chooseStrategies, type WriteStrategy } from "./strategy.ts";
import type { ConnectedSink, SinkTable, SqlSinkRequest } from "./table.ts";
import { validateTable } from "./validation.ts";

interface ConnectedMember extends ConnectedSink {
  /** Its position in the lists that the group's methods take and return. */
  readonly index: number;
  /** Undefined before validation, and while the sink waits for rows from which to draft a missing table. */
  table?: SinkTable;
}

/**
 * Keeps tables of one database equal to a job's outputs, exactly once. A delivery's transaction also updates the marker
 * of each table that it writes, so the database itself records which epochs it holds.
 */
export class SqlSinkGroup implements SinkGroup<TableReceipt | undefined> {
  readonly #server: TargetServer;
  readonly #sinks: readonly GroupMember<SqlSinkRequest>[];
  /** Each table's latest receipt. It outlives a connection, and is newer than the history's if nothing was delivered since. */
  readonly #receipts: (TableReceipt | undefined)[] = [];
  #sessions: SharedSessions | undefined;
  #members: readonly ConnectedMember[] = [];
  #strategies: readonly WriteStrategy[] = [];

  constructor(server: TargetServer, sinks: readonly GroupMember<SqlSinkRequest>[]) {
    this.#server = server;
    this.#sinks = sinks.map(({ request, context }) => ({ request, context: withCapturedColumns(context) }));
  }

  async check(histories: readonly SinkHistory[]): Promise<(readonly string[] | undefined)[]> {
    await using _ = await this.#connect();

    await this.#validateAndLock(this.#members, histories);
    await testEach(
      this.#members,
      async ({ index, table }) => await table?.check(histories[index] as SinkHistory),
    );

    for (const { request, context } of this.#members.filter(({ table }) => table === undefined)) {
      const { server } = this.#server.settings;
      context.log(`${request.table} is missing on ${server}. Waiting for the first rows, to draft it from.`);
    }
    return this.#members.map(({ table }) => (table?.key.length ? table.key : undefined));
  }

  async inspect(histories: readonly SinkHistory[] | undefined): Promise<(readonly JobError[])[]> {
    await using _ = await this.#connect();
    const found = this.#members.map(() => new Problems());

    for (const member of this.#members) {
      const history = histories?.[member.index];
      await found[member.index]?.attempt(() =>
        member.session.explained(async () => {
          await this.#validate(member, history, true);
          await (history && member.table?.inspect(history));
        }),
      );
    }

    const strategies = await this.#chooseStrategies();
    return this.#members.map(({ index, table }) => [
      ...(found[index]?.all ?? []),
      ...(strategies.find((strategy) => strategy.table === table)?.refusals ?? []),
    ]);
  }

  async open(histories: readonly SinkHistory[]): Promise<number[]> {
    await this.#connect();
    return await this.#claim(this.#members, histories);
  }

  async deliver(epochs: readonly (readonly EpochOutput[])[]): Promise<(TableReceipt | undefined)[]> {
    // A table that was missing at `open` is claimed now. In a cluster, a newer leader may have written to it meanwhile.
    const late = this.#members.filter(({ index, table }) => table === undefined && epochs[index]?.length);
    const histories = epochs.map((pending) => ({ delivered: undefined, pending, rebuilt: false }));
    const held = late.length > 0 ? await this.#claim(late, histories) : [];

    const output = new Map<SinkTable, readonly EpochOutput[]>();
    for (const { index, table } of this.#members) {
      const due = epochs[index]?.slice(held[index]) ?? [];
      if (table !== undefined && due.length > 0) {
        output.set(table, due);
      }
    }

    if (this.#strategies.some((strategy) => mayOrphanRows(strategy, output.get(strategy.table) ?? []))) {
      await this.#refreshStrategies();
    }
    if (output.size > 0) {
      await deliver(output, this.#strategies);
    }
    return this.#members.map(({ table }) => table?.receipt);
  }

  async close(): Promise<void> {
    await this.#sessions?.[Symbol.asyncDispose]();
    this.#sessions = undefined;
    for (const { index, table } of this.#members) {
      this.#receipts[index] = table?.receipt ?? this.#receipts[index];
    }
    this.#members = [];
  }

  async drop(): Promise<void> {
    await using _ = await this.#connect();
    for (const { session, context } of this.#members) {
      await new MarkerTable(session).remove(context.job.stateId);
    }
  }

  async #connect(): Promise<AsyncDisposable> {
    await this.close();
    const requests = this.#sinks.map(({ request }) => request);
    const sessions = await openSessions(this.#server, requests);

    this.#sessions = sessions;
    this.#members = this.#sinks.map((sink, index) => ({
      ...sink,
      index,
      session: sessions[index] as TableSession,
    }));
    return { [Symbol.asyncDispose]: () => this.close() };
  }

  /** Takes over some tables. Returns, for every member of the group, how many pending epochs its table holds. */
  async #claim(members: readonly ConnectedMember[], histories: readonly SinkHistory[]): Promise<number[]> {
    await this.#validateAndLock(members, histories);

    // A refused claim leaves its transaction open, so the first failure ends the loop.
    const held = this.#members.map(() => 0);
    for (const { index, session, table } of members) {
      // The receipts of earlier releases are null.
      const history = histories[index] as SinkHistory<TableReceipt | null | undefined>;
      const receipt = this.#receipts[index] ?? history.delivered?.receipt ?? undefined;
      held[index] = table ? await session.explained(() => table.claim(history, receipt)) : 0;
    }
    return held;
  }

  async #validateAndLock(
    members: readonly ConnectedMember[],
    histories: readonly SinkHistory[],
  ): Promise<void> {
    await testEach(members, (member) => this.#validate(member, histories[member.index], false));
    await this.#refreshStrategies();

    for (const { session, context } of members.filter(({ table }) => table !== undefined)) {
      await session.explained(() => lockTable(session, context.owner));
    }
  }

  /** Reads the foreign keys again, and throws if a table cannot be written. */
  async #refreshStrategies(): Promise<void> {
    this.#strategies = await this.#chooseStrategies();
    const problems = new Problems();
    for (const refusal of this.#strategies.flatMap(({ refusals }) => refusals)) {
      problems.add(refusal);
    }
    problems.throwIfAny();
  }

  #chooseStrategies(): Promise<WriteStrategy[]> {
    const tables = this.#members.flatMap(({ table }) => table ?? []);
    return (this.#members[0] as ConnectedMember).session.explained(() => chooseStrategies(tables));
  }

  async #validate(
    member: ConnectedMember,
    history: SinkHistory | undefined,
    isStrict: boolean,
  ): Promise<void> {
    const { session } = member;
    const first = this.#members.find((other) => other.session.target.table === session.target.table);
    if (first !== member) {
      throw session.failure(
        "settings",
        `the job also writes this table as "${first?.request.table}". Combine the two outputs with union first.`,
      );
    }
    member.table = await validateTable({ ...member, history, isStrict });
  }
}

/**
 * Whether the epochs delete rows with foreign key checks off, on a server where the sink would not have noticed a new
 * table that references those rows.
 */
function mayOrphanRows({ table, bypassed }: WriteStrategy, epochs: readonly EpochOutput[]): boolean {
  return (
    !table.session.target.definitionCoversReferences && bypassed.includes("delete") && epochs.some(hasDeletes)
  );
}

/** Tests each table, and throws the problems of all. It stops at a transient failure, which the rest would only repeat. */
async function testEach(
  members: readonly ConnectedMember[],
  test: (member: ConnectedMember) => Promise<void>,
): Promise<void> {
  const problems = new Problems();
  for (const member of members) {
    await problems.attempt(() => member.session.explained(() => test(member)));
    if (problems.all.some(isTransient)) {
      break;
    }
  }
  problems.throwIfAny();
}

/** Removes from the schema the columns that their source cannot capture, since no row has them. */
function withCapturedColumns(context: SinkContext): SinkContext {
  const columns = context.schema.columns.filter(({ problem }) => problem === undefined);
  return { ...context, schema: { ...context.schema, columns } };
}

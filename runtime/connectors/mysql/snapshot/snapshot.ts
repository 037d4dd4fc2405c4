import { setTimeout as delay } from "node:timers/promises";
import { JobError } from "../../../errors.ts";
import type { CapturedTable } from "../../database/reader.ts";
import type { Definition, Schema } from "../catalog/definition.ts";
import { describeTable } from "../catalog/describe.ts";
import { isMissingTable } from "../catalog/lookup.ts";
import { formatName, selects, type TableName } from "../catalog/names.ts";
import { ERRNO, errnoOf } from "../errors.ts";
import type { Mark } from "../position.ts";
import { requireLogged } from "../requirements.ts";
import { type Source, sourceFields } from "../source.ts";
import { learnLabels, scanTable } from "./rows.ts";
import { findChanged, openView, type View } from "./view.ts";

const RETRY_MS = 5;
const RETRY_LIMIT_MS = 30_000;
/** A table that is swapped or recreated in two statements is missing for a moment. */
const MISSING_TABLE_LIMIT_MS = 2000;
const PROGRESS_INTERVAL_MS = 10_000;

/** A table that needs a snapshot. */
export interface Target {
  readonly request: number;
  readonly name: TableName;
  readonly reason: string;
  /** What is stored for it, if anything. */
  readonly stored?: Schema;
}

/** Tables that have been loaded from one view. */
export interface Snapshot {
  readonly view: View;
  /** DDL before this mark may have changed a table after the view began. Nothing is published before it. */
  readonly pinned: Mark;
  /** The server's GTIDs at some point between `view.low` and `pinned`. */
  readonly gtids: string;
  readonly tables: readonly { readonly request: number; readonly rows: CapturedTable<Definition> }[];
}

interface Described extends Target {
  readonly schema: Schema;
}

/** A table without a key changed between the marks, and such changes cannot be replayed. */
class Overlap extends JobError {}

/** Loads tables from one consistent view. They are listed inside it, so that no new one is missed. */
export async function takeSnapshot(source: Source, listTargets: () => Promise<Target[]>): Promise<Snapshot> {
  const { server, capture } = source;
  const { view, targets } = await prepare(source, listTargets);
  const gtids = await server.value(server.isMariaDb ? "@@GLOBAL.gtid_binlog_pos" : "@@GLOBAL.gtid_executed");
  const pinned = await server.logEnd();

  const fields = sourceFields(view.high, Number(server.variables.server_id), null);
  const tables = targets.map(({ request, schema, reason }) => ({
    request,
    rows: capture.snapshot(request, schema, fields, reason),
  }));

  for (const { request, rows } of tables) {
    const isEmpty = rows.schema.definition.isDropped || source.requests[request]?.from === "latest";
    if (!isEmpty) await load(source, rows);
  }

  await server.connection.query("COMMIT");
  return { view, pinned, gtids, tables };
}

/** Opens views until one suits all the tables. */
async function prepare(
  source: Source,
  listTargets: () => Promise<Target[]>,
): Promise<{ view: View; targets: Described[] }> {
  const { server, capture } = source;
  const started = Date.now();

  for (;;) {
    const view = await openView(server);
    try {
      const targets = await describeAll(source, await listTargets());
      await requireNoOverlap(source, view, targets);
      return { view, targets };
    } catch (error) {
      if (Date.now() - started >= patienceFor(error)) throw error;
    }

    await server.connection.query("ROLLBACK");
    await delay(RETRY_MS, undefined, { signal: capture.signal });
  }
}

function patienceFor(error: unknown): number {
  if (error instanceof Overlap || errnoOf(error) === ERRNO.definitionChanged) return RETRY_LIMIT_MS;
  return isMissingTable(error) ? MISSING_TABLE_LIMIT_MS : 0;
}

async function describeAll(source: Source, targets: readonly Target[]): Promise<Described[]> {
  const described: Described[] = [];

  for (const target of targets) {
    const schema = (await describeTarget(source, target)) ?? asDropped(target.stored);
    if (schema !== undefined) described.push({ ...target, schema });
  }

  await requireLogged(source.server, [...new Set(described.map(({ schema }) => schema.database))]);
  return described;
}

/** Undefined if the request no longer means the table. A pattern means only the tables that exist. */
async function describeTarget({ server, requests }: Source, target: Target): Promise<Schema | undefined> {
  const request = requests[target.request];
  if (request === undefined || !selects(server, request, target.name)) return undefined;

  try {
    return await learnLabels(server.connection, await describeTable(server, target.name, request.columns));
  } catch (error) {
    if (isMissingTable(error) && request.table instanceof RegExp) return undefined;
    throw error;
  }
}

function asDropped(stored: Schema | undefined): Schema | undefined {
  return stored && { ...stored, definition: { ...stored.definition, isDropped: true } };
}

async function requireNoOverlap(
  { server, requests }: Source,
  view: View,
  targets: readonly Described[],
): Promise<void> {
  const loaded = targets.filter(({ request }) => requests[request]?.from !== "latest");
  const keyless = loaded.map(({ schema }) => schema).filter(({ key }) => key.length === 0);

  const changed = await findChanged(server, view, keyless);
  if (changed !== undefined) {
    throw new Overlap(
      "transient",
      `${formatName(changed)}: this table has no key, so its snapshot must begin between two commits to it, ` +
        `and ${server.settings.server} has had no such moment. Add a primary key, or pause its writers briefly.`,
    );
  }
}

async function load({ server, capture }: Source, table: CapturedTable<Definition>): Promise<void> {
  let count = 0;
  let reportAt = Date.now() + PROGRESS_INTERVAL_MS;

  for await (const rows of scanTable(server.connection, table.schema)) {
    for (const row of rows) table.insert(row);
    capture.checkpoint({ phase: "snapshot" });
    count += rows.length;

    if (Date.now() >= reportAt) {
      capture.log(`${formatName(table.schema)}: the snapshot has read ${count} rows so far.`);
      reportAt = Date.now() + PROGRESS_INTERVAL_MS;
    }

    await capture.ready();
    capture.signal.throwIfAborted();
  }
}

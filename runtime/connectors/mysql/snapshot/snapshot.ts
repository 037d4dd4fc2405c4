/**
 * Opens a read view for the tables that need a snapshot, and describes them inside it. It tries again while a table is
 * being altered or swapped, and prefers a view in whose window no table without a key was written.
 */

import { setTimeout as delay } from "node:timers/promises";
import { JobError } from "../../../connector.ts";
import type { Capture, TableRequest, Values } from "../../cdc/reader.ts";
import { type DatabaseSnapshot, keptRowsOf, type SnapshotTable } from "../../cdc/snapshot.ts";
import type { TableState } from "../../cdc/table-state.ts";
import { type MySqlDefinition, type MySqlTableSchema, stillFits } from "../catalog/definition.ts";
import { describeTable } from "../catalog/describe.ts";
import { isMissingTable } from "../catalog/lookup.ts";
import { formatName, type MySqlTableName, selects } from "../catalog/names.ts";
import { ERRNO, errnoOf } from "../errors.ts";
import { type BinlogOffset, sourceFields } from "../position.ts";
import { requireLogged } from "../requirements.ts";
import type { Server } from "../server.ts";
import { type BinlogWindow, findChanged, openReadView } from "./read-view.ts";
import { estimateRows, learnLabels, requireSelectable, scanTable } from "./rows.ts";

const RETRY_MS = 5;
const RETRY_LIMIT_MS = 30_000;
/** A table that is swapped or recreated in two statements is missing for a moment. */
const MISSING_TABLE_LIMIT_MS = 2000;
/** How long to look for a view in whose window no table without a key was written, which saves recounting its rows. */
const QUIET_SEARCH_MS = 100;
/** Rows that are still uncertain after this many scans change all the time, and further scans would not help. */
const MOST_RECOUNTS = 10;

/** What one run of the reader works with. */
interface ReaderContext {
  readonly server: Server;
  readonly capture: Capture<MySqlDefinition>;
  readonly requests: readonly TableRequest[];
}

/** A table that needs a snapshot. */
export interface SnapshotTarget {
  readonly request: number;
  readonly name: MySqlTableName;
  readonly reason: string;
  /** What is stored for it, if anything. */
  readonly stored?: MySqlTableSchema;
  /** The state that it replaces. A table that is new to the job has none. */
  readonly stale?: TableState<BinlogOffset, MySqlDefinition>;
  /** Whether the log holds every change to its rows since those that are stored. */
  readonly isLogUnbroken?: boolean;
  /** Set if the catalog is known not to show it. */
  readonly isGone?: boolean;
}

type MySqlSnapshotTable = SnapshotTable<BinlogOffset, MySqlDefinition>;

/** A read view, and the tables that are loaded from it. */
export interface MySqlSnapshot extends DatabaseSnapshot<BinlogOffset, MySqlDefinition> {
  /** The server's GTIDs at some point between `window.low` and `publishAt`. */
  readonly gtids: string;
}

/** Starts a snapshot's transaction on the server's connection. The caller commits it. */
export async function openSnapshot(
  source: ReaderContext,
  listTargets: () => Promise<SnapshotTarget[]>,
): Promise<MySqlSnapshot> {
  const { server } = source;
  const { window, tables } = await openTargets(source, listTargets);
  const gtids = await server.value(server.isMariaDb ? "@@GLOBAL.gtid_binlog_pos" : "@@GLOBAL.gtid_executed");

  return {
    window,
    tables,
    gtids,
    // DDL up to here may have changed a table after the view began, and before its description locked it.
    publishAt: await server.logEnd(),
    source: sourceFields(window.high, Number(server.variables.server_id), null),
    estimate: ({ rows }) => estimateRows(server, rows.schema),
    scan: ({ rows, cursor }) => scanTable(server, rows.schema, cursor as Values | undefined),
  };
}

/** A table without a key was written inside the snapshot's window. */
class KeylessOverlap extends JobError {}

/** Opens read views until one suits all the tables. They are listed inside the view, so that no new one is missed. */
async function openTargets(
  source: ReaderContext,
  listTargets: () => Promise<SnapshotTarget[]>,
): Promise<{ window: BinlogWindow; tables: MySqlSnapshotTable[] }> {
  const { server, capture } = source;
  const started = Date.now();

  for (;;) {
    const window = await openReadView(server);
    try {
      const tables = await describeAll(source, await listTargets());
      const mayRecount = Date.now() - started >= QUIET_SEARCH_MS;
      await requireNoKeylessWrites(server, window, mayRecount ? tables.filter(hasExhaustedRecounts) : tables);
      return { window, tables };
    } catch (error) {
      if (Date.now() - started >= timeoutFor(error)) {
        throw error;
      }
    }

    await server.connection.query("ROLLBACK");
    await delay(RETRY_MS, undefined, { signal: capture.signal });
  }
}

function hasExhaustedRecounts(table: MySqlSnapshotTable): boolean {
  return (keptRowsOf(table)?.recount?.round ?? 0) >= MOST_RECOUNTS;
}

function timeoutFor(error: unknown): number {
  const wasAltered = errnoOf(error) === ERRNO.definitionChanged || errnoOf(error) === ERRNO.unknownColumn;
  if (error instanceof KeylessOverlap || wasAltered) {
    return RETRY_LIMIT_MS;
  }
  return isMissingTable(error) ? MISSING_TABLE_LIMIT_MS : 0;
}

async function describeAll(
  source: ReaderContext,
  targets: readonly SnapshotTarget[],
): Promise<MySqlSnapshotTable[]> {
  const described: MySqlSnapshotTable[] = [];

  for (const target of targets) {
    const { request, reason, stored, stale, isLogUnbroken = false } = target;
    const current = await describeTarget(source, target);
    const schema =
      current ?? (stored && { ...stored, definition: { ...stored.definition, isDropped: true } });
    const isUnchanged = stale !== undefined && current !== undefined && stillFits(stale.rows.schema, current);
    const isEmpty = current === undefined || source.requests[request]?.from === "latest";

    if (schema !== undefined) {
      described.push({ request, schema, stale, reason, isEmpty, isUnchanged, isLogUnbroken });
    }
  }

  await requireLogged(
    source.server,
    described.map(({ schema }) => schema),
  );
  return described;
}

/**
 * The table's present schema, or undefined if its request no longer means it. A pattern means only tables that exist.
 */
async function describeTarget(
  { server, capture, requests }: ReaderContext,
  target: SnapshotTarget,
): Promise<MySqlTableSchema | undefined> {
  const request = requests[target.request];
  if (target.isGone || request === undefined || !selects(server, request, target.name)) {
    return undefined;
  }

  try {
    const description = await describeTable(server, target.name, request.columns);
    await requireSelectable(server.connection, description.schema);
    capture.described(target.request, description);

    const schema = await learnLabels(server.connection, description.schema);
    const isLatest =
      request.from === "latest" || (target.isLogUnbroken && target.stored?.definition.isLatest);
    return isLatest ? { ...schema, definition: { ...schema.definition, isLatest: true } } : schema;
  } catch (error) {
    if (isMissingTable(error) && request.table instanceof RegExp) {
      return undefined;
    }
    throw error;
  }
}

async function requireNoKeylessWrites(
  server: Server,
  window: BinlogWindow,
  targets: readonly MySqlSnapshotTable[],
): Promise<void> {
  const keyless = targets
    .filter(({ schema, isEmpty }) => schema.key.length === 0 && !isEmpty)
    .map(({ schema }) => schema);

  const changed = await findChanged(server, window, keyless);
  if (changed !== undefined) {
    throw new KeylessOverlap(
      "transient",
      `${formatName(changed)}: this table has no key, and equal rows are written to it on ${server.settings.server} ` +
        "without a pause, so they cannot be counted. Add a primary key, or pause its writers briefly.",
    );
  }
}

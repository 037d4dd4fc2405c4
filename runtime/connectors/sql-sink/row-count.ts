// Decides when a sink that connects must count its table's rows. The marker stays as it is when the table alone is
// restored or edited, so only the count proves that the two still agree. But counting takes a scan. A large table is
// therefore counted only if it fails a cheaper test, of one look at the catalog and one at an index.

import { hash } from "node:crypto";
import type { TableSession } from "./session.ts";
import type { BulkStatement } from "./statement-batch.ts";
import type { TargetColumn } from "./target.ts";

/** A table of up to this many rows is counted on every connect, which takes a few milliseconds. */
export const ALWAYS_COUNTED_ROWS = 10_000;
/** The most characters of a key that a receipt holds. */
const LONGEST_KEY = 4096;

/**
 * What a delivery leaves in the job's state, by which the sink later recognises its table. A table that does not match
 * is only counted, never refused, so a receipt that is stale or missing costs a scan and nothing else.
 */
export interface TableReceipt {
  /** A digest of the table's definition and storage. It changes when the table is altered or made anew. */
  readonly identity: string;
  /** The key's cells of the row that the sink inserted last, unless it has deleted that row. An older backup lacks it. */
  readonly newestKey?: readonly string[] | undefined;
}

/** As `TableReceipt.identity`. `definition` is from `TargetConnection.definitionOf`. */
export async function readIdentity(session: TableSession, definition: string): Promise<string> {
  const { listPartitions } = session.target;
  const partitions = listPartitions === undefined ? [] : await session.query(listPartitions);
  return hash("sha256", definition + JSON.stringify(partitions), "base64");
}

/** Looks up the row that a receipt names. True if it names none. */
export async function holdsNewestRow(
  session: TableSession,
  key: readonly TargetColumn[],
  { newestKey }: TableReceipt,
): Promise<boolean> {
  if (newestKey === undefined) {
    return true;
  }

  const template = { verb: "find", key, nullKey: [], columns: [], defaults: [] } as const;
  return (await session.query(session.target.statementOf(template, [newestKey]))).length > 0;
}

/** What `TableReceipt.newestKey` is once a statement has run, if it was `before` until then. */
export function newestKeyAfter(
  before: TableReceipt["newestKey"],
  { template, rows }: BulkStatement,
  key: readonly TargetColumn[],
): TableReceipt["newestKey"] {
  if (template.verb === "insert") {
    const cells = key.map((column) => rows.at(-1)?.cells[template.columns.indexOf(column)]);
    const isUsable = cells.every((cell) => typeof cell === "string") && cells.join("").length <= LONGEST_KEY;
    return isUsable ? cells : before;
  }

  const isDeleted =
    template.verb === "delete" && rows.some(({ cells }) => before?.every((cell, at) => cell === cells[at]));
  return isDeleted ? undefined : before;
}

/**
 * Carries a table's events over an ALTER of its columns.
 *
 * The rows that follow the ALTER are in the log, and the new snapshot's definition can read them. So until that
 * snapshot is published they go to the old copy, its bridge, which is followed like a table of its own. A new
 * shard has a bridge too, which starts empty.
 */

import { BEFORE_ALL } from "../position.ts";
import type { Source } from "../source.ts";
import type { FollowedTable } from "./table.ts";

/** The bridge of a table that has just had a snapshot, or nothing if the runtime has no use for one. */
export async function openBridge({ capture }: Source, table: FollowedTable): Promise<FollowedTable[]> {
  const { request, rows } = table;
  await capture.bridge(request, rows.schema)?.reshape();

  const bridge = capture.bridge(request, rows.schema);
  if (bridge === undefined) return [];

  const view = { low: BEFORE_ALL, high: BEFORE_ALL };
  const { width } = bridge.schema.definition;
  return [{ request, rows: bridge, bridge, view, recount: undefined, phase: "live", gap: "", width }];
}

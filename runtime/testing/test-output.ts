import type { RowChange } from "../data/change.ts";
import { toJson } from "../data/json.ts";

/** The rows that a list of changes leaves, in the order in which they last changed. */
export function rowsAfter(changes: readonly RowChange[]): unknown[] {
  const rows = new Set<RowChange>();
  const byValue = new Map<string, RowChange[]>();

  for (const change of changes) {
    if (change.op !== "c") {
      rows.delete(byValue.get(toJson(change.before))?.pop() as RowChange);
    }
    if (change.op !== "d") {
      const value = toJson(change.after);
      const equal = byValue.get(value) ?? [];
      equal.push(change);
      byValue.set(value, equal);
      rows.add(change);
    }
  }
  return Array.from(rows, (change) => change.after);
}

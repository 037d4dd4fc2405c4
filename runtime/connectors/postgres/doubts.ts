/** The rare changes that cannot be applied as the log gives them. */
import type { Values } from "../database/reader.ts";
import type { Change } from "./change.ts";
import type { Route } from "./router.ts";

/**
 * - `label`: it has an enum label that the catalog did not, which is either new or has been renamed since.
 * - `value`: it leaves out a large value, and the stored rows cannot supply it.
 */
export type Doubt = "label" | "value";

/** What keeps a change from being applied, if anything. */
export function doubtAbout(change: Change, route: Route): Doubt | undefined {
  const { kind, before, after } = change;
  if (after === null) {
    return undefined;
  }

  for (const { index, labels } of route.enums) {
    if (!isAmong(labels, after[index])) {
      return "label";
    }
  }

  if (kind === "insert" || !after.includes(undefined)) {
    return undefined;
  }
  // Under the old key, rows that were read later than this change may hold another row altogether.
  if (route.role === "overlap" && before !== null) {
    return "value";
  }
  return unknownColumns(change, route).length > 0 ? "value" : undefined;
}

/** The columns that an update left out and that its stored row lacks. Null is never left out, so it is no answer. */
export function unknownColumns({ before, after }: Change, { table }: Route): number[] {
  const values: Values = after ?? [];
  const stored = table.find(before ?? values);
  return [...values.keys()].filter(
    (index) => values[index] === undefined && (stored?.[index] ?? null) === null,
  );
}

function isAmong(labels: ReadonlySet<string>, value: unknown): boolean {
  if (Array.isArray(value)) {
    return value.every((element) => isAmong(labels, element));
  }
  return typeof value !== "string" || labels.has(value);
}

import type { TargetDescription } from "../../contracts/sink.ts";
import type { SinkNode } from "../node.ts";
import type { Flow, KeyTraits, StepScope } from "./step-scope.ts";
import { type Origin, originsOf } from "./trace.ts";

/** What a sink takes of its input. */
export interface SinkTyping {
  /** The columns that identify a row, as far as they are known before the sink is checked. */
  readonly key: readonly string[] | undefined;
  readonly traits: KeyTraits;
  /** The source columns that a spread brings along, by their names in the rows. */
  readonly carried: ReadonlyMap<string, readonly Origin[]>;
  /** Those of them that the target lacks. */
  readonly leftOut: readonly string[];
}

/**
 * A target with fixed columns reads those, and any other takes all. `replayers` names the source nodes that can fill
 * a column in later, which is what allows leaving it out now.
 */
export function typeSink(
  scope: StepScope,
  { definition }: SinkNode,
  { row, isTable }: Flow,
  target: TargetDescription | undefined,
  replayers: readonly string[],
): SinkTyping {
  const key = definition.key ?? target?.primaryKey;
  // The sink itself explains a primary key that the rows lack.
  const given = (key ?? []).filter(
    (name) => definition.key !== undefined || row.is !== "row" || row.rest || row.fields.has(name),
  );
  const traits = scope.key(given, row, false);

  if (target === undefined || row.is !== "row" || row.isTuple) {
    scope.pass(row);
    return { key, traits, carried: new Map(), leftOut: [] };
  }

  const fields = Array.from(
    row.fields,
    ([name, { trace, isCarried }]) => [name, isCarried ? originsOf(trace) : []] as const,
  );
  const carried = new Map(
    fields.filter(
      ([, origins]) => isTable && origins.length > 0 && origins.every(({ read }) => replayers.includes(read)),
    ),
  );
  // A name that differs only in case is surely meant to be that column, and is left for the sink to refuse.
  const known = new Set(target.columns.map((name) => name.toLowerCase()));
  const leftOut = [...carried.keys()].filter((name) => !known.has(name.toLowerCase()));

  scope.watchNames(row);
  for (const name of target.columns) {
    scope.seek(row, name);
  }
  for (const name of row.fields.keys().filter((one) => !leftOut.includes(one))) {
    scope.pass(scope.field(row, name));
  }
  return { key, traits, carried, leftOut };
}

// Works out which committed records and blobs each process must have in its cache before its threads can start.

import { ALL_GROUPS, type GroupRange, groupsOf } from "../data/key.ts";
import type { Topology } from "../exchange/topology.ts";
import type { Side } from "../operators/context.ts";
import { Observations } from "../operators/observations.ts";
import type { OperatorNode } from "../plan/node.ts";
import type { Plan } from "../plan/plan.ts";
import { nodeContextOf, nodeOfOwner, type TypedPlan, UNTYPED } from "../plan/typed-plan.ts";
import { type FileSet, OUTPUT_PREFIX, SHARD_PREFIX } from "../state/commit/commit-log.ts";
import { fromSpan } from "../state/commit/commit-reader.ts";
import { ownerOf } from "../state/commit/manifest.ts";
import { deliveryRecord } from "../tasks/records.ts";
import type { CatalogEntry } from "./catalog.ts";
import type { KafkaState } from "./kafka-state.ts";

/** The committed state that one process's threads need. */
export interface RestoreManifest {
  readonly epoch: number;
  /** The blobs, in the order of their staging. */
  readonly entries: readonly CatalogEntry[];
  /** The lists of the threads' files, and each sink's last delivery, by the names of their records. */
  readonly records: Readonly<Record<string, unknown>>;
}

/** Lists what some threads need. The catalog must have been recovered, so that it names only committed blobs. */
export function restoreManifestOf(
  { log: catalog, commit }: KafkaState,
  topology: Topology,
  threads: readonly number[],
  migrations: TypedPlan["migrations"],
): RestoreManifest {
  const needs = needsOf(topology, threads, migrations);
  const isNeeded = (owner: string, { first, last } = ALL_GROUPS): boolean =>
    (needs.get(nodeOfOwner(owner)) ?? []).some((range) => first <= range.last && last >= range.first);

  const fileSets = [SHARD_PREFIX, OUTPUT_PREFIX]
    .flatMap((prefix) => [...catalog.records<FileSet & { groups?: GroupRange }>(prefix)])
    .filter(([name, { groups }]) => isNeeded(ownerOf(name), groups));
  const files = new Set(fileSets.flatMap(([, set]) => set.files.map(({ name }) => name)));
  const deliveries = [...needs.keys()].map(deliveryRecord).map((name) => [name, catalog.record(name)]);

  const isWanted = (entry: CatalogEntry): boolean => {
    if (entry.table === "state") {
      return isNeeded(entry.space.slice(0, entry.space.indexOf("/")), fromSpan(entry.span));
    }
    return entry.table === "pieces" ? files.has(entry.file) : isNeeded(entry.sink);
  };
  return {
    epoch: commit.barrier.epoch,
    entries: catalog.blobs().filter(isWanted),
    records: Object.fromEntries([...fileSets, ...deliveries.filter(([, value]) => value !== undefined)]),
  };
}

/** The key groups that some threads load, by the name of the source, operator or sink. */
function needsOf(
  topology: Topology,
  wanted: readonly number[],
  migrations: TypedPlan["migrations"],
): Map<string, GroupRange[]> {
  const { plan, threads, parallelism } = topology;
  const needs = new Map<string, GroupRange[]>();

  for (const node of [...plan.sources, ...plan.operators, ...plan.sinks.flat()]) {
    // An operator whose keys are being migrated may find its rows in any key group, so it needs them all.
    const isSplit =
      node.role === "operator" && !isBroadcastTo(plan, node) && !(plan.nameOf(node) in migrations);
    const ranges = topology
      .threadsOf(node)
      .filter((thread) => wanted.includes(thread))
      .map((thread) => (isSplit ? groupsOf(threads[thread]?.index ?? 0, parallelism) : ALL_GROUPS));
    needs.set(plan.nameOf(node), ranges);
  }
  return needs;
}

/** Whether an input is broadcast. A partition may then have to copy that table from all the others. */
function isBroadcastTo(plan: Plan, node: OperatorNode): boolean {
  const context = {
    ...nodeContextOf(plan, UNTYPED, node),
    observations: new Observations(),
    nextId: () => 0,
  };
  return node.inputs.some((_, side) => node.definition.route(side as Side, context).to === "all");
}

// Works out which committed records and blobs each process must have in its cache before its threads can start.

import { type Conversion, conversionOf } from "../coordinator/conversion.ts";
import { type StateNeed, stateNeedsOf } from "../coordinator/state-needs.ts";
import { ALL_GROUPS, type GroupRange, sharedGroups } from "../data/key.ts";
import type { Topology } from "../exchange/topology.ts";
import { nodeOfOwner, type TypedPlan } from "../plan/typed-plan.ts";
import type { FileSet } from "../state/commit/commit-log.ts";
import { fromSpan } from "../state/commit/commit-reader.ts";
import { fileSetsIn, ownerOf, ownerOfSpace } from "../state/commit/manifest.ts";
import type { StoredCollection } from "../state/store.ts";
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
  /** The records that list other processes' files. The threads only copy from those, and are done by the first commit. */
  readonly borrowed: readonly string[];
  readonly conversion: Conversion;
}

/** The record of a shard, or of a file of output. */
type Listing = FileSet & Partial<Pick<StoredCollection, "groups" | "isBroadcast">>;

/** Lists what some threads need. The catalog must have been recovered, so that it names only committed blobs. */
export function restoreManifestOf(
  { log: catalog, commit }: KafkaState,
  topology: Topology,
  threads: readonly number[],
  migrations: TypedPlan["migrations"],
): RestoreManifest {
  const needs = stateNeedsOf(topology, threads, migrations);
  const isAmong = (owner: string, groups: GroupRange, rangeOf: (need: StateNeed) => GroupRange): boolean =>
    (needs.get(nodeOfOwner(owner)) ?? []).some((need) => sharedGroups(groups, rangeOf(need)) > 0);

  const listings = fileSetsIn<Listing>(catalog);
  // Each partition stores a broadcast table whole. One that finds its own copy needs no other, unless its keys change.
  const hasOwnCopy = (name: string, { first, last }: GroupRange): boolean =>
    listings.get(`${name.slice(0, name.lastIndexOf("/"))}/${first}-${last}`)?.isBroadcast === true &&
    !(nodeOfOwner(ownerOf(name)) in migrations);

  const needed = [...listings].filter(([name, { groups = ALL_GROUPS }]) =>
    isAmong(ownerOf(name), groups, ({ own, copied }) => (hasOwnCopy(name, own) ? own : copied)),
  );
  const borrowed = needed.filter(
    ([name, { groups = ALL_GROUPS }]) => !isAmong(ownerOf(name), groups, ({ own }) => own),
  );
  const files = new Set(needed.flatMap(([, set]) => set.files.map(({ name }) => name)));
  const deliveries = [...needs.keys()].map(deliveryRecord).map((name) => [name, catalog.record(name)]);

  const entries = catalog.blobs().filter((entry) => {
    if (entry.table === "state") {
      return isAmong(ownerOfSpace(entry.space), fromSpan(entry.span), ({ copied }) => copied);
    }
    return entry.table === "pieces"
      ? files.has(entry.file)
      : isAmong(entry.sink, ALL_GROUPS, ({ own }) => own);
  });
  return {
    epoch: commit.barrier.epoch,
    entries,
    records: Object.fromEntries([...needed, ...deliveries.filter(([, value]) => value !== undefined)]),
    borrowed: borrowed.map(([name]) => name),
    conversion: conversionOf(entries, needs),
  };
}

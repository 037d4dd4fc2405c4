import { ALL_GROUPS, type GroupRange, type Key, keyGroup, sharedGroups } from "../data/key.ts";
import { JobError } from "../failures/errors.ts";
import type { Collection, CollectionRecord } from "./collection.ts";
import { SHARD_PREFIX, type Staged } from "./commit/commit-log.ts";
import type { CommitReader } from "./commit/commit-reader.ts";
import { kindOfJournal, replayJournal } from "./commit/journal.ts";
import type { Storage } from "./files/storage.ts";
import { ListState } from "./list-state.ts";
import { MapState, TimelineState } from "./map-state.ts";
import { TimerState } from "./timer-state.ts";
import { ValueState } from "./value-state.ts";

/** The kinds of collection, by the names under which they are stored. */
type Kind = "values" | "lists" | "maps" | "timelines" | "timers";

const KINDS: Record<Kind, new (storage: Storage, stored?: CollectionRecord) => Collection> = {
  values: ValueState,
  lists: ListState,
  maps: MapState,
  timelines: TimelineState,
  timers: TimerState,
};

/** The record of one thread's part of a collection, with what a start at another parallelism needs to know of it. */
export interface StoredCollection extends CollectionRecord {
  readonly name: string;
  readonly kind: Kind;
  /** The key groups of the thread that stored it. */
  readonly groups: GroupRange;
  /** Whether it also has the rows of all other key groups. */
  readonly isBroadcast: boolean;
}

interface OpenCollection extends Pick<StoredCollection, "kind" | "isBroadcast"> {
  readonly collection: Collection;
}

/** What a store needs from its thread. */
export interface StoreOptions {
  /** The source, operator or sink whose state this is. */
  readonly owner: string;
  readonly groups: GroupRange;
  readonly reader: Pick<CommitReader, "records" | "journalSpaces" | "journalBlobs">;
  readonly storage: Storage;
  stage(staged: Staged): void;
  /** Gives an id that is unique across all threads and runs of the job. It grows with each call. */
  nextId(): number;
  /** Told how many more bytes of an earlier format's state have been converted. */
  onConverted?(bytes: number): void;
}

/**
 * The state of one source, operator or sink in one thread. All changes made between two calls of `finishEpoch` commit
 * together.
 *
 * A collection that this thread's key groups stored is opened in place. One that was stored at another parallelism, or
 * in an earlier format, is copied. What it was copied from is deleted by the first commit, and not before.
 */
export class Store {
  readonly nextId: () => number;
  /** For temporary collections, which are not committed. */
  readonly storage: Storage;
  /** When an epoch is next needed for merging or cleaning, even if nothing changes. In epoch milliseconds. */
  maintenanceDue = Number.POSITIVE_INFINITY;

  readonly #options: StoreOptions;
  readonly #open = new Map<string, OpenCollection>();
  /** By name, all threads' parts of the committed collections that have not been opened. */
  readonly #stored: Map<string, StoredCollection[]>;
  /** The names of those that an earlier format stored. */
  readonly #journalled: Set<string>;

  constructor(options: StoreOptions) {
    const { reader, owner } = options;
    this.#options = options;
    this.nextId = options.nextId;
    this.storage = options.storage;

    const records = reader.records<StoredCollection>(`${SHARD_PREFIX}${owner}/`);
    this.#stored = Map.groupBy(records.values(), ({ name }) => name);
    this.#journalled = new Set(
      reader.journalSpaces(`${owner}/`).map((space) => space.slice(owner.length + 1)),
    );
  }

  values<Value>(name: string): ValueState<Value> {
    return this.#openAs(name, "values") as ValueState<Value>;
  }

  lists<Value>(name: string): ListState<Value> {
    return this.#openAs(name, "lists") as ListState<Value>;
  }

  /** With `isBroadcast`, this thread holds the entries of all keys, and not only those of its own key groups. */
  maps<Value>(name: string, { isBroadcast = false } = {}): MapState<Value> {
    return this.#openAs(name, "maps", isBroadcast) as MapState<Value>;
  }

  timelines<Value>(name: string): TimelineState<Value> {
    return this.#openAs(name, "timelines") as TimelineState<Value>;
  }

  timers(name: string): TimerState {
    return this.#openAs(name, "timers") as TimerState;
  }

  /** An index from a key to a set of keys, which is never committed. */
  temporaryIndex(): MapState<null, Key> {
    return new MapState(this.storage);
  }

  /** The names of the committed collections that have not been opened, for an owner that opens them as it goes. */
  names(): string[] {
    return [...new Set([...this.#stored.keys(), ...this.#journalled])];
  }

  /** Removes this thread's part of a collection for good. */
  drop(name: string): void {
    if (this.#open.has(name)) {
      this.#open.get(name)?.collection.release();
      this.#open.delete(name);
      this.#stageRecord(name, this.#options.groups, undefined);
    }
    this.#dropStored(name);
  }

  /** Removes all of its collections for good. */
  dropAll(): void {
    for (const name of [...this.#open.keys(), ...this.names()]) {
      this.drop(name);
    }
  }

  /** The number of live entries, apart from timers. */
  get size(): number {
    return this.#open
      .values()
      .reduce((sum, { kind, collection }) => sum + (kind === "timers" ? 0 : collection.size), 0);
  }

  /** Stages all that the epoch changed. `time` is its processing time. */
  finishEpoch(time: number): void {
    const { groups, stage, reader } = this.#options;

    // Every thread must take over its part of a collection in the first epoch, whether or not its owner uses it.
    for (const name of this.names()) {
      const [stored] = this.#stored.get(name) ?? [];
      const kind = stored?.kind ?? kindOfJournal(reader, this.#space(name));
      this.#openAs(name, kind, stored?.isBroadcast ?? false);
    }

    this.maintenanceDue = Number.POSITIVE_INFINITY;
    for (const [name, { kind, isBroadcast, collection }] of this.#open) {
      const { shard, counters } = collection;
      if (shard.isChanged || shard.maintenanceDue <= time) {
        const record = shard.stage(time, stage);
        this.#stageRecord(
          name,
          groups,
          record && { ...record, counters: { ...counters }, name, kind, groups, isBroadcast },
        );
      }
      this.maintenanceDue = Math.min(this.maintenanceDue, shard.maintenanceDue);
    }
  }

  #space(name: string): string {
    return `${this.#options.owner}/${name}`;
  }

  #openAs(name: string, kind: Kind, isBroadcast = false): Collection {
    const open = this.#open.get(name);
    const earlier = open ?? this.#stored.get(name)?.[0];
    if (earlier !== undefined && earlier.kind !== kind) {
      const problem = `the collection "${name}" holds ${earlier.kind}, and cannot be opened for ${kind}`;
      throw new JobError(
        "fatal",
        `${this.#options.owner}: ${problem}. Give it another name, or drop it first.`,
      );
    }
    if (open !== undefined) {
      return open.collection;
    }

    const { groups } = this.#options;
    const own = this.#stored.get(name)?.find((stored) => isSame(stored.groups, groups));
    const isUsable = own !== undefined && own.isBroadcast === isBroadcast;
    const collection = new KINDS[kind](this.storage, isUsable ? own : undefined);
    if (isUsable) {
      this.#stored.delete(name);
    } else {
      this.#copyInto(collection, name, isBroadcast ? ALL_GROUPS : groups);
      this.#dropStored(name);
    }

    this.#open.set(name, { kind, isBroadcast, collection });
    return collection;
  }

  #copyInto(collection: Collection, name: string, wanted: GroupRange): void {
    const { reader, onConverted } = this.#options;
    if (this.#journalled.has(name)) {
      replayJournal(reader, this.#space(name), wanted, collection, onConverted);
    }

    for (const stored of this.#stored.get(name)?.filter(({ groups }) => sharedGroups(groups, wanted) > 0) ??
      []) {
      const other = new KINDS[stored.kind](this.storage, stored);
      collection.takeOver(other, (key) => holds(wanted, key) && holds(stored.groups, key));
      other.release();
    }
  }

  /** The commit waits for all threads, so by then each has copied what it needs of these. */
  #dropStored(name: string): void {
    for (const { groups } of this.#stored.get(name) ?? []) {
      if (sharedGroups(groups, this.#options.groups) > 0) {
        this.#stageRecord(name, groups, undefined);
      }
    }
    if (this.#journalled.delete(name)) {
      this.#options.stage({ type: "drop-journal", space: this.#space(name) });
    }
    this.#stored.delete(name);
  }

  #stageRecord(name: string, { first, last }: GroupRange, value: StoredCollection | undefined): void {
    this.#options.stage({
      type: "files",
      record: `${SHARD_PREFIX}${this.#space(name)}/${first}-${last}`,
      value,
    });
  }
}

function isSame(a: GroupRange, b: GroupRange): boolean {
  return a.first === b.first && a.last === b.last;
}

function holds({ first, last }: GroupRange, key: Key): boolean {
  const group = keyGroup(key);
  return group >= first && group <= last;
}

import type { Key } from "../data/key.ts";

/**
 * A source's keyed state. Its changes commit together with the source's position, so after a restart the two always
 * agree. A collection may be larger than memory. Values are plain data and never null, and are copied in and out.
 *
 * Opening a name again gives the same collection. The name "splits" is the runtime's own.
 */
export interface SourceStore {
  /** Opens a collection with one value for each key, with what was committed under its name. */
  values<Value>(name: string): KeyedValues<Value>;
  /** Opens a collection with a map for each key, with what was committed under its name. */
  maps<Value>(name: string): KeyedMaps<number | string, Value>;
  /** Makes an empty index from a key to a set of keys. It is never committed, and `release` frees its space. */
  temporaryIndex(): KeyedMaps<Key, null> & { release(): void };
  /** Removes a collection for good. */
  drop(name: string): void;
  /** A number that nothing in the job has been given before. It grows with each call. */
  nextId(): number;
}

/** One value for each key, like Flink's `ValueState`. */
export interface KeyedValues<Value> {
  readonly size: number;
  get(key: Key): Value | undefined;
  set(key: Key, value: Value): void;
  delete(key: Key): void;
  /** Entries may be changed or deleted while they are being listed. */
  entries(): Iterable<[Key, Value]>;
  /** Like `entries`, and much quicker. Nothing may be changed, and no epoch may end, until it has been read to its end. */
  scan(): Iterable<[Key, Value]>;
}

/** A map from ids to values for each key, like Flink's `MapState`. */
export interface KeyedMaps<Id, Value> {
  set(key: Key, id: Id, value: Value): void;
  delete(key: Key, id: Id): void;
  /** The entries of one key. They may be changed or deleted while they are being listed. */
  of(key: Key): IteratorObject<{ readonly id: Id; readonly value: Value }>;
}

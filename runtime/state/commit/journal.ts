// Reads the state of formats 1 to 3, so that it can be converted. They stored each collection, or "space", as blobs in
// the commit log. A blob is a batch of entries, with an entry's id in place of the version. A journal blob holds changes
// to a range of key groups. An image holds the entries of one group as they were at the end of its epoch, and makes all
// earlier blobs obsolete for that group.

import { Batch } from "../../data/batch.ts";
import { PieceJoiner } from "../../data/format-3.ts";
import { ALL_GROUPS, type GroupRange, type Key, keyGroup, sharedGroups } from "../../data/key.ts";
import type { CommitReader } from "./commit-reader.ts";

type JournalReader = Pick<CommitReader, "journalBlobs">;

/** The name of a window's slice: its start, and a side. Only those were lists. */
const SLICE = /\/-?\d+:[01]$/;

/** Gives `into` the committed entries of `groups`, in order. A null value deletes. `onRead` gets its share of each blob's size. */
export function replayJournal(
  reader: JournalReader,
  space: string,
  groups: GroupRange,
  into: { replay(key: Key, id: unknown, value: unknown): void },
  onRead?: (bytes: number) => void,
): void {
  const imageEpochs: number[] = [];

  for (const { batch, image, epoch, first } of batchesOf(reader, space, groups, onRead)) {
    while (batch.next()) {
      const { key } = batch;
      const group = keyGroup(key);
      if (group >= groups.first && group <= groups.last && (image || epoch > (imageEpochs[group] ?? 0))) {
        into.replay(key, batch.version, batch.weight < 0 ? null : batch.encoded());
      }
    }
    if (image) {
      imageEpochs[first] = epoch;
    }
  }
}

/** The kind of collection that a space was. That was not stored, but its name and its first entry show it. */
export function kindOfJournal(
  reader: JournalReader,
  space: string,
): "lists" | "values" | "maps" | "timelines" {
  for (const { batch } of batchesOf(reader, space, ALL_GROUPS)) {
    if (batch.next() && batch.version != null) {
      return Array.isArray(batch.version) ? "timelines" : "maps";
    }
    if (batch.length > 0) {
      break;
    }
  }
  return SLICE.test(space) ? "lists" : "values";
}

function* batchesOf(
  reader: JournalReader,
  space: string,
  wanted: GroupRange,
  onRead?: (bytes: number) => void,
): Generator<{ batch: Batch; image: boolean; epoch: number; first: number }> {
  // Partitions staged at the same time, so their pieces may alternate. The first key group tells them apart.
  const joiners = new Map<number, PieceJoiner>();

  for (const { groups, image, epoch, bytes } of reader.journalBlobs(space, wanted)) {
    const { first } = groups;
    const whole = joiners.getOrInsert(first, new PieceJoiner()).add(bytes);
    if (whole !== undefined) {
      yield { batch: Batch.from(whole), image, epoch, first };
    }
    onRead?.((bytes.length * sharedGroups(groups, wanted)) / sharedGroups(groups, groups));
  }
}

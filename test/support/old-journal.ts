import { BatchWriter } from "../../runtime/data/batch.ts";
import { groupsOf, KEY_GROUPS, keyGroup, partitionOf } from "../../runtime/data/key.ts";
import { KINDS, StateModel, storedNameOf } from "./state-model.ts";

/** Formats 1 to 3 stored no timers. */
export const JOURNALLED_KINDS = KINDS.filter((kind) => kind !== "timers");

/**
 * Stores epochs of changes as formats 2 and 3 did, for `Partitions` to convert, and gives the model of their result.
 * Each epoch has a journal blob for each of two partitions, and images of the groups of its first few keys.
 * A commit deleted the images that it replaced.
 */
export function writeOldJournal(log, epochs) {
  const model = new StateModel();
  const images = new Map();

  for (const [index, changes] of epochs.entries()) {
    const addBlob = (kind, { first, last }, image, entries) => {
      const writer = new BatchWriter();
      for (const { key, id, value } of entries) {
        const isKeyed = kind === "values" || kind === "lists";
        writer.add(value, undefined, key, isKeyed ? null : id, value === null ? -1 : 1);
      }
      const space = `x/${storedNameOf(kind)}`;
      return log.addBlob(
        { table: "state", space, image, span: first * KEY_GROUPS + last, epoch: index + 1 },
        writer.take(),
      );
    };

    for (const [kind, ofKind] of Map.groupBy(changes, (change) => change.kind)) {
      ofKind.forEach((change) => void model.apply(change));
      for (const [partition, entries] of Map.groupBy(ofKind, ({ key }) => partitionOf(keyGroup(key), 2))) {
        addBlob(kind, groupsOf(partition, 2), 0, entries);
      }
      for (const group of new Set(ofKind.slice(0, 3).map(({ key }) => keyGroup(key)))) {
        const keys = model.kinds[kind].keys().filter((key) => keyGroup(key) === group);
        const entries = keys.flatMap((key) => model.of(kind, key).map((entry) => ({ key, ...entry })));
        const earlier = images.get(`${kind} ${group}`);
        images.set(`${kind} ${group}`, addBlob(kind, { first: group, last: group }, 1, entries));
        if (earlier !== undefined) {
          log.deleteBlob(earlier);
        }
      }
    }
  }

  log.setRecord("epoch", epochs.length);
  log.sync();
  return model;
}

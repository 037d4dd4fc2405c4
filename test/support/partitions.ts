import { groupsOf, keyGroup, partitionOf } from "../../runtime/data/key.ts";
import { recover } from "../../runtime/state/commit/recovery.ts";
import { SqliteCommitLog } from "../../runtime/state/commit/sqlite-commit-log.ts";
import { budgetOf } from "../../runtime/state/files/budget.ts";
import { Storage } from "../../runtime/state/files/storage.ts";
import { Store } from "../../runtime/state/store.ts";
import { CountingDisk } from "./simulated-disk.ts";
import { bytesOn } from "./storage.ts";

/** The name of the list collection. An earlier format's lists are known by names like this one. */
export const LISTS = "0:0";

/** One owner's state across partitions, on one commit log. Each partition has a collection of every kind. */
export class Partitions {
  /** The last committed epoch. */
  epoch = 0;
  /** The processing time of the next epoch. */
  time = 0;
  partitions;
  manifest;
  #budgetBytes;
  #pieceBytes = 0;

  constructor({
    disk = new CountingDisk(),
    log = new SqliteCommitLog(":memory:", disk),
    budgetBytes = 0,
  } = {}) {
    this.disk = disk;
    this.log = log;
    this.#budgetBytes = budgetBytes;
  }

  /** All bytes that went to a file or into a commit. */
  get writtenBytes() {
    return this.disk.writtenBytes + this.#pieceBytes;
  }

  /** The size of the files and of the commit log's blobs. */
  get storedBytes() {
    return this.log.blobs().reduce((sum, { size }) => sum + size, bytesOn(this.disk));
  }

  restart(parallelism: number, options?: { isBroadcast?: boolean }) {
    return this.recover().open(parallelism, options);
  }

  /** Drops all that is not committed. */
  recover() {
    this.epoch = this.log.record("epoch") ?? 0;
    this.manifest = recover(this.log, this.disk, this.epoch);
    return this;
  }

  /** With `isBroadcast`, every partition has all of `shared`. */
  open(parallelism: number, { isBroadcast = false } = {}) {
    const budget = budgetOf(this.#budgetBytes, parallelism);
    this.isBroadcast = isBroadcast;

    this.partitions = Array.from({ length: parallelism }, (_, partition) => {
      const store = new Store({
        owner: "x",
        groups: groupsOf(partition, parallelism),
        reader: this.log.reader,
        storage: new Storage(this.disk, budget, partition),
        stage: (staged) => {
          this.#pieceBytes += staged.bytes?.length ?? 0;
          this.manifest.stage(this.epoch + 1, staged);
        },
        nextId: () => 0,
      });
      return {
        store,
        values: store.values("values"),
        maps: store.maps("maps"),
        shared: store.maps("shared", { isBroadcast }),
        lists: store.lists(LISTS),
        timelines: store.timelines("timelines"),
        timers: store.timers("timers"),
      };
    });
    return this;
  }

  owner(key) {
    return this.partitions[partitionOf(keyGroup(key), this.partitions.length)];
  }

  stage() {
    for (const { store } of this.partitions) {
      store.finishEpoch(this.time);
    }
    return this;
  }

  commit() {
    this.stage().log.setRecord("epoch", this.epoch + 1);
    this.manifest.commit(this.epoch + 1);
    this.epoch++;
    return this;
  }

  /** Commits epochs while merging or cleaning asks for them, as a job that has gone quiet does. Gives their number. */
  settle() {
    const first = this.epoch;
    while (this.partitions.some(({ store }) => store.maintenanceDue <= this.time)) {
      this.commit();
    }
    return this.epoch - first;
  }
}

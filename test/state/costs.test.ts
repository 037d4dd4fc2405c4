// What the state costs in reads, writes and disk, and how long it keeps a deleted row.

import { expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { SqliteCommitLog } from "../../runtime/state/commit/sqlite-commit-log.ts";
import { FolderDisk } from "../../runtime/state/files/folder-disk.ts";
import { Run } from "../../runtime/state/index/run.ts";
import { PURGE_AFTER_MS } from "../../runtime/state/log/cleaner.ts";
import { scratchFolder } from "../support/job.ts";
import { Partitions } from "../support/partitions.ts";
import { seededRandom } from "../support/random.ts";

const MEGABYTE = 1024 * 1024;

/** Text that no other row's resembles, so that it takes its full length on disk. */
const textOf = (n, length) => "".padEnd(length, `${(n * 7919).toString(36)} `);

test.each([
  ["narrow rows", 20_000, 1],
  ["wide rows", 2000, 1000],
  ["one row", 1, 200],
])("under endless updates of %s, the disk stays bounded and so do the writes for each", (_, keys, width) => {
  const random = seededRandom(1);
  const state = new Partitions().restart(1);
  const [{ values }] = state.partitions;
  for (let key = 0; key < keys; key++) {
    values.add(key, textOf(key, width));
  }
  const loaded = state.commit().storedBytes;

  const updates = Math.max(6 * keys, 30_000);
  let most = 0;
  for (let update = 0; update < updates; update++) {
    values.set(Math.floor(random() * keys), textOf(update, width));
    if (update % 200 === 0) {
      most = Math.max(most, state.commit().storedBytes);
    }
  }
  expect(most).toBeLessThan(3 * loaded + 2 * MEGABYTE);
  expect(state.writtenBytes / updates).toBeLessThan(6 * (width + 100));
});

test("a trickle of updates to narrow rows does not make it clean its files again and again", () => {
  const random = seededRandom(1);
  const state = new Partitions().restart(1);
  const [{ values }] = state.partitions;
  const update = () => values.set(Math.floor(random() * 30_000), 1);
  for (let count = 0; count < 100_000; count++) {
    update();
  }
  state.commit().settle();
  state.time += PURGE_AFTER_MS;
  state.commit().settle();

  const before = state.writtenBytes;
  for (let count = 0; count < 10; count++) {
    update();
    state.commit().settle();
  }
  expect(state.writtenBytes - before).toBeLessThan(10 * 1024);
});

test.each([
  [
    "a queue of timers",
    ({ timers }, n) => timers.add(n, n % 7),
    ({ timers }, n) => expect(timers.take(n).next().value).toEqual([n, n % 7]),
  ],
  [
    "a key's map",
    ({ maps }, n) => maps.add("hot", n, n),
    ({ maps }) => maps.delete("hot", maps.of("hot").next().value.id),
  ],
  [
    "a key's timeline",
    ({ timelines }, n) => timelines.add("hot", [n, 0], n),
    ({ timelines }, n) => timelines.delete("hot", timelines.between("hot", -1 / 0, n).next().value.id),
  ],
])(
  "%s that is emptied from its head reads a bounded number of index entries for each",
  (_, add, takeFirst) => {
    const size = 10_000;
    const [partition] = new Partitions().restart(1).partitions;
    for (let n = 0; n < size; n++) {
      add(partition, n);
    }

    const { read } = Run.prototype;
    let reads = 0;
    using cleanup = new DisposableStack();
    cleanup.defer(() => (Run.prototype.read = read));
    Run.prototype.read = function (...parameters) {
      reads++;
      return read.apply(this, parameters);
    };
    for (let n = 0; n < size; n++) {
      takeFirst(partition, n);
    }
    expect(reads / size).toBeWithin(0.5, 60);
  },
);

test("a restart reads only the end of the log, and a first lookup only a few blocks", () => {
  const state = new Partitions().restart(1);
  for (let key = 0; key < 100_000; key++) {
    state.owner(key).values.add(key, textOf(key, 200));
  }
  expect(state.commit().storedBytes).toBeGreaterThan(20 * MEGABYTE);

  state.disk.readBytes = 0;
  state.restart(1);
  expect(state.disk.readBytes).toBeLessThan(MEGABYTE);
  state.disk.readBytes = 0;
  expect(state.owner(5).values.get(5)).toBe(textOf(5, 200));
  expect(state.disk.readBytes).toBeLessThan(64 * 1024);
});

test("many runs that each change a little leave few files", () => {
  const state = new Partitions();
  for (let run = 0; run < 100; run++) {
    state.restart(1).owner(run).values.set(run, run);
    state.commit().settle();
  }
  expect(state.manifest.files.length).toBeLessThan(20);
});

test.each([
  ["stays in the commit log", 3],
  ["has reached a file", 5000],
])("a row that %s is in no file once the time for purging has passed, even across a restart", (_, rows) => {
  const folder = scratchFolder();
  using disk = new FolderDisk(join(folder, "files"), { isCache: true }).create();
  const log = new SqliteCommitLog(join(folder, "state.db"), disk, { isCache: true });
  const state = new Partitions({ disk, log }).restart(1);
  // Rows are packed a word at a time, so only a long value or a whole word is sure to be stored as it is.
  const secrets = ["ÿþýü", "ÞÝÜÛ".repeat(1000), "ÐÑÒÓ"];
  const found = () => {
    const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) =>
      entry.isFile(),
    );
    const contents = files.map(({ parentPath, name }) => readFileSync(join(parentPath, name)));
    return secrets.map((secret) => contents.some((bytes) => bytes.includes(secret.slice(0, 4))));
  };

  // The first row of a file is also its template.
  const [{ values }] = state.partitions;
  for (let key = 0; key < rows; key++) {
    values.set(key, secrets[key] ?? textOf(key, 100));
  }
  state.commit();
  values.delete(0);
  values.set(1, "replaced");
  state.commit().restart(1).commit().settle();
  log.shrink();
  expect(found()).toEqual([true, true, true]);

  state.time += PURGE_AFTER_MS;
  state.settle();
  log.shrink();
  expect(found()).toEqual([false, false, true]);
  expect(state.restart(1).partitions[0].values.size).toBe(rows - 1);
  log.close();
});

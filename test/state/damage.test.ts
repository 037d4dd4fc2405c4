// Whatever happens to the state files, a read gives the right value or says that the state is damaged.

import { expect, test } from "bun:test";
import { rmSync } from "node:fs";
import { Batch, BatchWriter } from "../../runtime/data/batch.ts";
import { FolderDisk } from "../../runtime/state/files/folder-disk.ts";
import { PURGE_AFTER_MS } from "../../runtime/state/log/cleaner.ts";
import {
  LogRecord,
  mostBytesFor,
  PUT,
  readRecord,
  TEMPLATE_WORDS,
  writeRecord,
} from "../../runtime/state/log/record.ts";
import { Spool } from "../../runtime/state/spool.ts";
import { OutboxWriter } from "../../runtime/tasks/outbox-writer.ts";
import { MemoryDisk } from "../../runtime/testing/memory-disk.ts";
import { scratchFolder } from "../support/job.ts";
import { Partitions } from "../support/partitions.ts";
import { propertySettings, seededRandom } from "../support/random.ts";
import { changeMaker, KINDS, StateModel } from "../support/state-model.ts";
import { smallStorage } from "../support/storage.ts";

const { seed, numRuns } = propertySettings(24);
const DAMAGED = /^The state in .* is damaged: /;
const KEYS = 60;
const OUTPUT_EPOCHS = [1, 2, 3];

const outputOf = (epoch) => [0, 1, 2].map((row) => `${epoch}${row}`.repeat(40_000));

/** A state with rows in runs, in the logs' tails and apart from their records, and with output in files. */
function storedState(disk) {
  const random = seededRandom(seed);
  const value = (n) => ({ [`column ${n % 3}`]: n.toString(36).repeat(n % 50 === 0 ? 900 : 2) });
  const nextChange = changeMaker(random, { keys: KEYS, value });
  const state = new Partitions({ disk }).restart(1);
  const model = new StateModel();

  for (const epoch of OUTPUT_EPOCHS) {
    for (let count = 0; count < 600; count++) {
      model.applyTo(state, nextChange(), random);
    }
    for (const kind of epoch < OUTPUT_EPOCHS.length ? KINDS : []) {
      state.partitions[0][kind].shard.spill();
    }

    const { store } = state.partitions[0];
    const stage = (staged) => state.manifest.stage(epoch, staged);
    const outbox = new OutboxWriter({ name: "sink", epoch, store, stage }, () => undefined);
    for (const row of outputOf(epoch)) {
      outbox.write(new BatchWriter().add(row).take());
    }
    outbox.finishEpoch({ phase: "live" });
    state.commit().restart(1);
  }
  return { state, model };
}

/** Makes every kind of read, and gives how many reported damage. Any other failure is thrown. */
function countDamagedReads(state, model, { restarts }) {
  let damaged = 0;
  const attempt = (read) => {
    try {
      read();
    } catch (error) {
      if (!DAMAGED.test(error.message)) {
        throw error;
      }
      damaged++;
    }
  };

  if (restarts) {
    attempt(() => state.restart(1));
    if (damaged > 0) {
      return damaged;
    }
  }
  for (const kind of KINDS) {
    for (let key = 0; key < KEYS; key += 2) {
      attempt(() => model.checkKey(state, kind, key));
    }
    attempt(() => model.checkKind(state, kind));
  }
  for (const epoch of OUTPUT_EPOCHS) {
    attempt(() => {
      const rows = state.log.reader.output("sink", epoch).flatMap((bytes) => Batch.from(bytes).rows());
      expect(Bun.deepEquals([...rows], outputOf(epoch))).toBe(true);
    });
  }

  // Cleaning and rescaling copy rows, and must not give damaged ones a new checksum.
  state.time = 2 * PURGE_AFTER_MS;
  attempt(() => model.check(state.stage().stage()));
  attempt(() => model.check(state.restart(2)));
  return damaged;
}

/** Each changes a file's `bytes`, or gives new ones. Without any, the file is deleted. `other` is a file of its type. */
const DAMAGES = {
  "a flipped bit": (bytes, pick) => {
    const at = pick(bytes.length);
    return bytes.with(at, bytes[at] ^ (1 << pick(8)));
  },
  "a flipped bit near the start": (bytes, pick) => {
    const at = pick(100);
    return bytes.with(at, bytes[at] ^ (1 << pick(8)));
  },
  "a stretch of one byte, such as zero": (bytes, pick) => {
    const at = pick(bytes.length);
    return bytes.fill([0, 0, 0xff, pick(256)][pick(4)], at, at + [4, 512, 4096][pick(3)]);
  },
  "nothing but zeros": (bytes) => bytes.fill(0),
  "a lost end": (bytes, pick) => bytes.subarray(0, [0, pick(bytes.length), bytes.length - 1][pick(3)]),
  "a block in the wrong place": (bytes, pick) => {
    const [to, from] = [0, 1].map(() => 512 * pick(bytes.length / 512));
    return bytes.copyWithin(to, from, from + 4096);
  },
  "the bytes of another file": (_bytes, _pick, other) => other,
  "no file": () => undefined,
};

test.each(Object.entries(DAMAGES))("with %s, every read is right or reports damage", (_, damage) => {
  const random = seededRandom(seed);
  const pick = (below) => Math.floor(random() * below);
  const disk = new MemoryDisk();
  const { state, model } = storedState(disk);
  const intact = new Map(disk.files.entries().map(([name, bytes]) => [name, bytes.slice()]));
  const reported = new Set();

  for (let run = 0; run < numRuns; run++) {
    const type = ["log", "index", "output"][run % 3];
    const names = [...intact.keys()].filter((one) => one.endsWith(type));
    const [name] = names.splice(pick(names.length), 1);
    disk.files = new Map(intact.entries().map(([one, bytes]) => [one, bytes.slice()]));
    state.time = 0;
    state.restart(1);

    const bytes = damage(disk.files.get(name), pick, intact.get(names[pick(names.length)]).slice());
    disk.remove(name);
    if (bytes !== undefined) {
      disk.write(name, bytes, 0);
    }
    if (countDamagedReads(state, model, { restarts: run % 2 === 0 }) > 0) {
      reported.add(type);
    }
  }
  expect(reported).toEqual(new Set(["log", "index", "output"]));
});

test("real files that are deleted under a running job are reported as damage", () => {
  using disk = new FolderDisk(scratchFolder(), { isCache: true });
  const { state, model } = storedState(disk);
  expect(countDamagedReads(state, model, { restarts: true })).toBe(0);

  state.restart(1);
  for (const name of disk.list().keys()) {
    disk.forget(name);
    rmSync(disk.pathOf(name));
  }
  expect(countDamagedReads(state, model, { restarts: false })).toBeGreaterThan(KINDS.length);
});

test("a spool whose file has the bytes of another's reports damage", () => {
  const storage = smallStorage();
  const spools = ["a", "b"].map((text) => {
    const spool = new Spool(storage, 0);
    spool.push(new BatchWriter().add(text.repeat(100_000)).take());
    return spool;
  });

  const [first, second] = storage.disk.files.keys();
  storage.disk.write(first, storage.disk.files.get(second), 0);
  expect(() => [...spools[0].read()]).toThrow(DAMAGED);
});

test("a record's checksum notices any two flipped bits, and any change to two neighbouring bytes", () => {
  const random = seededRandom(seed);
  const words = Int32Array.from({ length: 6 }, () => 2 ** 30 + random() * 2 ** 30);
  const template = new Int32Array(TEMPLATE_WORDS);
  const view = new DataView(new ArrayBuffer(mostBytesFor(words.length)));
  const size = writeRecord(view, 0, PUT, words, words.length, template, seed);
  const bytes = new Uint8Array(view.buffer);
  const record = new LogRecord();
  let unnoticed = 0;

  const tryChange = (first, firstMask, second, secondMask) => {
    for (const isDamaged of [true, false]) {
      bytes[first] ^= firstMask;
      bytes[second] ^= secondMask;
      unnoticed += Number(isDamaged && readRecord(view, 0, template, seed, record));
    }
  };

  // The words' bytes come last.
  const start = size - words.byteLength;
  for (let first = 8 * start; first < 8 * size; first++) {
    for (let second = 8 * start; second < first; second++) {
      tryChange(first >> 3, 1 << (first & 7), second >> 3, 1 << (second & 7));
    }
  }
  for (let at = start; at < size - 1; at++) {
    for (let mask = 1; mask < 2 ** 16; mask++) {
      tryChange(at, mask >> 8, at + 1, mask & 0xff);
    }
  }
  expect([unnoticed, readRecord(view, 0, template, seed, record)]).toEqual([0, true]);
});

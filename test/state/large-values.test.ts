import { expect, test } from "bun:test";
import { jsonLines, postgres } from "livejoin";
import { testJob } from "livejoin/testing";
import { Batch, BatchWriter } from "../../runtime/data/batch.ts";
import { decodeBatch } from "../../runtime/data/batch-encoding.ts";
import { encode } from "../../runtime/data/codec.ts";
import { ALL_GROUPS, groupsOf, keyGroup, partitionOf } from "../../runtime/data/key.ts";
import { LARGE_BYTES } from "../../runtime/data/large.ts";
import { replayJournal } from "../../runtime/state/commit/journal.ts";
import { MapState } from "../../runtime/state/map-state.ts";
import { Spool } from "../../runtime/state/spool.ts";
import { bytesOn, smallStorage } from "../support/storage.ts";

/** Text in which no two stretches are alike, so that a misplaced block changes it. */
function largeText(seed: number, length = LARGE_BYTES + 1001) {
  return Array.from({ length: length / 500 + 1 }, (_, index) => `${seed}:${index}`.padEnd(500, "é"))
    .join("")
    .slice(0, length);
}

test("large values take no cache, and their room on disk is given back once they are replaced or cleared", () => {
  const storage = smallStorage();
  const map = new MapState(storage);

  for (let round = 0; round < 4; round++) {
    const texts = [largeText(round), "small".repeat(1000), largeText(round + 5)];
    for (const [id, text] of texts.entries()) {
      map.set("key", id, { text });
    }
    expect([...map.of("key")].map(({ value }) => Bun.hash(value.text))).toEqual(
      texts.map((text) => Bun.hash(text)),
    );
    expect(storage.cache.bytes).toBeLessThanOrEqual(LARGE_BYTES / 16);
    expect(bytesOn(storage.disk)).toBeLessThan(2 * Buffer.byteLength(texts.join("")));

    if (round === 1) {
      map.release();
      expect(bytesOn(storage.disk)).toBe(0);
    }
  }
});

test("a spool keeps large batches in order among small ones", () => {
  const storage = smallStorage();
  const spool = new Spool(storage, 1024);
  const texts = ["a", largeText(1), "b", largeText(2)];
  for (const [note, text] of texts.entries()) {
    spool.push(new BatchWriter().add(text).take(), note);
  }

  const digests = (batches) =>
    [...batches].map(([bytes, note]) => [Bun.hash(Batch.from(bytes).rows()[0]), note]);
  const expected = texts.map((text, note) => [Bun.hash(text), note]);
  expect([digests(spool.read()), digests(spool.take()), digests(spool.read())]).toEqual([
    expected,
    expected,
    [],
  ]);
  expect([spool.bytes, bytesOn(storage.disk)]).toEqual([0, 0]);
});

/** Format 3 gave a large batch a head of three words, and stored it as several blobs. */
function piecesOf(batch) {
  if (batch.length < LARGE_BYTES) {
    return [batch];
  }

  const { words, ...rest } = decodeBatch(batch);
  const tail = encode(rest);
  const head = Int32Array.of(0xc1, 12 + words.byteLength + tail.length, words.length);
  const parts = [head, words].map((part) => Buffer.from(part.buffer, part.byteOffset, part.byteLength));
  const bytes = new Uint8Array(Buffer.concat([...parts, tail]));
  const size = 2 ** 20;
  return Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
    bytes.slice(at * size, (at + 1) * size),
  );
}

test("a journal joins the pieces of large entries that two partitions stored in turns", () => {
  const keys = [0, 1].map((partition) =>
    [1, 2, 3, 4, 5, 6, 7, 8].find((key) => partitionOf(keyGroup(key), 2) === partition),
  );
  const [first, second] = keys.map((key, partition) => {
    const groups = groupsOf(partition, 2);
    return [largeText(key), "after"]
      .flatMap((value) => piecesOf(new BatchWriter().add(value, undefined, key, null).take()))
      .map((bytes) => ({ groups, image: false, epoch: 1, bytes }));
  });
  expect(first.length).toBeGreaterThan(2);

  const entries = [];
  const reader = { journalBlobs: () => first.flatMap((blob, index) => [blob, second[index]]) };
  replayJournal(reader, "space", ALL_GROUPS, {
    replay: (key, _id, value) => entries.push([key, Bun.hash(value.toJSON())]),
  });
  expect(entries).toEqual([
    ...keys.map((key) => [key, Bun.hash(largeText(key))]),
    ...keys.map((key) => [key, Bun.hash("after")]),
  ]);
});

test("a batch of any size near the threshold of large ones is stored, restored and delivered", () => {
  for (let length = LARGE_BYTES - 120; length < LARGE_BYTES; length += 24) {
    const job = testJob(() => postgres("URL").table("notes").to(jsonLines("out").sink()));
    job.insert("notes", { id: 1, text: "a".repeat(length) }).restart();
    job.update("notes", { id: 1 }, { text: "b" });
    expect(job.changes().map(({ before, after }) => [before?.text.length, after.text.length])).toEqual([
      [undefined, length],
      [length, 1],
    ]);
  }
});

test("a row whose key is large, as in a table without a primary key, outlasts the cleaning of its file", () => {
  const map = new MapState(smallStorage());
  const large = (times) => "x".repeat(times * LARGE_BYTES);
  // Only in a large log does a file go on after so large a row.
  map.set("filler", 0, large(12));
  map.set(large(1), 0, "kept");
  map.set("small", 0, "also kept");
  map.set("garbage", 0, large(1));
  map.delete("filler", 0);
  map.delete("garbage", 0);

  expect([map.get(large(1), 0), map.get("small", 0), map.size]).toEqual(["kept", "also kept", 2]);
});

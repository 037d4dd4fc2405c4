import { expect, test } from "bun:test";
import { crc32 } from "node:zlib";
import * as fc from "fast-check";
import { ClusterCatalog } from "../../runtime/cluster/catalog.ts";
import { encode } from "../../runtime/data/codec.ts";
import { Manifest } from "../../runtime/state/commit/manifest.ts";
import { SqliteCommitLog } from "../../runtime/state/commit/sqlite-commit-log.ts";
import { MemoryDisk } from "../../runtime/testing/memory-disk.ts";
import { propertySettings } from "../support/random.ts";

const sink = fc.constantFrom("sink-1", "sink-2");
const name = fc.constantFrom("job", "delivered/sink-1");
const stagedOf = (type, fields) => fc.record({ type: fc.constant(type), ...fields });
const filesOf = (owner) =>
  stagedOf("files", {
    record: fc.constant(`shard/${owner}/left/0-255`),
    value: fc.option(
      fc.record({
        files: fc
          .tuple(fc.subarray([`${owner}-a`, `${owner}-b`]), fc.nat(3))
          .map(([names, synced]) => names.map((one) => ({ name: one, length: 3, synced }))),
      }),
      { nil: undefined },
    ),
  });

const staged = fc.oneof(
  {
    weight: 6,
    arbitrary: stagedOf("piece", {
      file: fc.constantFrom("join-1-a", "join-1-b", "join-2-a"),
      offset: fc.nat(2),
    }),
  },
  { weight: 4, arbitrary: fc.oneof(filesOf("join-1"), filesOf("join-2")) },
  { weight: 2, arbitrary: stagedOf("output", { sink, token: fc.constant("token") }) },
);
const step = fc.oneof(
  { weight: 12, arbitrary: fc.record({ staged, epochsAhead: fc.constantFrom(1, 1, 2) }) },
  { weight: 5, arbitrary: fc.constant({ commit: true }) },
  fc.constant({ restart: true }),
  fc.record({ trim: sink }),
  fc.record({ clear: fc.constantFrom("join-1", "sink-1") }),
  fc.record({ set: name, value: fc.nat() }),
  fc.record({ unset: name }),
);

test("the cluster's catalog keeps and deletes the same blobs and records as the local commit log", async () => {
  const property = fc.property(fc.array(step, { minLength: 30, maxLength: 80 }), (steps) => {
    const topic = new Map();
    const undeleted = new Set();
    const open = () =>
      new ClusterCatalog(new Map(topic), ({ rows, garbage }) => {
        for (const { key, value } of rows) {
          if (value === undefined) {
            topic.delete(key);
          } else {
            topic.set(key, value);
          }
        }
        for (const { id } of garbage) {
          expect(undeleted.delete(id)).toBe(true);
        }
      });
    const local = new SqliteCommitLog(":memory:", new MemoryDisk());
    let catalog = open();
    let epoch = 0;
    const recover = () => [local, catalog].map((log) => [log, new Manifest(log, epoch)]);
    let sides = recover();

    for (const [index, one] of [...steps, { restart: true }].entries()) {
      const bytes = encode({ id: `${index}`, partition: 0, offset: index, size: 1, checksum: 0 });
      if (one.staged && one.staged.type !== "files") {
        undeleted.add(`${index}`);
      }
      if (one.commit) {
        epoch++;
      }
      if (one.restart) {
        catalog.sync();
        catalog = open();
        expect(catalog.isComplete).toBe(true);
        sides = recover();
      }

      for (const [log, manifest] of sides) {
        if (one.staged) {
          manifest.stage(epoch + one.epochsAhead, { ...one.staged, bytes });
        }
        if (one.commit) {
          manifest.commit(epoch);
        }
        if (one.trim) {
          manifest.trimOutbox(one.trim, epoch);
        }
        if (one.clear) {
          manifest.clear((owner) => owner !== one.clear);
        }
        if (one.set) {
          log.setRecord(one.set, one.value);
        }
        if (one.unset) {
          log.deleteRecord(one.unset);
        }
      }

      const byTable = (blobs) =>
        Map.groupBy(
          blobs.map(({ id, size, ...header }) => header),
          ({ table }) => table,
        );
      expect(
        byTable(
          catalog.blobs().map(({ location, ...blob }) => ({ ...blob, checksum: crc32(encode(location)) })),
        ),
      ).toEqual(byTable(local.blobs()));
      expect(catalog.records("shard/")).toEqual(local.records("shard/"));
      for (const record of ["job", "delivered/sink-1"]) {
        expect(catalog.record(record)).toBe(local.record(record));
      }
    }

    catalog.sync();
    expect(undeleted).toEqual(new Set(catalog.blobs().map(({ location }) => location.id)));
    local.close();
  });
  await fc.assert(property, propertySettings(100));
});

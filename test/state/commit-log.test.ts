import { expect, test } from "bun:test";
import { crc32 } from "node:zlib";
import * as fc from "fast-check";
import { ClusterCatalog } from "../../runtime/cluster/catalog.ts";
import { encode } from "../../runtime/data/codec.ts";
import { SqliteCommitLog } from "../../runtime/state/commit/sqlite-commit-log.ts";
import { propertySettings } from "../support/random.ts";

const space = fc.constantFrom("join-1/left", "join-2/left");
const sink = fc.constantFrom("sink-1", "sink-2");
const name = fc.constantFrom("job", "delivered/sink-1");
const groupsOf = (...ranges) => fc.constantFrom(...ranges.map(([first, last]) => ({ first, last })));
const blobOf = (type, fields) => fc.record({ type: fc.constant(type), ...fields });

const staged = fc.oneof(
  {
    weight: 4,
    arbitrary: blobOf("state", { space, image: fc.constant(true), groups: groupsOf([0, 0], [1, 1]) }),
  },
  {
    weight: 4,
    arbitrary: blobOf("state", { space, image: fc.constant(false), groups: groupsOf([0, 1], [1, 1]) }),
  },
  { weight: 2, arbitrary: blobOf("output", { sink, token: fc.constant("token") }) },
  blobOf("drop", { space }),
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

test("the cluster's catalog keeps and deletes the same blobs and records as the local commit log", () => {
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
    const local = new SqliteCommitLog(":memory:");
    let catalog = open();
    let epoch = 0;

    for (const [index, one] of [...steps, { restart: true }].entries()) {
      const bytes = encode({ id: `${index}`, partition: 0, offset: index, size: 1, checksum: 0 });
      if (one.staged && one.staged.type !== "drop") {
        undeleted.add(`${index}`);
      }
      if (one.commit) {
        epoch++;
      }
      if (one.restart) {
        catalog.sync();
        catalog = open();
        expect(catalog.isComplete).toBe(true);
      }

      for (const log of [local, catalog]) {
        if (one.staged) {
          log.stage(epoch + one.epochsAhead, { ...one.staged, bytes });
        }
        if (one.commit) {
          log.commit(epoch);
        }
        if (one.restart) {
          log.recover(epoch);
        }
        if (one.trim) {
          log.trimOutbox(one.trim, epoch);
        }
        if (one.clear) {
          log.clear((owner) => owner !== one.clear);
        }
        if (one.set) {
          log.setRecord(one.set, one.value);
        }
        if (one.unset) {
          log.deleteRecord(one.unset);
        }
      }

      expect(
        catalog
          .entries()
          .map(({ location, ...header }) => ({ ...header, checksum: crc32(encode(location)) })),
      ).toEqual(local.blobRows().map(({ id, ...header }) => header));
      for (const record of ["job", "delivered/sink-1"]) {
        expect(catalog.record(record)).toBe(local.record(record));
      }
    }

    expect(undeleted).toEqual(new Set(catalog.entries().map(({ location }) => location.id)));
    local.close();
  });
  fc.assert(property, propertySettings(100));
});

import { expect, test } from "bun:test";
import { randomUUID } from "node:crypto";
import { crc32 } from "node:zlib";
import { storeBlob } from "../../../runtime/cluster/blobs.ts";
import { ClusterCatalog } from "../../../runtime/cluster/catalog.ts";
import { Clients } from "../../../runtime/cluster/clients.ts";
import { KafkaState } from "../../../runtime/cluster/kafka-state.ts";
import { clusterOf } from "../../../runtime/cluster/settings.ts";
import { prepareTopics, withAdmin } from "../../../runtime/cluster/topics.ts";
import { encode } from "../../../runtime/data/codec.ts";
import { FORMAT_VERSION } from "../../../runtime/state/commit/format.ts";
import { COMMIT_RECORD, NO_COMMIT } from "../../../runtime/tasks/records.ts";
import { eventually } from "../../support/eventually.ts";
import { sharedKafka } from "../../support/kafka/broker.ts";

const newCluster = async () => clusterOf(randomUUID(), (await sharedKafka()).address);

test("a catalog that has lost a row is refused every time", async () => {
  const cluster = await newCluster();
  await withAdmin(cluster, (admin) => prepareTopics(admin, cluster, 1));
  using clients = new Clients(cluster);
  const takeOver = () => eventually(() => KafkaState.open({ clients, path: "" }));

  await using first = await takeOver();
  await first.recover({ rebuild: false });
  const bytes = encode(await storeBlob(clients, 0, randomUUID(), encode("rows")));
  const files = [{ name: "a.log", length: encode("rows").length, synced: 0 }];
  first.manifest.stage(1, { type: "piece", file: "a.log", offset: 0, bytes });
  first.manifest.stage(1, { type: "files", record: "shard/join-1/left/0-0", value: { files } });
  first.log.setRecord(COMMIT_RECORD, { ...NO_COMMIT, barrier: { ...NO_COMMIT.barrier, epoch: 1 } });
  first.manifest.commit(1);
  await first.durable;

  await using second = await takeOver();
  await second.recover({ rebuild: false });
  expect(second.log.blobs()).toHaveLength(1);

  await clients.writer.write(cluster.topics.catalog, 0, [{ key: "state/1" }]);
  for (const rebuild of [true, false]) {
    await using state = await takeOver();
    await expect(state.recover({ rebuild })).rejects.toThrow("catalog has lost some of the job's state");
    state.log.sync();
  }
});

test("a topic that would delete old state is refused", async () => {
  const cluster = await newCluster();
  await withAdmin(cluster, (admin) =>
    admin.createTopics({ topics: [cluster.topics.catalog], partitions: 1, replicas: 1 }),
  );

  await eventually(() =>
    expect(withAdmin(cluster, (admin) => prepareTopics(admin, cluster, 1))).rejects.toThrow(
      "catalog has cleanup.policy=delete",
    ),
  );
});

test("a commit that no record can hold is refused", async () => {
  const cluster = await newCluster();
  await withAdmin(cluster, (admin) => prepareTopics(admin, cluster, 1));
  using clients = new Clients(cluster);
  await using state = await eventually(() => KafkaState.open({ clients, path: "" }));

  state.log.setRecord(COMMIT_RECORD, { ...NO_COMMIT, positions: { "source-1": "x".repeat(1_000_000) } });
  state.log.sync(1);
  await expect(state.durable).rejects.toThrow("Keep the positions of sources small");
});

/** A catalog as format 2 stored it, which counted the ids of each table from 1. */
function catalogOfFormat2(onUpdate) {
  const row = (fields, value) => encode({ ...fields, checksum: crc32(encode(value)), bytes: encode(value) });
  const rows = new Map([
    ["records/format", row({ name: "format" }, 2)],
    ["records/size", row({ name: "size" }, 4)],
    ["state/1", row({ id: 1, space: "join-1/left", image: 0, span: 0, epoch: 1 }, { id: "rows", size: 1 })],
    ["outbox/1", row({ id: 1, sink: "sink-1", token: "t", epoch: 1 }, { id: "output", size: 1 })],
  ]);
  return new ClusterCatalog(rows, onUpdate);
}

test("a blob of state and one of output with the same id are both kept, and deleted apart", () => {
  const updates = [];
  const catalog = catalogOfFormat2((update) => updates.push(update));
  expect(catalog.blobs().map(({ location }) => location.id)).toEqual(["rows", "output"]);

  catalog.deleteBlob(catalog.blobs()[1]);
  catalog.sync();
  expect(updates).toMatchObject([{ garbage: [{ id: "output" }] }]);
  expect(catalog.blobs()).toMatchObject([{ table: "state" }]);
});

test("a piece reaches an earlier format's catalog only with the commit that raises the format", () => {
  const written = [];
  const catalog = catalogOfFormat2(({ rows }) => written.push(rows.map(({ key }) => key)));
  const location = encode({ id: "piece", partition: 0, offset: 0, size: 1 });
  catalog.addBlob({ table: "pieces", file: "a.log", offset: 0, epoch: 2 }, location);

  catalog.sync();
  expect(written).toEqual([]);
  catalog.sync(2);
  expect(written).toEqual([expect.arrayContaining(["state/2", "records/format"])]);
});

test("a later format asks for an upgrade, whatever tables it has", () => {
  const rows = new Map([
    ["novelties/1", encode({ id: 1 })],
    ["records/format", encode({ name: "format", checksum: 0, bytes: encode(FORMAT_VERSION + 1) })],
  ]);
  expect(() => new ClusterCatalog(rows, () => {})).toThrow("Upgrade livejoin");
});

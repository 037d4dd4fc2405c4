import { expect, test } from "bun:test";
import { randomUUID } from "node:crypto";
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
  const bytes = encode(await storeBlob(clients, 0, randomUUID(), encode("rows")));
  first.log.stage(1, {
    type: "state",
    space: "join-1/left",
    groups: { first: 0, last: 0 },
    image: true,
    bytes,
  });
  first.log.setRecord(COMMIT_RECORD, { ...NO_COMMIT, barrier: { ...NO_COMMIT.barrier, epoch: 1 } });
  first.log.commit(1);
  await first.durable;

  await using second = await takeOver();
  await second.recover({ rebuild: false });
  expect(second.log.entries()).toHaveLength(1);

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
  state.log.commit(1);
  await expect(state.durable).rejects.toThrow("Keep the positions of sources small");
});

test("a later format asks for an upgrade, whatever tables it has", () => {
  const rows = new Map([
    ["novelties/1", encode({ id: 1 })],
    ["records/format", encode({ name: "format", checksum: 0, bytes: encode(FORMAT_VERSION + 1) })],
  ]);
  expect(() => new ClusterCatalog(rows, () => {})).toThrow("Upgrade livejoin");
});

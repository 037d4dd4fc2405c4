import { expect, test } from "bun:test";
import { randomUUID } from "node:crypto";
import { fetchBlobs, storeBlob } from "../../../runtime/cluster/blobs.ts";
import { Clients } from "../../../runtime/cluster/clients.ts";
import { KafkaState } from "../../../runtime/cluster/kafka-state.ts";
import { clusterOf } from "../../../runtime/cluster/settings.ts";
import { prepareTopics, withAdmin } from "../../../runtime/cluster/topics.ts";
import { createGroup } from "../../../runtime/contracts/sink-group.ts";
import { decode, encode } from "../../../runtime/data/codec.ts";
import { UNKNOWN_SCHEMA } from "../../../runtime/data/schema.ts";
import { postgres } from "../../../runtime/index.ts";
import { COMMIT_RECORD, NO_COMMIT } from "../../../runtime/tasks/records.ts";
import { eventually } from "../../support/eventually.ts";
import { sharedKafka } from "../../support/kafka/broker.ts";
import { sharedPostgres } from "../../support/servers.ts";

test("a coordinator that has been replaced can neither commit nor delete what its successor needs", async () => {
  const cluster = clusterOf(randomUUID(), (await sharedKafka()).address);
  await withAdmin(cluster, (admin) => prepareTopics(admin, cluster, 1));
  using clients = new Clients(cluster);
  const takeOver = () =>
    eventually(async () => {
      const state = await KafkaState.open({ clients, path: "" });
      await state.recover({ rebuild: false });
      return state;
    });

  // Each commit replaces the file of the one before, so it carries tombstones.
  async function commit(state: KafkaState, epoch: number, text: string) {
    const bytes = encode(await storeBlob(clients, 0, randomUUID(), encode(text)));
    const files = [{ name: text, length: encode(text).length, synced: 0 }];
    state.manifest.stage(epoch, { type: "piece", file: text, offset: 0, bytes });
    state.manifest.stage(epoch, { type: "files", record: "shard/join-1/left/0-0", value: { files } });
    state.log.setRecord(COMMIT_RECORD, { ...NO_COMMIT, barrier: { ...NO_COMMIT.barrier, epoch } });
    state.manifest.commit(epoch);
    await state.durable;
  }

  await using old = await takeOver();
  await commit(old, 1, "first");
  await using successor = await takeOver();
  expect(successor.commit.barrier.epoch).toBe(1);

  await expect(commit(old, 2, "stale")).rejects.toThrow();
  await expect(commit(old, 3, "stale again")).rejects.toThrow();
  await commit(successor, 2, "second");

  await using last = await takeOver();
  const blobs = await Array.fromAsync(fetchBlobs(clients, last.log.blobs()));
  expect(last.commit.barrier.epoch).toBe(2);
  expect(blobs.map(([, bytes]) => decode(bytes))).toEqual(["second"]);
});

test("a replaced sink that was waiting for its table does not repeat its successor's rows", async () => {
  const database = await (await sharedPostgres()).createDatabase();
  const { definition } = postgres(database.url).sink("events");
  const job = { name: "job", stateId: randomUUID() };
  const context = { job, input: "stream", schema: UNKNOWN_SCHEMA, leftOut: [], owner: job.stateId, log() {} };
  const create = () => createGroup([{ definition, context }]);
  const [old, successor] = [await create(), await create()];
  const pending = [
    {
      epoch: 1,
      token: randomUUID(),
      batches: () => [[{ op: "c", before: null, after: { id: 1 } }]],
      size: () => 100,
    },
  ];

  await old.open([{ delivered: undefined, pending: [], rebuilt: false }]);
  await database.query("CREATE TABLE events (id int)");
  await successor.open([{ delivered: undefined, pending, rebuilt: false }]);
  await successor.deliver([pending]);
  await old.deliver([pending]);
  await Promise.all([old.close(), successor.close()]);

  expect(await database.query("TABLE events")).toEqual([{ id: 1 }]);
});

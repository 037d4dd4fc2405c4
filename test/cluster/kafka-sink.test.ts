import { expect, test } from "bun:test";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseSettings } from "../../runtime/connectors/kafka/settings.ts";
import { TransactionalProducer } from "../../runtime/connectors/kafka/sink/producer.ts";
import { eventually } from "../support/eventually.ts";
import { JobFile, ROOT, sorted, writeJob } from "../support/job.ts";
import { sharedKafka } from "../support/kafka/broker.ts";
import { CATCH_UP, catchUp, startKafkaFirst } from "../support/kafka/jobs.ts";
import { createTopic } from "../support/kafka/topics.ts";
import { checkOut, RELEASES, useRelease } from "../support/releases.ts";

startKafkaFirst();

const range = (first, count) => Array.from({ length: count }, (_, index) => first + index);
const events = (ids) => ids.map((id) => ({ partition: id % 2, value: { id } }));
const idsIn = async (topic) => (await topic.read()).map(({ value }) => value.id).sort((a, b) => a - b);
const copying = (from, to, options = "{}") =>
  `return ${from.kafka}.stream("${from.name}").to(${to.kafka}.sink("${to.name}", ${options}));`;

test("a crash at any hand-over loses and doubles nothing", async () => {
  await using source = await createTopic(2);
  await using target = await createTopic(3);
  const file = writeJob(copying(source, target, `{ key: "id" }`));
  await catchUp(file);

  const points = ["before-commit", "after-commit", "before-delivery", "mid-delivery", "after-delivery"];
  for (const [round, point] of points.entries()) {
    await source.send(events(range(round * 300, 300)));
    const job = await file.run({ env: { LIVEJOIN_FAIL_AT: point } });
    expect({ status: job.status, messages: job.stderr }).toMatchObject({ status: "SIGKILL" });
  }
  await catchUp(file, { runtime: "deno" });
  expect(await idsIn(target)).toEqual(range(0, 1500));
});

test("a table is written as rows or as envelopes, with tombstones, and reads back as a table", async () => {
  await using source = await createTopic();
  await using rows = await createTopic();
  await using envelopes = await createTopic();
  const put = (id, name) => ({ key: { id }, value: { op: "u", after: { id, name } } });
  const file = writeJob(`
    const table = ${source.kafka}.table("${source.name}");
    return [
      table.to(${rows.kafka}.sink("${rows.name}", { key: "id" })),
      table.to(${rows.kafka}.sink("${envelopes.name}", { key: "id", format: "debezium" })),
    ];`);

  await source.send([put(1, "a")]);
  await catchUp(file);
  await source.send([put(1, "b")]);
  await catchUp(file);
  await source.send([{ key: { id: 1 }, value: null }, put(2, "c")]);
  await catchUp(file);

  const [a, b, c] = [
    { id: 1, name: "a" },
    { id: 1, name: "b" },
    { id: 2, name: "c" },
  ];
  expect((await rows.read()).map(({ key, value }) => [key.id, value])).toEqual([
    [1, a],
    [1, b],
    [1, null],
    [2, c],
  ]);
  expect((await envelopes.read()).map(({ value }) => value && [value.op, value.before, value.after])).toEqual(
    [["c", null, a], ["u", a, b], ["d", b, null], null, ["c", null, c]],
  );
  const reader = await writeJob(`return ${rows.kafka}.table("${envelopes.name}").to(print());`).run(CATCH_UP);
  expect(reader.rows()).toEqual([c]);
});

test("a rebuild reaches a table's topic as the difference, in the partitions that Java's client picks", async () => {
  await using target = await createTopic(3);
  const body = (count) =>
    `return values(${JSON.stringify(range(1, count).map((id) => ({ id })))}).toTable({ key: "id" })
      .to(${target.kafka}.sink("${target.name}", { key: "id" }));`;
  const file = writeJob(body(8));
  await catchUp(file);
  await catchUp(file.write(body(7)), { flags: ["--rebuild"] });

  // From BuiltInPartitioner.partitionForKey in Kafka's Java client.
  const partitions = [0, 1, 0, 2, 2, 1, 0, 0];
  const first = partitions.map((partition, index) => ({
    partition,
    key: { id: index + 1 },
    value: { id: index + 1 },
  }));
  expect(sorted(await target.read())).toEqual(sorted([...first, { ...first[7], value: null }]));
});

test("a second copy of the job fences the first, and a job that has lost its state is refused", async () => {
  await using source = await createTopic(2);
  await using target = await createTopic();
  const [file, copy, stranger] = range(0, 3).map(() => writeJob(copying(source, target)));
  await source.send(events([0]));
  await catchUp(file);
  cpSync(file.state, copy.state, { recursive: true });

  const markerTopic = (await target.admin.listTopics()).find((name) => name.includes(`-${target.name}`));
  const startAndClaim = async (file) => {
    const [before] = await target.ends(markerTopic);
    const job = file.start();
    // A claim is a marker and its commit.
    await job.until(async () => expect((await target.ends(markerTopic))[0]).toBeGreaterThan(before + 1));
    return job;
  };

  const first = await startAndClaim(file);
  expect(await stranger.run()).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("this state folder knows nothing of"),
  });
  const second = await startAndClaim(copy);
  await source.send(events([1]));
  expect(await first.exited).toBe(1);
  expect(first.stderr).toContain("a second copy of this job has taken the topic over");
  await second.until(async () => expect(await idsIn(target)).toEqual([0, 1]));
  await second.stop();

  await catchUp(stranger, { flags: ["--until-caught-up", "--rebuild"] });
  expect(await idsIn(target)).toEqual([0, 0, 1, 1]);

  await target.recreate();
  expect(await stranger.run()).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("deleted and created again"),
  });
  expect((await stranger.drop()).status).toBe(0);
  expect(await target.admin.listTopics()).not.toContain(markerTopic);
});

test("the marker that 0.2.2 stored tells which epochs its topic holds, and losing it stops the job", async () => {
  await using source = await createTopic(2);
  await using target = await createTopic();
  const file = new JobFile();
  writeFileSync(
    file.path,
    `import { defineJob, kafka } from "livejoin";
    export default defineJob(import.meta, () => { ${copying(source, target)} });`,
  );

  await source.send(events([0, 1]));
  useRelease(file, await checkOut(RELEASES[2]));
  await catchUp(file);
  await source.send(events([2]));
  const killed = await file.run({ env: { LIVEJOIN_FAIL_AT: "after-delivery" } });
  expect([killed.status, await idsIn(target)]).toEqual(["SIGKILL", [0, 1, 2]]);

  useRelease(file, ROOT);
  await source.send(events([3]));
  await catchUp(file);
  expect(await idsIn(target)).toEqual([0, 1, 2, 3]);

  const markerTopics = async () =>
    (await target.admin.listTopics()).filter((name) => name.includes(`-${target.name}`));
  await target.admin.deleteTopics({ topics: await markerTopics() });
  await eventually(async () => expect(await markerTopics()).toEqual([]));
  expect(await file.run(CATCH_UP)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("lacks this job's last delivery"),
  });
});

test("a row that is too large for the topic stops the job, and none of its epoch is read", async () => {
  await using target = await createTopic();
  const job = await writeJob(
    `return values(["small", "x".repeat(2e6)]).to(${target.kafka}.sink("${target.name}"));`,
  ).run();
  expect(job).toMatchObject({ status: 1, stderr: expect.stringContaining("max.message.bytes") });
  expect(await target.read()).toEqual([]);
});

test("batches are split to fit a topic with a small max.message.bytes, and each row comes once", async () => {
  await using target = await createTopic(2, { "max.message.bytes": "32768" });
  const rows = Array.from({ length: 2000 }, (_, id) => ({ id, text: "x".repeat(id === 900 ? 30_000 : 100) }));
  const job = await writeJob(
    `return values(${JSON.stringify(rows)}).to(${target.kafka}.sink("${target.name}", { key: "id" }));`,
  ).run();
  expect(job).toMatchObject({ status: 0 });
  expect((await target.read()).map(({ value }) => value).sort((a, b) => a.id - b.id)).toEqual(rows);
});

test("a transaction that has timed out cannot commit its rest, and the failure is one to retry", async () => {
  await using target = await createTopic();
  const settings = parseSettings((await sharedKafka()).address);
  const writer = new TransactionalProducer(
    { settings, name: target.name, subject: "sink" },
    target.name,
    5000,
  );
  const record = { topic: target.name, value: Buffer.from("1") };
  await writer.prepare(record);
  // Reading waits until the broker has ended the transaction.
  expect(await target.read()).toEqual([]);

  const failure = await writer
    .prepare(record)
    .then(() => writer.commit())
    .catch((error) => error);
  await writer.close();
  expect(failure).toMatchObject({
    kind: "transient",
    message: expect.stringContaining("transactionTimeout"),
  });
  expect(await target.read()).toEqual([]);
});

test("the manual's example runs", async () => {
  await using orders = await createTopic();
  await using products = await createTopic();
  await using details = await createTopic();
  await orders.send([{ key: { order_id: 1 }, value: { op: "r", after: { order_id: 1, product_id: 7 } } }]);
  await products.send([{ key: { id: 7 }, value: { op: "r", after: { id: 7, name: "bolt" } } }]);

  const [, code] = /```ts\n(.*?)```/s.exec(readFileSync(join(ROOT, "docs/kafka.md"), "utf8"));
  const names = { "shop.public.orders": orders, "shop.public.products": products, "order-details": details };
  const file = new JobFile();
  writeFileSync(
    file.path,
    code.replace(/shop\.public\.\w+|order-details/g, (name) => names[name].name),
  );

  await catchUp(file, { params: { BROKERS: (await sharedKafka()).address } });
  expect(await details.read()).toMatchObject([
    { value: { order_id: 1, product_id: 7, product_name: "bolt" } },
  ]);
});

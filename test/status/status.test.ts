import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { problemsOf } from "../../runtime/status/health.ts";
import { STARTING } from "../../runtime/status/status.ts";
import { Tails } from "../../runtime/status/tails.ts";
import { append } from "../support/feed.ts";
import { scratchFolder } from "../support/job.ts";
import { bytesUnder } from "../support/state-files.ts";
import { watchJob } from "../support/watched-job.ts";

const NOWHERE = 'customSink("nowhere", { write() {} })';
const rowsOf = ({ plan }) => Object.fromEntries(plan.map((one) => [one.name, [one.rowsIn, one.rowsOut]]));

test("the status counts the rows at every node, and survives JSON", async () => {
  await using job = watchJob(
    `return values(Array.from({ length: 100 }, (_, id) => ({ id })))
      .filter(({ id }) => id % 4 === 0)
      .flatMap((row) => [row, { id: -row.id - 1 }])
      .toTable({ key: "id" })
      .to(${NOWHERE});`,
    { parallelism: 2 },
  );
  await job.done;

  const status = job.status();
  expect(rowsOf(status)).toEqual({
    "input-1": [100, 100],
    "filter-1": [100, 25],
    "flatMap-1": [25, 50],
    "toTable-1": [50, 50],
    "sink-1": [50, 0],
  });
  expect(status.plan.map(({ inputs }) => inputs)).toEqual([
    [],
    ["input-1"],
    ["filter-1"],
    ["flatMap-1"],
    ["toTable-1"],
  ]);
  const [first, second] = status.nodes["toTable-1"].partitions;
  expect(first.rowsIn + second.rowsIn).toBe(50);
  expect(status).toMatchObject({ state: "stopped", problems: [], sources: [{ state: "ended" }] });
  expect(status.commitSeconds.count).toBe(status.epoch);
  expect(status.stateBytes).toBeGreaterThan(0);
  expect(JSON.parse(JSON.stringify(status))).toStrictEqual(status);
});

test("the state's size on disk counts all its files", async () => {
  await using job = watchJob(
    `return customSource("rows", async function* () {
      for (let id = 0; id < 20_000; id++) yield { row: { id, text: crypto.randomUUID().repeat(14) } };
      await new Promise(() => {});
    }).toTable({ key: "id" }).to(${NOWHERE});`,
    { memory: "4MB" },
  );

  await job.until(({ stateBytes, nodes }) => {
    expect(nodes["sink-1"].rows).toBe(20_000);
    expect(stateBytes).toBeGreaterThan(20_000 * 500);
    // It leaves out only the lock, the number of the last epoch, and SQLite's index of its write-ahead log.
    expect(Math.abs(bytesUnder(job.file.state) - stateBytes)).toBeLessThan(2 ** 17);
  });
});

test("a table that only grows is remembered only where a sink needs it", async () => {
  const file = (name) => `jsonLines(${JSON.stringify(join(scratchFolder(), name))}).sink()`;
  await using job = watchJob(`
    const table = values([{ id: 1 }, { id: 2 }]).toTable();
    const joined = (type) => table.join(table, { type, on: ["id", "id"], select: ({ id }) => ({ id }) });
    return [joined("inner").to(${file("inner")}), joined("anti").union(table).to(${file("anti")}), table.to(${NOWHERE})];`);
  await job.done;

  const { nodes } = job.status();
  // A sink that remembers also has an entry for its key.
  expect(["toTable-1", "sink-1", "sink-2", "sink-3"].map((name) => nodes[name].stateSize)).toEqual([
    0, 0, 3, 3,
  ]);
});

test("a file and a custom source say how far they have read", async () => {
  const path = join(scratchFolder(), "in.jsonl");
  writeFileSync(path, "1\n2\n3\n");
  await using job = watchJob(
    `return feed.union(jsonLines(${JSON.stringify(path)}).stream()).to(${NOWHERE});`,
  );
  append(job.file, 4, 5);

  await job.until(({ sources }) =>
    expect(sources).toMatchObject([
      { state: "reading", position: "2", lagBytes: null },
      { state: "ended", position: "line 3", lagBytes: 0 },
    ]),
  );
});

test("a sink that is retrying says why, until it works again", async () => {
  await using job = watchJob(`return feed.to(customSink("flaky", {
    async write() {
      const { existsSync } = await import("node:fs");
      if (!existsSync(folder + "/mended")) throw new Error("https://me:secret@api is down");
    },
  }));`);
  append(job.file, { id: 1 });

  const message = "flaky: write failed: https://me:***@api is down.";
  const failing = await job.until(({ sinks }) => expect(sinks[0]?.error).toBe(message));
  expect(failing.problems).toEqual([{ severity: "error", node: "sink-1", message: `${message} Retrying.` }]);
  await job.until(({ sinks }) => expect(sinks[0].backlogBytes).toBeGreaterThan(0));
  expect(job.log).toContainEqual({
    time: expect.any(Number),
    level: "warn",
    job: "job",
    message: `${message} Retrying.`,
  });

  writeFileSync(join(job.file.folder, "mended"), "");
  await job.until((status) =>
    expect(status).toMatchObject({
      problems: [],
      lastError: message,
      sinks: [{ error: null, backlogBytes: 0, backlogSeconds: 0, latencySeconds: { count: 1 } }],
    }),
  );
});

test("the status names the source that holds the watermark", async () => {
  await using job = watchJob(
    `
    const early = customSource("early", async function* (signal) {
      yield { row: { id: 1, ts: 5000 } };
      await new Promise((resolve) => signal.addEventListener("abort", resolve));
    });
    return feed.withEventTime("ts")
      .windowJoin(early.withEventTime("ts"), { on: ["id", "id"], window: tumbling("1s"), select: (a) => a })
      .to(${NOWHERE});`,
    { parallelism: 2 },
  );
  const holders = ({ plan }) => plan.find(({ role }) => role === "operator")?.watermarkHolders;

  append(job.file, { id: 1, ts: 2000 });
  const status = await job.until(({ sources }) =>
    expect(sources.map((one) => one.watermark)).toEqual([1999, 4999]),
  );
  expect(holders(status)).toEqual(["source-1"]);

  append(job.file, { id: 1, ts: 9000 });
  await job.until((later) => {
    expect(holders(later)).toEqual(["source-2"]);
    expect(later.nodes["windowJoin-1"].partitions.map(({ watermark }) => watermark)).toEqual([4999, 4999]);
  });
});

test("late rows are a problem only where the job does not read them", async () => {
  await using job = watchJob(`
    const counts = (side) =>
      feed.withEventTime("ts").filter((row) => row.side === side).groupBy("side", { n: count() }, { window: tumbling("1s") });
    return [counts("read").late().to(${NOWHERE}), counts("unread").to(print())];`);

  append(job.file, { side: "none", ts: 9000 });
  await job.until(({ nodes }) => expect(nodes["groupBy-1"]?.watermark).toBe(8999));
  append(job.file, { side: "read", ts: 1000 });
  expect((await job.until(({ lateRows }) => expect(lateRows).toBe(1))).problems).toEqual([]);

  append(job.file, { side: "unread", ts: 1000 });
  expect((await job.until(({ lateRows }) => expect(lateRows).toBe(2))).problems).toMatchObject([
    { severity: "warning", message: expect.stringContaining("set aside") },
  ]);
});

test("rows and back-pressure show while an epoch cannot end", async () => {
  await using job = watchJob(
    `
    const { existsSync } = process.getBuiltinModule("node:fs");
    return values(Array.from({ length: 50_000 }, (_, id) => ({ id })))
      .toTable({ key: "id" })
      .filter(() => {
        while (!existsSync(folder + "/go")) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
        return false;
      })
      .to(${NOWHERE});`,
    { parallelism: 1 },
  );

  const status = await job.until(({ nodes }) =>
    expect(nodes["source-1"]?.backPressureSeconds).toBeGreaterThan(0),
  );
  writeFileSync(join(job.file.folder, "go"), "");
  expect(status).toMatchObject({ state: "loading", epoch: 0 });
  expect(status.plan[0].rowsOut).toBeGreaterThan(0);
});

test("a tail samples what is delivered, shortens large rows, and ends with the job", async () => {
  await using job = watchJob(`return feed.to(${NOWHERE});`);
  const reading = Array.fromAsync(job.tail());
  const unread = job.tail();

  append(
    job.file,
    { id: 0, text: "x".repeat(100_000) },
    ...Array.from({ length: 5000 }, (_, id) => ({ id: id + 1 })),
  );
  await job.until(({ nodes }) => expect(nodes["sink-1"]?.rows).toBe(5001));
  await job.stop();

  const [large, ...changes] = await reading;
  expect(JSON.parse(large.json).after).toMatch(/^\{"id":0,"text":"x{200,300}…$/);
  expect(changes[0]).toMatchObject({ sink: "sink-1", json: '{"op":"c","before":null,"after":{"id":1}}' });
  let last = 0;
  for (const { json, afterGap } of changes) {
    const { id } = JSON.parse(json).after;
    expect(afterGap).toBe(id !== last + 1);
    last = id;
  }
  await unread.cancel();
  expect(await Array.fromAsync(job.tail())).toEqual([]);
});

test("sampling stops with the last reader, and a slow reader is told what it missed", async () => {
  const tails = new Tails();
  const wanted = [];
  tails.watch((value) => wanted.push(value));
  const change = (epoch) => ({ sink: "sink-1", epoch, json: "{}", afterGap: false });

  const reader = tails.open().getReader();
  tails.publish(Array.from({ length: 1000 }, (_, epoch) => change(epoch)));
  for (let epoch = 0; epoch < 256; epoch++) {
    expect((await reader.read()).value).toEqual(change(epoch));
  }
  tails.publish([change(1000)]);
  expect((await reader.read()).value).toEqual({ ...change(1000), afterGap: true });

  await reader.cancel();
  expect(wanted).toEqual([false, true, false]);
});

test("delays become problems once they have lasted, and errors come first", () => {
  const problemsAfter = (millis) =>
    problemsOf(
      {
        ...STARTING,
        state: "running",
        time: millis,
        sources: [{ name: "source-1", label: "shop", state: "reading", lagSeconds: millis / 1000 }],
        sinks: [{ name: "sink-1", label: "report", error: null, backlogSeconds: millis / 1000 }],
      },
      {
        stalls: [{ operator: "join-1", due: 1000, watermark: 0, holder: "clicks", since: 0 }],
        rejectedAt: Number.NEGATIVE_INFINITY,
        closingMs: millis,
        threads: [{ role: "partition", reportedAt: 0 }],
      },
    );

  expect(problemsAfter(5000)).toEqual([]);
  expect(problemsAfter(45_000).map(({ severity, message }) => `${severity}: ${message}`)).toEqual([
    expect.stringContaining("error: A partition thread has not answered for 45 seconds."),
    "warning: Output has waited 45 seconds for report to take it.",
    "warning: shop is being read 45 seconds late.",
    expect.stringContaining("warning: The current epoch has been closing for 45 seconds."),
    expect.stringMatching(/^warning: For 45 seconds, .* clicks holds it at 1970-01-01T00:00:00.000Z\.$/),
  ]);
});

test("an event from the future is kept and counted, and makes no other late", async () => {
  await using job = watchJob(
    `return feed.withEventTime("ts").groupBy([], { rows: count() }, { window: tumbling(10) }).to(${NOWHERE});`,
  );
  append(job.file, { ts: 1 }, { ts: Date.now() + 2 * 86_400_000 });
  await job.until(({ nodes }) => expect(nodes["groupBy-1"]).toMatchObject({ rows: 2, watermark: 0 }));
  append(job.file, { ts: 2 });

  const status = await job.until(({ nodes, aheadRows }) =>
    expect([nodes["groupBy-1"].rows, aheadRows]).toEqual([3, 1]),
  );
  expect(status.lateRows).toBe(0);
});

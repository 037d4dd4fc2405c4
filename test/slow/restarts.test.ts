import { expect, test } from "bun:test";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { append, catchUp, FEED, readLines } from "../support/feed.ts";
import { sorted, writeJob } from "../support/job.ts";

const range = (count) => Array.from({ length: count }, (_, index) => index);

test("open windows, the watermark and rejected rows survive a kill and a change of parallelism", async () => {
  const file = writeJob(`${FEED}
    const events = feed.withEventTime("ts");
    return [
      events.groupBy("k", { rows: count() }, { window: tumbling(10) }).to(jsonLines("out.jsonl").sink()),
      events.to(print()),
    ];
  `);
  append(file, ...range(20).map((k) => ({ k, ts: 15 })), { k: 0, ts: "never" });
  const first = file.start({ parallelism: 3 });
  await first.until(() => expect(readLines(file, "state/rejected.jsonl")).toHaveLength(1));
  await first.until(() => expect(first.lines()).toHaveLength(20));
  await first.kill();

  append(file, { k: 0, ts: 9 }, { k: 0, ts: 19 });
  await catchUp(file, "--parallelism", "5");
  expect(readLines(file)).toEqual([]);

  append(file, { k: 0, ts: 20 });
  await catchUp(file, "--parallelism", "2");
  expect(sorted(readLines(file))).toEqual(
    sorted(range(20).map((k) => ({ k, rows: k === 0 ? 2 : 1, window_start: 10, window_end: 20 }))),
  );
  expect(readLines(file, "state/rejected.jsonl").map(({ kind }) => kind)).toEqual(["unreadable", "late"]);
});

test("a processing-time timer fires after a restart, with no new row to wake it", async () => {
  const file = writeJob(`${FEED}
    return feed.groupBy("k", { rows: count() }, { window: session("1500ms", { time: "processing" }) }).to(print());
  `);
  append(file, { k: 1 });
  const first = await catchUp(file);

  const second = file.start();
  await second.until(() => expect([...first.json(), ...second.json()]).toMatchObject([{ k: 1, rows: 1 }]));
});

test.each(["SIGINT", "SIGTERM"])(
  "%s commits and delivers, so that even print repeats nothing",
  async (signal) => {
    const file = writeJob(`
    return customSource("numbers", function* (_, last = -1) {
      for (let n = last + 1; ; n++) yield { row: n, position: n };
    }).filter((n) => n % 1000 === 0).to(print());
  `);

    const printed = [];
    for (const _ of range(2)) {
      const job = file.start();
      await job.until(() => expect(job.lines().length).toBeGreaterThan(20));
      expect(await job.stop(signal)).toBe(0);
      printed.push(...job.json());
    }
    expect(printed).toEqual(range(printed.length).map((n) => n * 1000));
  },
);

test("a thread that dies restarts the job from its last commit", async () => {
  const file = writeJob(`${FEED}
    const { existsSync, writeFileSync } = process.getBuiltinModule("node:fs");
    const dieOnce = (row) => {
      if (row.id === 2 && !existsSync("died")) {
        writeFileSync("died", "");
        process.exit(1);
      }
      return row;
    };
    return feed.toTable({ key: "id" }).map(dieOnce).to(jsonLines("out.jsonl").sink());
  `);
  append(file, { id: 1 });
  const job = file.start({ parallelism: 2 });
  await job.until(() => expect(readLines(file)).toHaveLength(1));

  append(file, { id: 2 }, { id: 3 });
  await job.until(() =>
    expect(
      readLines(file)
        .map(({ after }) => after.id)
        .sort(),
    ).toEqual([1, 2, 3]),
  );
  expect(job.stderr).toContain("A partition thread exited. Retrying.");
});

test("a custom source that gives only some rows a position is still read exactly once", async () => {
  const file = writeJob(`
    return customSource("pages", async function* (_, page = 0, caughtUp) {
      if (page === 0) yield { row: 0, position: ++page };
      yield { row: 1 };
      if (!process.env.MORE) {
        caughtUp();
        await new Promise((resolve) => setTimeout(resolve, 60_000));
      }
      yield { row: 2 };
      yield { row: 3, position: 2 };
    }).to(print());
  `);
  expect((await catchUp(file)).json()).toEqual([0, 1]);
  expect((await file.run({ env: { MORE: "1" } })).json()).toEqual([2, 3]);
});

test("a custom sink gets netted changes in order, in batches, and a failed write again", async () => {
  const file = writeJob(`${FEED}
    let failures = 2;
    const write = (changes, epoch, part) => {
      if (part.index === 1 && failures-- > 0) throw new Error("try later");
      console.log(toJson({ epoch, ...part, changes: changes.map(({ op, before, after }) => op + (after ?? before).id) }));
    };
    const rows = feed.flatMap((some) => some).toTable({ key: "id" }).filter((row) => !row.gone);
    return rows.to(customSink("search", { key: ["id"], maxBatch: 2, write }));
  `);
  append(file, [{ id: 1 }, { id: 2 }, { id: 3 }]);
  const first = await catchUp(file, "--parallelism", "1");
  append(file, [{ id: 1, v: 1 }, { id: 1, v: 2 }, { id: 4 }, { id: 4, gone: true }, { id: 2, gone: true }]);
  const second = await catchUp(file, "--parallelism", "1");

  const [{ epoch }] = first.json();
  expect(first.json()).toEqual([
    { epoch, index: 0, last: false, changes: ["c1", "c2"] },
    { epoch, index: 1, last: true, changes: ["c3"] },
  ]);
  expect(first.stderr).toContain("search: write failed: try later. Retrying.");
  expect(second.json()).toMatchObject([{ changes: ["d2", "u1"] }]);
  expect(second.json()[0].epoch).toBeGreaterThan(epoch);
});

test("while a sink is down its outbox fills, the source is paused, and all arrives afterwards", async () => {
  const rows = 3000;
  const file = writeJob(`
    const { existsSync } = process.getBuiltinModule("node:fs");
    const large = customSource("large", function* (_, last = -1) {
      for (let n = last + 1; n < ${rows}; n++) yield { row: { n, text: "x".repeat(100_000) }, position: n };
    });
    const write = (changes) => {
      if (existsSync("down")) throw new Error("down");
      for (const { after } of changes) console.log("delivered> " + after.n);
    };
    return [large.to(customSink("slow", { write })), large.map(({ n }) => n).to(print("read"))];
  `);
  writeFileSync(join(file.folder, "down"), "");
  const first = file.start();
  await first.until(() => expect(first.stderr).toContain("The sources are paused"));

  expect(await first.stop()).toBe(0);
  expect(first.lines("read").length).toBeLessThan(rows / 2);
  expect(first.stderr).toContain("Some output has not been delivered");

  rmSync(join(file.folder, "down"));
  expect((await file.run()).json("delivered")).toEqual(range(rows));
});

test("a source whose event time runs far ahead is paused until the other moves on", async () => {
  const rows = 600_000;
  const file = writeJob(`${FEED}
    const fast = customSource("fast", function* () {
      for (let ts = 0; ts < ${rows}; ts++) yield { row: { k: ts, ts } };
    }).withEventTime("ts");
    const joined = fast.windowJoin(feed.withEventTime("ts"), { on: ["k", "k"], window: tumbling(1000), select: ({ k }) => k });
    return [joined.to(print("joined")), fast.filter(({ ts }) => ts % 1000 === 0).map(({ ts }) => ts).to(print("read"))];
  `);
  const job = file.start();
  await job.until(() => expect(job.stderr).toContain("feed holds it: it has sent no row yet"));
  expect(job.json("read").at(-1)).toBeLessThan(rows / 2);

  append(file, { k: rows - 1, ts: rows - 1 }, { k: 0, ts: rows * 2 });
  await job.until(() => expect(job.json("joined")).toEqual([rows - 1]));
});

test("an idle stream lets windows fire on real threads", async () => {
  const file = writeJob(`${FEED}
    const busy = values([{ k: 1, ts: 1 }]).withEventTime("ts");
    const talking = customSource("talking", async function* () {
      for (let ts = 100; ; ts++, await new Promise((resolve) => setTimeout(resolve, 20))) yield { row: { k: 2, ts } };
    }).withEventTime("ts");
    const silent = feed.withEventTime("ts", { idleAfter: "200ms" });
    return busy.union(talking, silent).groupBy("k", { rows: count() }, { window: tumbling(10) }).to(print());
  `);
  const job = file.start();
  await job.until(() => expect(job.json()[0]).toEqual({ k: 1, rows: 1, window_start: 0, window_end: 10 }));
});

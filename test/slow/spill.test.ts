// Each job's state is many times its budget, and it is killed on its way. The answers are worked out here.

import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { replay, sorted, writeJob } from "../support/job.ts";
import { unlistedFiles } from "../support/state-files.ts";

const ROWS = 120_000;
const KEYS = 3000;

/** Every fifth event repeats an earlier id with another key. */
const event = (n) => ({
  id: n % 5 === 4 ? (n * 7919) % n : n,
  key: (n * 31) % 3500,
  time: n,
  text: "".padEnd(n % 1000 === 0 ? 5000 : 60, `${n} `),
});
const events = Array.from({ length: ROWS }, (_, n) => event(n));

const SOURCES = `
  const generated = (name, count, make) =>
    customSource(name, function* (_signal, last = -1) {
      for (let n = last + 1; n < count; n++) yield { row: make(n), position: n };
    });
  const events = generated("events", ${ROWS}, ${event});
  const names = generated("names", ${KEYS}, (key) => ({ key, name: "name " + key, time: key * 40 }));
  const file = (name, options) => jsonLines(name).sink(options);
`;

async function runWithCrashes(body) {
  const file = writeJob(SOURCES + body);
  const flags = ["--memory", "4MB"];

  for (const [parallelism, point] of [
    [2, "before-commit:4"],
    [3, "after-commit:1"],
  ]) {
    const crashed = await file.run({ flags, parallelism, env: { LIVEJOIN_FAIL_AT: point } });
    expect(crashed.status).toBe("SIGKILL");
  }
  const job = await file.run({ flags, parallelism: 1 });
  expect([job.status, job.stderr]).toEqual([0, ""]);
  expect(unlistedFiles(file.state)).toEqual([]);

  return (name) => Bun.JSONL.parse(readFileSync(join(file.folder, name), "utf8"));
}

test("a table join and an aggregate of it", async () => {
  const read = await runWithCrashes(`
    const joined = events.toTable({ key: "id" }).join(names.toTable({ key: "key" }), {
      type: "left",
      on: ["key", "key"],
      select: ({ id, text }, partner) => ({ id, text, name: partner?.name ?? null }),
    });
    return [joined.to(file("joined")), joined.groupBy("name", { total: sum("id") }).to(file("totals"))];
  `);

  const latest = new Map(events.map((row) => [row.id, row])).values();
  const joined = Array.from(latest, ({ id, text, key }) => ({
    id,
    text,
    name: key < KEYS ? `name ${key}` : null,
  }));
  const totals = Array.from(
    Map.groupBy(joined, ({ name }) => name),
    ([name, rows]) => ({ name, total: rows.reduce((total, { id }) => total + id, 0) }),
  );
  expect(replay(read("joined"))).toEqual(sorted(joined));
  expect(replay(read("totals"))).toEqual(sorted(totals));
}, 240_000);

test("joins of tables that only grow, of which the outer one still retracts", async () => {
  const read = await runWithCrashes(`
    const [left, right] = [events, names].map((stream) => stream.toTable());
    const select = ({ time }, partner) => ({ time, name: partner?.name ?? null });
    return ["inner", "left"].map((type) => left.join(right, { type, on: ["key", "key"], select }).to(file(type)));
  `);

  const joined = events.map(({ time, key }) => ({ time, name: key < KEYS ? `name ${key}` : null }));
  expect(replay(read("inner"))).toEqual(sorted(joined.filter(({ name }) => name !== null)));
  expect(replay(read("left"))).toEqual(sorted(joined));
}, 240_000);

test("outer joins in sliding windows and in intervals", async () => {
  const read = await runWithCrashes(`
    const [left, right] = [events, names].map((stream) => stream.withEventTime("time"));
    const options = { on: ["key", "key"], type: "full", select: (l, r) => (l?.time ?? "") + "/" + (r?.time ?? "") };
    return [
      left.windowJoin(right, { ...options, window: sliding(80_000, 40_000) }).to(file("windows")),
      left.intervalJoin(right, { ...options, between: [0, 70_000] }).to(file("intervals")),
    ];
  `);

  const names = Array.from({ length: KEYS }, (_, key) => ({ key, time: key * 40 }));
  const fullJoin = (lefts, rights, fits) => {
    const byKey = new Map(rights.map((right) => [right.key, right]));
    const unmatched = new Set(rights);
    const pairs = lefts.map((left) => {
      const right = byKey.get(left.key);
      const matches = right !== undefined && fits(right.time - left.time);
      if (matches) {
        unmatched.delete(right);
      }
      return `${left.time}/${matches ? right.time : ""}`;
    });
    return [...pairs, ...Array.from(unmatched, ({ time }) => `/${time}`)];
  };
  const windows = [-40_000, 0, 40_000, 80_000].flatMap((start) => {
    const inside = ({ time }) => time >= start && time < start + 80_000;
    return fullJoin(events.filter(inside), names.filter(inside), () => true);
  });

  expect(read("windows").sort()).toEqual(windows.sort());
  expect(read("intervals").sort()).toEqual(
    fullJoin(events, names, (gap) => gap >= 0 && gap <= 70_000).sort(),
  );
}, 240_000);

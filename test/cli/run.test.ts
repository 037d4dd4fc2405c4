import { expect, test } from "bun:test";
import { join } from "node:path";
import { runJob } from "livejoin";
import { eventually } from "../support/eventually.ts";
import { append, FEED, readLines } from "../support/feed.ts";
import { ROOT, writeJob } from "../support/job.ts";

const GREETING = 'return values([param("NAME")]).to(print("Hello"));';

test("--param takes precedence over the environment, and may hold an equals sign", async () => {
  const job = await writeJob(GREETING).run({
    params: { NAME: "environment" },
    flags: ["--param", "NAME=a=b"],
  });
  expect(job).toMatchObject({ status: 0, stdout: "Hello> a=b\n" });
});

test("a parameter may be read late, inside a function that runs in another thread", async () => {
  const file = writeJob('return values([1]).map(() => param("A", "?") + param("B", "?")).to(print());');
  expect((await file.run({ params: { A: "a" }, flags: ["--param", "B=b"] })).stdout).toBe("ab\n");
});

test.each([
  [[], "The parameter NAME is not set. Pass --param NAME=…"],
  [["--paralelism", "2"], "Did you mean --parallelism?"],
  [["--parallelism", "0"], "a whole number from 1 to 64"],
  [["--parallelism", "many"], "a whole number from 1 to 64"],
  [["--name", "../other"], "a name without slashes"],
  [["--rebuild", "--keep-state"], "Give only one"],
  [["--param", "postgres://user:secret@host/db"], "Write it as --param NAME=VALUE"],
])("%p is wrong usage", async (flags, message) => {
  const job = await writeJob(GREETING).run({ flags });
  expect(job).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining(message) });
  expect(job.stderr).not.toContain("secret");
});

test("a password in a job's own error is hidden", async () => {
  const job = await writeJob(
    'return values([1]).map(() => { throw new Error("no mysql://me:secret@host/db"); }).to(print());',
  ).run();
  expect(job).toMatchObject({ status: 1, stderr: expect.stringContaining("no mysql://me:***@host/db") });
});

test("custom sources of one name and one text are still two sources", async () => {
  const job = await writeJob(`
    const source = (row) => customSource("same", function* () { yield { row }; });
    return source("a").union(source("b")).to(print());
  `).run();
  expect(job.lines().sort()).toEqual(["a", "b"]);
});

test("livejoin run is the same as running the file", () => {
  const file = writeJob(GREETING);
  const command = [
    process.execPath,
    join(ROOT, "runtime/cli/main.ts"),
    "run",
    "job.ts",
    "--param",
    "NAME=you",
  ];
  expect(String(Bun.spawnSync(command, { cwd: file.folder }).stdout)).toBe("Hello> you\n");
});

test("runJob gives a handle that reports, stops and rejects", async () => {
  const file = writeJob("");
  const inFolder = (name) => JSON.stringify(join(file.folder, name));
  file.write(`${FEED.replace('"feed.jsonl"', inFolder("feed.jsonl"))}
    return feed.withEventTime("ts").toTable({ key: "ts" }).to(jsonLines(${inFolder("out.jsonl")}).sink());`);
  append(file, { ts: 1 }, { ts: "never" });

  const messages = [];
  const job = runJob(file.path, { state: file.state, log: (message) => messages.push(message) });
  await eventually(() =>
    expect(job.status()).toMatchObject({
      state: "running",
      unreadableRows: 1,
      nodes: { "toTable-1": { rows: 1, stateSize: 1 } },
    }),
  );
  await expect(runJob(file.path, { state: file.state }).done).rejects.toThrow("Another copy of this job");

  await job.stop();
  expect(job.status().state).toBe("stopped");
  expect(readLines(file)).toHaveLength(1);
  expect(messages).toEqual([expect.stringContaining('rejected {"ts":"never"}')]);
});

test("runJob runs a file as it is now, not as this process first saw it", async () => {
  const file = writeJob("");
  const sink = `jsonLines(${JSON.stringify(join(file.folder, "out.jsonl"))}).sink()`;

  await runJob(file.write(`return values([1]).to(${sink});`).path, { state: file.state }).done;
  await runJob(file.write(`return values([1]).map((n) => n + 1).to(${sink});`, { version: 1 }).path, {
    state: file.state,
  }).done;
  expect(readLines(file)).toEqual([2]);
});

import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { cpSync, existsSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { append, catchUp, FEED, readLines } from "../support/feed.ts";
import { replay, writeJob } from "../support/job.ts";
import { bytesUnder, deletedButOpen, filesUnder, unlistedFiles } from "../support/state-files.ts";

const COPY = `${FEED} return feed.toTable({ key: "id" }).to(jsonLines("out.jsonl").sink());`;
const idsOf = (file) => readLines(file).map(({ after }) => after.id);

async function started() {
  const file = writeJob(COPY);
  append(file, { id: 1, text: "find-me" });
  await catchUp(file);
  return file;
}

test("a second copy on the same folder is refused, and the first goes on", async () => {
  const file = await started();
  const first = file.start();
  append(file, { id: 2 });
  await first.until(() => expect(idsOf(file)).toEqual([1, 2]));

  expect(await file.run()).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("Another copy of this job"),
  });
  append(file, { id: 3 });
  await first.until(() => expect(idsOf(file)).toEqual([1, 2, 3]));
});

test("a second copy on a copied folder is refused at the file", async () => {
  const file = await started();
  cpSync(file.state, `${file.state}.copy`, { recursive: true });
  const first = file.start();
  const epoch = () => readFileSync(join(file.state, "epoch"), "utf8");
  const before = epoch();
  await first.until(() => expect(epoch()).not.toBe(before));

  const second = await catchUp(file, "--state", `${file.state}.copy`);
  expect(second).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("is being written by another job"),
  });
  append(file, { id: 2 });
  await first.until(() => expect(idsOf(file)).toEqual([1, 2]));
});

test("commits that a damaged write-ahead log hides are missed", async () => {
  const file = await started();
  const job = file.start();
  append(file, { id: 2 });
  await job.until(() => expect(idsOf(file)).toEqual([1, 2]));
  await job.kill();

  const path = join(file.state, "state.db-wal");
  writeFileSync(path, readFileSync(path).fill(1, 200, 201));
  rmSync(join(file.state, "state.db-shm"));
  expect(await catchUp(file)).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/damaged: it ends at epoch \d+, but/),
  });
});

test("an emptied file of rejected rows gets each later row once, through a crash", async () => {
  const file = writeJob(`${FEED} return feed.withEventTime((row) => row.ts).to(print());`);
  append(file, { ts: "a long way from any time" }, { ts: "and another" });
  await catchUp(file);
  writeFileSync(join(file.state, "rejected.jsonl"), "");

  append(file, { ts: "never" });
  await file.run({ env: { LIVEJOIN_FAIL_AT: "before-commit" } });
  await catchUp(file);
  expect(readLines(file, "state/rejected.jsonl")).toMatchObject([{ row: { ts: "never" } }]);
});

test("a lost folder is noticed at the file, which stays as it is", async () => {
  const file = await started();
  rmSync(file.state, { recursive: true });

  expect(await catchUp(file)).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/does not know of.*--rebuild/),
  });
  expect(idsOf(file)).toEqual([1]);
});

test("a folder from an old backup is noticed at the file, which stays as it is", async () => {
  const file = await started();
  cpSync(file.state, `${file.state}.backup`, { recursive: true });
  append(file, { id: 2 });
  await catchUp(file);
  cpSync(`${file.state}.backup`, file.state, { recursive: true });

  expect(await catchUp(file)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("does not know of"),
  });
  expect(idsOf(file)).toEqual([1, 2]);
});

test("a file that has lost its lines is not written on as if nothing had happened", async () => {
  const file = await started();
  writeFileSync(join(file.folder, "out.jsonl"), "");
  expect((await catchUp(file)).stderr).toContain("no longer holds what this job wrote");
});

test.each([
  [
    "a changed byte in a row",
    (bytes) => Buffer.from(bytes.toString("latin1").replaceAll("find-me", "find-us"), "latin1"),
  ],
  ["a damaged header", (bytes) => bytes.fill(7, 0, 64)],
  ["a lost page", (bytes) => bytes.fill(0, bytes.length - 8192)],
  ["nothing left", () => Buffer.alloc(0)],
  ["a lost end", (bytes) => bytes.subarray(0, bytes.length / 2)],
])("state with %s gives a clear error, and works again once it is restored", async (_, damage) => {
  const file = await started();
  const path = join(file.state, "state.db");
  const intact = readFileSync(path);
  append(file, { id: 2 });

  writeFileSync(path, damage(Buffer.from(intact)));
  expect(await catchUp(file)).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^The state in .* is damaged: [^\n]*\n$/),
  });
  expect(idsOf(file)).toEqual([1]);

  for (const ending of ["-wal", "-shm"]) {
    rmSync(path + ending, { force: true });
  }
  writeFileSync(path, intact);
  await catchUp(file);
  expect(idsOf(file)).toEqual([1, 2]);
});

test("a disk that takes no more gives a clear error, and loses nothing", async () => {
  const file = await started();
  append(file, ...Array.from({ length: 3000 }, (_, index) => ({ id: index + 2, text: "x".repeat(1000) })));

  // A limit on the size of files makes writes fail as on a full disk, and needs no privileges.
  const limited = `trap '' XFSZ; ulimit -f 1024; exec "$0" "$@"`;
  const full = Bun.spawnSync(["sh", "-c", limited, process.execPath, file.path, "--state", file.state], {
    cwd: file.folder,
  });
  expect(String(full.stderr)).toMatch(/^The state cannot be stored in .*free space[^\n]*\n$/);
  expect(full.exitCode).toBe(1);

  await catchUp(file);
  expect(idsOf(file).sort((a, b) => a - b)).toEqual(Array.from({ length: 3001 }, (_, index) => index + 1));
});

test("state from a later release is refused", async () => {
  const file = await started();
  using database = new Database(join(file.state, "state.db"));
  database.run("PRAGMA user_version = 999");
  expect(await catchUp(file)).toMatchObject({ status: 2, stderr: expect.stringContaining("has format 999") });
});

test("the state's size follows the live rows, not their history", async () => {
  const sizeAfter = async (updates) => {
    const file = writeJob(`
      const updates = customSource("updates", function* () {
        for (let n = 0; n < ${updates}; n++) yield { row: { id: n % 1000, n, text: "".padEnd(100, n + " ") } };
      });
      return updates.toTable({ key: "id" }).groupBy([], { rows: count(), last: max("n") }).to(print());
    `);
    expect(replay((await file.run({ parallelism: 2 })).json())).toEqual([{ rows: 1000, last: updates - 1 }]);
    return bytesUnder(file.state);
  };
  // The history is over 40 MB.
  expect(await sizeAfter(400_000)).toBeLessThan(4 * 2 ** 20);
});

test("an orderly stop leaves no file that its last commit does not list", async () => {
  const file = writeJob(`
    const rows = customSource("rows", async function* () {
      for (let id = 0; id < 10_000; id++) yield { row: { id, text: "x".repeat(1000) } };
      await new Promise(() => {});
    });
    return rows.toTable({ key: "id" }).filter(() => false).to(print());
  `);
  const job = file.start();
  await job.until(() => expect(bytesUnder(join(file.state, "state.files"))).toBeGreaterThan(0));
  // A thread makes such a file for output that waits, or for a working collection.
  writeFileSync(join(file.state, "state.files/0123456789abcdef-1.spool"), "rows");

  expect(await job.stop()).toBe(0);
  expect(unlistedFiles(file.state)).toEqual([]);
});

test("no deleted file stays open in a job that replaces its rows again and again", async () => {
  const file = writeJob(`
    const updates = customSource("updates", async function* () {
      for (let n = 0; n < 60_000; n++) yield { row: { id: n % 5000, n, text: "".padEnd(300, n + " ") }, position: n };
      await new Promise(() => {});
    });
    const table = updates.toTable({ key: "id" });
    return [table.to(jsonLines("out.jsonl").sink()), table.groupBy([], { last: max("n") }).to(print())];
  `);
  const job = file.start({ parallelism: 2, flags: ["--memory", "4MB"] });
  await job.until(() => expect(job.rows()).toEqual([{ last: 59_999 }]), { timeout: 100_000 });

  await job.until(() => {
    expect(filesUnder(file.state).filter((path) => /\.(output|spool)$/.test(path))).toEqual([]);
    expect(deletedButOpen(job.pid)).toEqual([]);
  });
}, 240_000);

test("only its owner can read the folder, and drop removes it", async () => {
  const file = await started();
  expect(statSync(file.state).mode & 0o077).toBe(0);
  expect((await file.drop()).status).toBe(0);
  expect(existsSync(file.state)).toBe(false);
});

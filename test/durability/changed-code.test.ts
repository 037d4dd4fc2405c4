import { expect, test } from "bun:test";
import { chmodSync, readFileSync, renameSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { append, catchUp, FEED, readLines } from "../support/feed.ts";
import { replay, writeJob } from "../support/job.ts";
import { openShop } from "../support/shop.ts";

const scaled = (factor, sink = 'jsonLines("out.jsonl").sink()') => `${FEED}
  const factor = ${factor};
  return feed.toTable({ key: "id" }).map(({ id }) => ({ id, value: id * factor })).to(${sink});
`;
const valuesOf = (changes) => replay(changes).map(({ value }) => value);

async function started(body = scaled(1)) {
  const file = writeJob(body);
  append(file, { id: 1 });
  const first = await catchUp(file);
  expect(first.status).toBe(0);
  append(file, { id: 2 });
  return { file, first };
}

test("a changed constant is refused with the ways on, and changes nothing", async () => {
  const { file } = await started();
  const refused = await catchUp(file.write(scaled(10)));

  expect(refused.status).toBe(2);
  expect(refused.stderr).toMatch(/made by other code.*version.*--rebuild.*--keep-state/);
  expect((await catchUp(file.write(scaled(1)))).status).toBe(0);
  expect(valuesOf(readLines(file))).toEqual([1, 2]);
});

test("comments and formatting are no change", async () => {
  const { file } = await started();
  const reformatted = `// A note.\n${scaled(1)}`
    .replace('{ key: "id" }', "{\n key: 'id',\n}")
    .replace("factor = 1;", "factor=1");
  expect((await catchUp(file.write(reformatted))).status).toBe(0);
});

test("a change in an imported file is noticed", async () => {
  const file = writeJob(scaled("FACTOR"));
  const setFactor = (factor) =>
    writeFileSync(join(file.folder, "rates.ts"), `export const FACTOR = ${factor};`);
  writeFileSync(file.path, `import { FACTOR } from "./rates";\n${readFileSync(file.path, "utf8")}`);

  setFactor(1);
  expect((await catchUp(file)).status).toBe(0);
  setFactor(2);
  expect((await catchUp(file)).stderr).toContain("made by other code");
});

test("a changed parameter is noticed, unless it is part of an address", async () => {
  const file = writeJob(`
    const least = Number(param("MIN", ""));
    return jsonLines(param("INPUT")).stream().filter(({ id }) => id > least).to(print());
  `);
  append(file, { id: 1 });

  expect((await file.run({ params: { INPUT: "feed.jsonl", MIN: "0" } })).status).toBe(0);
  expect((await file.run({ params: { INPUT: "./feed.jsonl", MIN: "0" } })).status).toBe(0);
  expect((await file.run({ params: { INPUT: "feed.jsonl", MIN: "" } })).stderr).toContain(
    "the parameter MIN",
  );
  expect((await file.run({ params: { INPUT: "feed.jsonl", MIN: "5" } })).stderr).toContain(
    "the parameter MIN has changed",
  );
});

test("--keep-state uses the new code from here on, and is needed only once", async () => {
  const { file } = await started();
  await catchUp(file.write(scaled(10)), "--keep-state");
  append(file, { id: 3 });
  await catchUp(file);
  expect(valuesOf(readLines(file))).toEqual([1, 20, 30]);
});

test("--keep-state is refused when the stored rows would not fit", async () => {
  const { file } = await started();
  const refused = await catchUp(file.write(scaled(1).replace('key: "id"', 'key: "other"')), "--keep-state");
  expect(refused.status).toBe(2);
  expect(refused.stderr).toContain("the plan has changed at toTable-1");
});

test("--rebuild replaces a file with the new result", async () => {
  const { file } = await started();
  await catchUp(file.write(scaled(10)), "--rebuild");
  expect(
    readLines(file)
      .map(({ after }) => after.value)
      .sort(),
  ).toEqual([10, 20]);
});

test("a rebuild keeps a file's permissions, and a link to it", async () => {
  const { file } = await started();
  const [link, real] = ["out.jsonl", "real.jsonl"].map((name) => join(file.folder, name));
  renameSync(link, real);
  chmodSync(real, 0o600);
  symlinkSync(real, link);

  await catchUp(file, "--rebuild");
  expect(valuesOf(readLines(file, "real.jsonl"))).toEqual([1, 2]);
  expect(statSync(real).mode & 0o777).toBe(0o600);
});

test("a rebuild that leaves a database behind says that its slot is still there", async () => {
  await using shop = await openShop();
  const file = writeJob('return postgres(param("ORDERS_URL")).table("orders").to(print());');
  await file.run({ params: shop.params, flags: ["--until-caught-up"] });

  const { stderr } = await file.write("return values([1]).to(print());", { version: 1 }).run();
  const [{ slot_name }] = await shop.slots();
  expect(stderr).toContain(`no longer reads ${shop.orders.name}`);
  expect(stderr).toContain(slot_name.slice(-16));
});

test("a raised version rebuilds once, and reaches a printed table as changes that end at the new result", async () => {
  const { file, first } = await started(scaled(1, "print()"));
  const second = await catchUp(file.write(scaled(10, "print()"), { version: 1 }));
  expect(valuesOf([...first.json(), ...second.json()])).toEqual([10, 20]);

  expect((await catchUp(file)).stdout).toBe("");
  expect((await catchUp(file.write(scaled(1, "print()")))).stderr).toContain(
    "it has version 1, and the job has 0",
  );
});

test("a function that throws ends the job with its row, and a corrected job goes on from there", async () => {
  const { file } = await started(scaled(1).replace("id * factor", "id === 2 ? id.x.y : id"));
  const failed = await catchUp(file);
  expect(failed.status).toBe(1);
  expect(failed.stderr).toMatch(/^map-1: the function failed on \{"id":2\}: .*job\.ts:\d+/);

  await catchUp(file.write(scaled(1)), "--keep-state");
  expect(valuesOf(readLines(file))).toEqual([1, 2]);
});

test("a job whose sources have ended says so, and names --rebuild", async () => {
  const file = writeJob('return values(["a"]).to(print());');
  expect(await file.run()).toMatchObject({ status: 0, stdout: "a\n", stderr: "" });
  expect(await file.run()).toMatchObject({
    status: 0,
    stdout: "",
    stderr: expect.stringMatching(/have ended.*--rebuild/),
  });
  expect(await file.run({ flags: ["--rebuild"] })).toMatchObject({ status: 0, stdout: "a\n" });
});

import { expect, test } from "bun:test";
import { join } from "node:path";
import { version } from "../../package.json";
import { ROOT, writeJob } from "../support/job.ts";

function livejoin(...words) {
  const { exitCode, stdout, stderr } = Bun.spawnSync([
    process.execPath,
    join(ROOT, "runtime/cli/main.ts"),
    ...words,
  ]);
  return { status: exitCode, stdout: String(stdout), stderr: String(stderr) };
}

test("--version is the package's", () => {
  expect(livejoin("--version")).toEqual({ status: 0, stdout: `${version}\n`, stderr: "" });
});

test.each(["run", "serve", "check", "types", "drop"])("%s has help with an example", (command) => {
  expect(livejoin(command, "--help")).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(
      new RegExp(`^Usage: livejoin ${command}.*Examples:.*\n  livejoin ${command}`, "s"),
    ),
  });
});

test.each([
  [[], "Usage: livejoin"],
  [["chekc", "job.ts"], "Did you mean check?"],
  [["check", "job.ts", "--stat", "x"], "Did you mean --state?"],
  [["drop", "absent.ts"], "There is no file absent.ts"],
  [["types", "redis://me:secret@host/0"], "must start with mysql:// or postgres://"],
  [["postgres://me:secret@host/db"], "unknown command"],
])("%p is wrong usage", (words, message) => {
  const outcome = livejoin(...words);
  expect(outcome).toEqual({ status: 2, stdout: "", stderr: expect.stringContaining(message) });
  expect(outcome.stderr).not.toContain("secret");
});

test("a job may be named without its extension", () => {
  const file = writeJob("return values([7]).to(print());");

  expect(livejoin("run", file.path.replace(/\.ts$/, ""), "--state", file.state)).toMatchObject({
    status: 0,
    stdout: "7\n",
  });
});

test("with --log-format json, every line is JSON, the last error too", async () => {
  const file = writeJob('return values([1]).map(() => { throw new Error("two\\nlines"); }).to(print());');
  const entries = async (...flags) => {
    const job = await file.run({ flags: [...flags, "--log-format", "json"] });
    return [
      job.status,
      ...job.stderr
        .trimEnd()
        .split("\n")
        .map((line) => JSON.parse(line)),
    ];
  };
  const time = expect.stringMatching(/^\d{4}-.*Z$/);

  expect(await entries("--param", "UNUSED=1")).toEqual([
    1,
    { time, level: "warn", job: "job", message: expect.stringContaining("UNUSED") },
    { time, level: "error", job: "job", message: expect.stringContaining("two\nlines") },
  ]);
  expect(await entries("--rebiuld")).toEqual([
    2,
    { time, level: "error", message: expect.stringContaining("--rebuild?") },
  ]);
});

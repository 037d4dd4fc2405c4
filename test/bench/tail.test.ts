import { expect, test } from "bun:test";
import { appendFileSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { Tail } from "../../bench/harness/tail.ts";
import { scratchFolder } from "../support/job.ts";

test("text is found once it is whole, also after the file was cut short and written again", () => {
  const file = join(scratchFolder(), "output");
  const tail = new Tail(file);
  const start = `${"x".repeat(3_000_000)}nee`;
  expect(tail.reaches("needle")).toBe(false);

  appendFileSync(file, start);
  expect(tail.reaches("needle")).toBe(false);
  truncateSync(file);
  expect(tail.reaches("needle")).toBe(false);

  appendFileSync(file, `${start}dle`);
  expect(tail.reaches("needle")).toBe(true);
});

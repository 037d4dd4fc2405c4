import { expect, test } from "bun:test";
import { withFile } from "../../../runtime/connectors/mysql/follow/position-tracker.ts";

test("of many files a few are remembered, and one is among the 100 that a backup from 100 files ago has", () => {
  let files = [];
  for (let number = 1; number <= 5000; number++) {
    files = withFile(files, { file: `binlog.${number}`, fileCreated: number });
    const backup = Math.max(number - 100, 1);

    expect(files.some(({ fileCreated }) => fileCreated <= backup && fileCreated > backup - 100)).toBe(true);
  }
  expect(files.length).toBeLessThan(32);
});

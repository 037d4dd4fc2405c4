import { expect, test } from "bun:test";
import { randomBytes } from "node:crypto";
import { closeSync, linkSync, mkdirSync, openSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { Program } from "../../bench/harness/program.ts";
import { Workspace } from "../../bench/harness/workspace.ts";
import { scratchFolder } from "../support/job.ts";

const MEGABYTE = 2 ** 20;

test("disk counts files in subfolders and open files without a name, each once, and not the output", () => {
  using workspace = new Workspace(scratchFolder());
  const megabytes = () => Math.round(workspace.stateBytes(process.pid) / MEGABYTE);
  mkdirSync(join(workspace.state, "a/b"), { recursive: true });
  writeFileSync(join(workspace.state, "a/b/kept"), randomBytes(MEGABYTE));
  linkSync(join(workspace.state, "a/b/kept"), join(workspace.state, "link"));
  writeFileSync(workspace.output, randomBytes(4 * MEGABYTE));

  const spill = openSync(join(workspace.state, "a/spill"), "w");
  writeFileSync(spill, randomBytes(2 * MEGABYTE));
  expect(megabytes()).toBe(3);
  rmSync(join(workspace.state, "a/spill"));
  expect(megabytes()).toBe(3);
  closeSync(spill);
  expect(megabytes()).toBe(1);
});

test("files and folders that vanish while they are counted hide none of the others", async () => {
  using workspace = new Workspace(scratchFolder());
  mkdirSync(join(workspace.state, "files"));
  writeFileSync(join(workspace.state, "files/kept"), randomBytes(MEGABYTE));
  const churn = `const fs = require("node:fs");
    for (let round = 0; round < 100; round++) {
      fs.mkdirSync(process.env.FOLDER);
      for (let file = 0; file < 20; file++) fs.writeFileSync(process.env.FOLDER + "/" + file, "x");
      fs.rmSync(process.env.FOLDER, { recursive: true });
    }
    console.log("done");`;
  const environment = { FOLDER: join(workspace.state, "files/brief") };
  await using program = new Program({ words: [process.execPath, "-e", churn], environment }, workspace, 60);

  await program.until(() => {
    expect(workspace.stateBytes(process.pid)).toBeGreaterThanOrEqual(MEGABYTE);
    return program.printed !== "";
  }, 0);
  expect((await program.cost).diskMegabytes).toBeGreaterThanOrEqual(1);
});

#!/usr/bin/env bun
import { existsSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { dropJob } from "../coordinator/drop.ts";
import { JobError } from "../errors.ts";
import { importJob, type Job } from "../job/define.ts";
import { type Flags, toOptions, withJobFlags, withRunFlags } from "./flags.ts";
import { createProgram, execute, runInForeground } from "./run.ts";

function importFile(file: string): Promise<Job> {
  if (!existsSync(file)) {
    throw new JobError("settings", `There is no file ${file}. Give the path of a job.`);
  }
  return importJob(pathToFileURL(file).href);
}

const program = createProgram("livejoin").description(
  "Follows MySQL and PostgreSQL logs and joins them live.",
);

withRunFlags(program.command("run <job>"))
  .description("run a job")
  .action(async (file: string, flags: Flags) => runInForeground(await importFile(file), flags));

withJobFlags(program.command("drop <job>"))
  .description("remove a job's state, slots and publications")
  .action(async (file: string, flags: Flags) => dropJob(await importFile(file), toOptions(flags)));

await execute(program);

import { type Command, InvalidArgumentError } from "commander";
import type { RunOptions } from "../coordinator/settings.ts";

/** The flags as commander gives them. */
export type Flags = Omit<RunOptions, "params"> & { readonly param?: Record<string, string> };

/** Adds the flags that say which job and which state is meant. */
export function withJobFlags(command: Command): Command {
  return command
    .option("--param <NAME=VALUE>", "set a job parameter; the environment is read too", addParam)
    .option("--name <name>", "the job's name (default: its file's)")
    .option("--state <dir>", "where the job's state lives (default: .livejoin/<name>)");
}

/** Adds all flags for running a job. */
export function withRunFlags(command: Command): Command {
  return withJobFlags(command)
    .option("--parallelism <n>", "partition threads (default: follows the cores)", Number)
    .option("--until-caught-up", "process all that the sources hold now, deliver it, and exit")
    .option("--rebuild", "start again from fresh snapshots")
    .option("--keep-state", "accept changed code over the old state");
}

/** The flags as a job's options. */
export function toOptions({ param, ...flags }: Flags): RunOptions {
  return { ...flags, params: param ?? {} };
}

function addParam(text: string, params: Record<string, string> | undefined): Record<string, string> {
  const [, name, value] = /^([\w.-]+)=(.*)$/s.exec(text) ?? [];
  if (name === undefined || value === undefined) {
    throw new InvalidArgumentError("Write it as --param NAME=VALUE.");
  }
  return { ...params, [name]: value };
}

import { type Command, InvalidArgumentError } from "commander";
import type { Job } from "../api/define.ts";
import type { ListenAddress } from "../http/listener.ts";
import { diagnostics } from "../launch/diagnostics.ts";
import { type RunOptions, settingsOf } from "../launch/options.ts";
import { withLogFormat } from "./program.ts";
import { maxLagOption, parseAddress } from "./serve.ts";

/** The flags as commander gives them. */
export interface Flags extends Omit<RunOptions, "params"> {
  readonly param?: Record<string, string>;
  readonly http?: ListenAddress;
  /** In seconds. */
  readonly maxLag?: number;
  readonly logFormat?: string;
}

/** Adds the flags that identify a job and its state folder. */
export function withJobFlags(command: Command): Command {
  command
    .option("--param <NAME=VALUE>", "set a job parameter; the environment is read too", addParam)
    .option("--name <name>", "the job's name (default: its file's)")
    .option("--state <dir>", "where the job's state lives (default: .livejoin/<name>)");
  return withLogFormat(command);
}

/** Adds the job flags, and those that decide what happens to existing state. */
export function withStartFlags(command: Command): Command {
  return withJobFlags(command)
    .option("--rebuild", "start again from fresh snapshots")
    .option("--keep-state", "accept changed code over the old state");
}

export function withRunFlags(command: Command): Command {
  return withStartFlags(command)
    .option(
      "--memory <size>",
      "budget for state held in memory, such as 512MB (default: follows the machine)",
    )
    .option("--until-caught-up", "process all that the sources hold now, deliver it, and exit")
    .option("--parallelism <n>", "partition threads (default: follows the cores)", Number)
    .option("--cluster <brokers>", "share the job with other processes, through Kafka at host:port,host:port")
    .option("--http <[host:]port>", "serve this job's status, metrics and page", parseAddress)
    .addOption(maxLagOption());
}

/** Converts the flags to a job's run options, with its log going to `diagnostics`. */
export function toOptions(job: Job, flags: Flags): RunOptions {
  const { param = {}, http: _http, maxLag: _maxLag, logFormat: _logFormat, ...rest } = flags;
  const options = { ...rest, params: param, onLog: diagnostics.log };
  diagnostics.job = settingsOf(job.url, options).name;
  return options;
}

function addParam(text: string, params: Record<string, string> | undefined): Record<string, string> {
  const [, name, value] = /^([\w.-]+)=(.*)$/s.exec(text) ?? [];
  if (name === undefined || value === undefined) {
    throw new InvalidArgumentError("Write it as --param NAME=VALUE.");
  }
  return { ...params, [name]: value };
}

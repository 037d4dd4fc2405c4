import { availableParallelism } from "node:os";
import { basename, extname, join, resolve } from "node:path";
import process from "node:process";
import { fileURLToPath } from "node:url";
import * as v from "valibot";
import { describeJob, givenOrEnvironment, type Job } from "../api/define.ts";
import { functionOption, parseOptions } from "../contracts/options.ts";
import type { LoadedJob, RunSettings } from "../coordinator/settings.ts";
import { describeThrown, JobError } from "../failures/errors.ts";
import { withoutPasswords } from "../failures/redaction.ts";
import { Plan } from "../plan/plan.ts";
import { defaultMemory, memoryOption } from "./memory.ts";

/** The limit on partitions. Each is a thread, with a channel to every other. */
const MOST_PARTITIONS = 64;
const MOST_PARTITIONS_BY_DEFAULT = 8;
/** A cluster's default is fixed, since all processes must agree on it. Two, three or six can share it evenly. */
const CLUSTER_PARTITIONS = 6;
/** With `--until-caught-up`, an outage this long ends the job, so that runs from cron do not pile up. */
const CATCH_UP_TIMEOUT_MS = 60_000;

/** One line of a job's log. */
export interface LogEntry {
  /** In epoch milliseconds. */
  readonly time: number;
  /** A `warn` is about a retry, a rejected row, or something else that the user may have to act on. */
  readonly level: "info" | "warn";
  /** The job's name. */
  readonly job: string;
  readonly message: string;
}

/** How to run a job. Each option but `log` and `onLog` has a flag of the same name. */
export interface RunOptions {
  /** Values for the job's parameters. They take precedence over environment variables. */
  readonly params?: Readonly<Record<string, string>>;
  /** By default, the name of the job's file. */
  readonly name?: string;
  /** The state folder. By default `.livejoin/<name>`. */
  readonly state?: string;
  /** The number of partition threads. By default it follows the cores. */
  readonly parallelism?: number;
  /** The budget for state held in memory, in bytes or as text such as `"512MB"`. The rest is read from disk. */
  readonly memory?: number | string;
  /** Kafka's brokers, as `host:port,host:port`. All processes that name them share the job, and its `parallelism`. */
  readonly cluster?: string | undefined;
  /** Stop once all that the sources held at the start has been committed and delivered. */
  readonly untilCaughtUp?: boolean;
  readonly rebuild?: boolean;
  readonly keepState?: boolean;
  /** Takes diagnostics, which otherwise go to standard error. */
  readonly log?: (message: string) => void;
  /** Like `log`, with each diagnostic's time and level. */
  readonly onLog?: (entry: LogEntry) => void;
}

/** Checks a number of partitions. */
export const PARALLELISM: v.GenericSchema<number> = v.custom<number>(
  (count) => Number.isInteger(count) && Number(count) >= 1 && Number(count) <= MOST_PARTITIONS,
  `a whole number from 1 to ${MOST_PARTITIONS}`,
);

const flag = v.optional(v.boolean(), false);
const OPTIONS = {
  params: v.optional(v.record(v.string(), v.string()), {}),
  name: v.optional(
    v.custom<string>(
      (name) => /^[^./\\][^/\\]*$/.test(String(name)),
      "a name without slashes or a leading dot",
    ),
  ),
  state: v.optional(v.pipe(v.string(), v.minLength(1))),
  parallelism: v.optional(PARALLELISM),
  memory: v.optional(memoryOption, defaultMemory),
  cluster: v.optional(v.string()),
  untilCaughtUp: flag,
  rebuild: flag,
  keepState: flag,
  log: v.optional(functionOption<(message: string) => void>()),
  onLog: v.optional(functionOption<(entry: LogEntry) => void>()),
};

/** Checks a job's options and fills in the defaults. */
export function settingsOf(url: string, options: RunOptions | undefined): RunSettings {
  const parsed = parseOptions("Options", OPTIONS, options);
  if (parsed.rebuild && parsed.keepState) {
    throw new JobError("settings", "--rebuild discards the state that --keep-state keeps. Give only one.");
  }

  const file = fileURLToPath(url);
  const name = parsed.name ?? basename(file, extname(file));
  const write = (level: LogEntry["level"], text: string): void => {
    const message = withoutPasswords(text);
    parsed.log?.(message);
    parsed.onLog?.({ time: Date.now(), level, job: name, message });
    if (parsed.log === undefined && parsed.onLog === undefined) {
      process.stderr.write(`${name}: ${message}\n`);
    }
  };
  return {
    ...parsed,
    name,
    state: resolve(parsed.state ?? join(".livejoin", name)),
    // Half of the cores by default, since sources and sinks have threads too, and are as busy as the partitions.
    parallelism:
      parsed.parallelism ??
      (parsed.cluster === undefined
        ? Math.min(Math.ceil(availableParallelism() / 2), MOST_PARTITIONS_BY_DEFAULT)
        : CLUSTER_PARTITIONS),
    retryTimeoutMs: parsed.untilCaughtUp ? CATCH_UP_TIMEOUT_MS : Number.POSITIVE_INFINITY,
    log: (message) => write("info", message),
    warn: (message) => write("warn", message),
  };
}

/** Runs a job's function and builds its plan. */
export function loadJob(job: Job, given: Readonly<Record<string, string>>): LoadedJob {
  try {
    const lookUp = givenOrEnvironment(given);
    const { outputs, params } = describeJob(job.build, lookUp);
    return { url: job.url, version: job.version, plan: new Plan(outputs), params, lookUp };
  } catch (cause) {
    if (cause instanceof JobError) {
      throw cause;
    }
    throw new JobError("fatal", `The job's function failed: ${describeThrown(cause)}`, { cause });
  }
}

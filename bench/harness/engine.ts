import { join } from "node:path";
import process from "node:process";
import type { Command } from "./program.ts";
import type { Workspace } from "./workspace.ts";

/** The jobs in `bench/jobs/`. Flink has one of each name, which takes the same parameters. */
export type JobName = "live-join" | "tumbling-join" | "nexmark" | "capture" | "launch";

export type Params = Command["environment"];

/** What a contender is there for. A comparison names a role, and takes the best contender that has it. */
export type Role =
  "livejoin" | "earlier livejoin" | "flink" | "flink with fewer guarantees" | "dbsp" | "reference";

/** livejoin or a peer, with its settings. */
export interface Engine {
  readonly label: string;
  readonly role: Role;
  command(job: JobName, params: Params, workspace: Workspace, flags?: readonly string[]): Command;
}

/** Runs jobs as a user would, with every guarantee on. */
export function livejoin(settings: readonly string[]): Engine {
  const command = commandOf(join(import.meta.dir, "../jobs"), settings);
  return { label: ["livejoin", ...settings].join(" "), role: "livejoin", command };
}

/** The same for an earlier commit, which the copies in the folder `jobs` import. */
export function earlierLivejoin(commit: string, jobs: string, settings: readonly string[]): Engine {
  const label = [`livejoin at ${commit}`, ...settings].join(" ");
  return { label, role: "earlier livejoin", command: commandOf(jobs, settings) };
}

function commandOf(jobs: string, settings: readonly string[]): Engine["command"] {
  return (job, params, { state, output }, flags = []) => ({
    words: [process.execPath, join(jobs, `${job}.ts`), "--state", state, ...settings, ...flags],
    environment: { ...params, OUTPUT: output },
  });
}

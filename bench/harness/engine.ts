import { join } from "node:path";
import process from "node:process";
import type { Command } from "./program.ts";
import type { Workspace } from "./workspace.ts";

/** The jobs in `bench/jobs/`. The peer has one of each name, which takes the same parameters. */
export type JobName = "live-join" | "tumbling-join" | "nexmark" | "capture" | "launch";

export type Params = Command["environment"];

/** What a contender is there for. Targets compare by role, and take the best contender that has it. */
export type Role = "livejoin" | "flink" | "smallest flink" | "flink with fewer guarantees" | "reference";

/** livejoin or Flink, with its settings. */
export interface Engine {
  readonly label: string;
  readonly role: Role;
  command(job: JobName, params: Params, workspace: Workspace, flags?: readonly string[]): Command;
}

/** Runs jobs as a user would, with every guarantee on. */
export function livejoin(...settings: string[]): Engine {
  return {
    label: ["livejoin", ...settings].join(" "),
    role: "livejoin",
    command: (job, params, { state, output }, flags = []) => ({
      words: [
        process.execPath,
        join(import.meta.dir, "../jobs", `${job}.ts`),
        "--state",
        state,
        ...settings,
        ...flags,
      ],
      environment: { ...params, OUTPUT: output },
    }),
  };
}

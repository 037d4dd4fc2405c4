// Feldera's `dbsp` crate on the live join, with nothing durable: the mark for native code.

import { join } from "node:path";
import process from "node:process";
import { $ } from "bun";
import { cacheFolder } from "./cache.ts";
import type { Engine } from "./engine.ts";

const PROJECT = join(import.meta.dir, "../dbsp");
const TARGET = cacheFolder("dbsp");
/** How many rows of each table one step of the circuit takes, for each worker. */
const BATCH_ROWS = 10_000;

/** Compiles the peer, and gives the versions that it runs on. */
export async function buildDbsp(): Promise<Record<string, string>> {
  const environment = { ...process.env, CARGO_TARGET_DIR: TARGET };
  await $`cargo build --release --locked 1>&2`.cwd(PROJECT).env(environment);

  const version = (text: string): string => /\d+\.\d+\.\d+/.exec(text)?.[0] ?? "unknown";
  return {
    dbsp: version(await $`cargo pkgid dbsp`.cwd(PROJECT).text()),
    Rust: version(await $`rustc --version`.cwd(PROJECT).text()),
  };
}

/** It has one job, the live join. */
export function dbsp(workers: number): Engine {
  return {
    label: `dbsp (${workers} ${workers === 1 ? "worker" : "workers"}, not durable)`,
    role: "dbsp",
    command: (_job, params, { output }) => ({
      words: [join(TARGET, "release/dbsp-peer")],
      environment: { ...params, OUTPUT: output, WORKERS: workers, BATCH_ROWS: BATCH_ROWS * workers },
    }),
  };
}

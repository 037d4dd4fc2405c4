// Flink as its users would tune it for one machine: a cluster inside one JVM, so that no row crosses a socket.

import { readFileSync } from "node:fs";
import { totalmem } from "node:os";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { $ } from "bun";
import type { Engine, Role } from "./engine.ts";

const PROJECT = join(import.meta.dir, "../flink");
const HALF_THE_MEGABYTES = Math.floor(totalmem() / 2 ** 21);

export const STATE_BACKENDS = ["heap", "rocksdb"] as const;

/** The settings whose best value depends on the workload. */
export interface Tuning {
  readonly state: (typeof STATE_BACKENDS)[number];
  readonly parallelism: number;
  /** The rows of a mini-batch, or 0 for none. */
  readonly miniBatch: number;
}

/** How a workload runs Flink. */
export interface FlinkSetup extends Tuning {
  /** How it differs from the usual, for its label. */
  readonly note?: string;
  readonly role?: Role;
  /** Flink's own options. Null takes one of the usual ones away. */
  readonly options?: Readonly<Record<string, string | null>>;
  /** In place of the usual `-Xms` and `-Xmx`. */
  readonly heapFlags?: readonly string[];
}

const HEAP_FLAGS = {
  // A heap that starts large is spared the full collections by which it would grow.
  heap: [`-Xms${Math.min(HALF_THE_MEGABYTES, 4096)}m`, `-Xmx${HALF_THE_MEGABYTES}m`],
  rocksdb: ["-Xms512m", "-Xmx512m"],
};

/** Compiles the peer, and gives the versions that it runs on. */
export async function buildFlink(): Promise<Record<string, string>> {
  await $`mvn --batch-mode --quiet compile 1>&2`.cwd(PROJECT);

  const version = (library: string): string =>
    new RegExp(`${library}-(\\d[^/]*?)\\.jar`).exec(classPath())?.[1] ?? "unknown";
  return {
    Flink: version("flink-clients"),
    "Flink JDBC connector": version("flink-connector-jdbc-core"),
    "Flink CDC": version("flink-connector-postgres-cdc"),
    Java: (await $`java --version`.text()).split("\n")[0] ?? "unknown",
  };
}

export function flink(setup: FlinkSetup): Engine {
  const { state, parallelism, miniBatch, note, role = "flink", heapFlags = HEAP_FLAGS[state] } = setup;
  const traits = [state, `parallelism ${parallelism}`, miniBatch > 0 && `mini-batch ${miniBatch}`, note];

  return {
    label: `Flink (${traits.filter(Boolean).join(", ")})`,
    role,
    command: (job, params, workspace) => ({
      words: [
        "java",
        "-XX:+UseParallelGC",
        ...heapFlags,
        `-Djava.io.tmpdir=${workspace.temporary}`,
        "-cp",
        classPath(),
        "peer.Main",
        job,
      ],
      environment: { ...params, OUTPUT: workspace.output, SETTINGS: settings(setup, workspace.state) },
    }),
  };
}

function classPath(): string {
  const libraries = readFileSync(join(PROJECT, "target/classpath.txt"), "utf8");
  return [join(PROJECT, "target/classes"), libraries, join(PROJECT, "target/dependency/*")].join(delimiter);
}

function settings({ state, parallelism, miniBatch, options }: FlinkSetup, folder: string): string {
  const all = {
    "parallelism.default": parallelism,
    "pipeline.object-reuse": true,
    // Falling back to Kryo would be slow, so it is an error.
    "pipeline.generic-types": false,
    "restart-strategy.type": "none",
    "execution.checkpointing.interval": "1s",
    "execution.checkpointing.incremental": true,
    "execution.checkpointing.dir": pathToFileURL(join(folder, "checkpoints")),
    "state.backend.type": state === "heap" ? "hashmap" : "rocksdb",
    "state.backend.rocksdb.localdir": join(folder, "rocksdb"),
    "state.backend.rocksdb.use-bloom-filter": true,
    "taskmanager.memory.managed.size": "512m",
    "table.exec.mini-batch.enabled": miniBatch > 0,
    "table.exec.mini-batch.size": miniBatch,
    "table.exec.mini-batch.allow-latency": "1s",
    // No order changes its product, so its changes stay in order without this stateful step.
    "table.exec.sink.upsert-materialize": "NONE",
    "rest.bind-address": "127.0.0.1",
    "jobmanager.bind-host": "127.0.0.1",
    "taskmanager.bind-host": "127.0.0.1",
    ...options,
  };
  return Object.entries(all)
    .filter(([, value]) => value !== null)
    .map(([name, value]) => `${name}=${value}`)
    .join("\n");
}

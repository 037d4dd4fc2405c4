import process from "node:process";
import { type ListenAddress, listen } from "./listener.ts";
import { Supervisor } from "./supervisor.ts";

/** The flags of `livejoin serve`. */
export interface ServerOptions extends ListenAddress {
  /** The folder of job files. */
  readonly jobs: string;
  /** The folder for submitted jobs and their state. */
  readonly state: string;
  /** In seconds. */
  readonly maxLag?: number;
}

/** Runs submitted jobs until SIGINT or SIGTERM, and then lets them commit. */
export async function serve(options: ServerOptions): Promise<void> {
  const signalled = new Promise((resolve) => process.on("SIGINT", resolve).on("SIGTERM", resolve));
  for (const log of [process.stdout, process.stderr]) {
    // Ignore write errors such as EPIPE, so that losing the log's reader does not stop every job.
    log.on("error", () => undefined);
  }

  const supervisor = new Supervisor(options);
  const served = { jobs: supervisor.jobs, supervisor, maxLagSeconds: options.maxLag };
  const listener = await listen(served, options);
  supervisor.resume();
  process.stdout.write(`${listener.banner.join("\n")}\n`);

  await signalled;
  await Promise.all([listener.close(), supervisor.close()]);
}

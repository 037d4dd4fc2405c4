import { basename } from "node:path";
import process from "node:process";
import { fileURLToPath } from "node:url";
import type { Job } from "../api/define.ts";
import { diagnostics } from "../launch/diagnostics.ts";
import { type JobHandle, launch } from "../launch/run.ts";
import { type Flags, toOptions, withRunFlags } from "./flags.ts";
import { createProgram, EXIT_HELP, examples, execute } from "./program.ts";

const REDRAW_MS = 200;

/** The examples and exit statuses in the help for running a job. `command` is the text before the flags. */
export function runHelp(command: string): string {
  const shown = examples(
    ["Follow the sources until Ctrl-C", `${command} --param ORDERS_URL=postgres://me@db1/shop`],
    ["From cron: catch up, and exit", `${command} --until-caught-up --state /var/lib/orders`],
    ["As a service, with metrics and a page", `${command} --http 9400 --log-format json`],
  );
  return `${shown}\n${EXIT_HELP}`;
}

/** Runs a job until it ends. SIGINT and SIGTERM make it commit and stop. */
export async function runInForeground(job: Job, flags: Flags): Promise<void> {
  const options = toOptions(job, flags);
  const bar = diagnostics.isInteractive ? new (await import("./progress-bar.ts")).ProgressBar() : undefined;
  diagnostics.footer = bar;

  // The bar is updated on a commit before any sink is, so it is erased before the first row is printed.
  const start = (): JobHandle => launch(job, options, bar && ((status) => bar.show(status)));
  const http = flags.http && { address: flags.http, url: job.url, options, maxLagSeconds: flags.maxLag };
  const handle = http ? await (await import("../http/single-job.ts")).serveSingleJob(start, http) : start();
  for (const signal of ["SIGINT", "SIGTERM"]) {
    process.on(signal, () => void handle.stop());
  }

  const redrawing = bar && setInterval(() => bar.show(handle.status()), REDRAW_MS);
  await handle.done.finally(() => {
    clearInterval(redrawing);
    bar?.erase();
  });
}

/** Parses the flags and runs the job, for `bun run job.ts`. */
export function runEntryPoint(job: Job): Promise<never> {
  const file = basename(fileURLToPath(job.url));
  const program = withRunFlags(createProgram(file))
    .description(`Runs this livejoin job. To test its settings first, run: livejoin check ${file}`)
    .addHelpText("after", runHelp(`bun run ${file}`))
    .action((flags: Flags) => runInForeground(job, flags));
  return execute(program);
}

import { basename } from "node:path";
import process from "node:process";
import { Command, CommanderError } from "commander";
import { launch } from "../coordinator/run.ts";
import { withoutPasswords } from "../coordinator/settings.ts";
import { toFailure } from "../errors.ts";
import type { Job } from "../job/define.ts";
import { type Flags, toOptions, withRunFlags } from "./flags.ts";

const EXIT = { done: 0, failed: 1, usage: 2 } as const;

/** A command whose usage errors come back to `execute`, without any password that they repeat. */
export function createProgram(name: string): Command {
  return new Command(name)
    .exitOverride()
    .configureOutput({ writeErr: (text) => process.stderr.write(withoutPasswords(text)) });
}

/** Runs a command line, and ends the process with its status. */
export async function execute(program: Command): Promise<never> {
  try {
    await program.parseAsync(process.argv);
    return process.exit(EXIT.done);
  } catch (error) {
    if (error instanceof CommanderError) {
      return process.exit(error.exitCode === 0 ? EXIT.done : EXIT.usage);
    }

    const { kind, message } = toFailure(error);
    process.stderr.write(`${withoutPasswords(message)}\n`);
    return process.exit(kind === "settings" ? EXIT.usage : EXIT.failed);
  }
}

/** Runs a job until it ends. SIGINT and SIGTERM make it commit and stop. */
export async function runInForeground(job: Job, flags: Flags): Promise<void> {
  const handle = launch(job, toOptions(flags));
  for (const signal of ["SIGINT", "SIGTERM"]) {
    process.on(signal, () => void handle.stop());
  }
  await handle.done;
}

/** What `bun run job.ts` does. */
export function runEntryPoint(job: Job): Promise<never> {
  const program = withRunFlags(createProgram(basename(job.url)));
  return execute(program.action((flags: Flags) => runInForeground(job, flags)));
}

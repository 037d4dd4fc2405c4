import process from "node:process";
import { Command, CommanderError, Option } from "commander";
import { JobError, toFailure } from "../failures/errors.ts";
import { diagnostics, LOG_FORMATS } from "../launch/diagnostics.ts";

const EXIT = { done: 0, failed: 1, usage: 2 } as const;

/** The last paragraph of a program's help. */
export const EXIT_HELP = "\nExit status: 0 done, 1 the job failed, 2 wrong usage or settings.";

/** A command that writes usage errors to `diagnostics` and throws them, so that `execute` sets the exit status. */
export function createProgram(name: string): Command {
  return new Command(name).exitOverride().configureOutput({ outputError: (text) => diagnostics.fail(text) });
}

export function withLogFormat(command: Command): Command {
  return command
    .addOption(
      new Option("--log-format <format>", "the form of lines on standard error").choices(LOG_FORMATS),
    )
    .on("option:log-format", (format) => {
      // Set during parsing, so that the format also applies to errors in the other flags.
      diagnostics.format = format;
    });
}

/** Formats the examples in a command's help, each as a comment and a command line. */
export function examples(...lines: readonly (readonly [purpose: string, command: string])[]): string {
  return `\nExamples:\n${lines.map(([purpose, command]) => `  # ${purpose}\n  ${command}`).join("\n\n")}`;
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
    diagnostics.fail(message);
    return process.exit(kind === "settings" ? EXIT.usage : EXIT.failed);
  }
}

/** Writes to standard output, and waits for the write to finish, so that exiting does not cut it short. */
export function writeResult(text: string): Promise<void> {
  return new Promise((resolve, reject) => {
    const settle = (cause?: Error | null): void =>
      cause
        ? reject(new JobError("fatal", `Standard output cannot be written: ${cause.message}.`))
        : resolve();
    process.stdout.once("error", settle).write(text, settle);
  });
}

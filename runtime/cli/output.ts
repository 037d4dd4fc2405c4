import process from "node:process";
import { JobError } from "../failures/errors.ts";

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

import process from "node:process";
import { withoutPasswords } from "../failures/redaction.ts";
import type { LogEntry } from "./options.ts";

export const LOG_FORMATS = ["plain", "json"] as const;

/** The level `error` is for the failure that ended a job. */
export type LogLevel = LogEntry["level"] | "error";

/** Writes a process's log messages and errors to standard error, in the chosen format. */
class Diagnostics {
  format: (typeof LOG_FORMATS)[number] = "plain";
  /** The job's name, once it is known. */
  job: string | undefined;
  /** A progress bar on the terminal's last line. It is erased before each message. */
  footer: { erase(): void } | undefined;

  /** Whether the output is plain text on a terminal that can redraw a line. */
  get isInteractive(): boolean {
    return this.format === "plain" && process.stderr.isTTY === true && process.env.TERM !== "dumb";
  }

  /** Writes one of a job's log entries. */
  readonly log = (entry: LogEntry): void => this.#write(`${entry.job}: ${entry.message}`, entry);

  /** Writes the failure that ends the process. */
  fail(text: string): void {
    const message = withoutPasswords(text).trimEnd();
    this.#write(message, { time: Date.now(), level: "error", job: this.job, message });
  }

  #write(plain: string, entry: { time: number; level: string; job?: string; message: string }): void {
    const line = this.format === "json" ? JSON.stringify({ ...entry, time: new Date(entry.time) }) : plain;
    this.footer?.erase();
    process.stderr.write(`${line}\n`);
  }
}

/** A process has one standard error, so all commands share this. */
export const diagnostics = new Diagnostics();

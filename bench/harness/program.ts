import { readFileSync } from "node:fs";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import type { Subprocess } from "bun";
import type { Figures } from "./figures.ts";
import type { Workspace } from "./workspace.ts";

const MEMORY_INTERVAL_MS = 20;
const DISK_INTERVAL_MS = 250;
const MEGABYTE = 2 ** 20;
/** Linux counts a process's CPU time in hundredths of a second. */
const TICKS_PER_SECOND = 100;

/** A program to measure. */
export interface Command {
  readonly words: readonly string[];
  readonly environment: Readonly<Record<string, string | number>>;
}

/** What a process cost. Its clock starts at its first output, which a job prints as it starts to read. */
export type Cost = Required<
  Pick<Figures, "seconds" | "startUpSeconds" | "cpuSeconds" | "peakMegabytes" | "diskMegabytes">
>;

/** A process was ended for taking too long. Its cost until then is a lower bound. */
export class TimedOut extends Error {
  readonly cost: Cost;

  constructor(cost: Cost) {
    super(`unfinished after ${Math.round(cost.seconds)} s`);
    this.cost = cost;
  }
}

/** A running process whose time, memory and disk are measured. It is killed when it is disposed. */
export class Program implements AsyncDisposable {
  /** Rejects unless the process exits with status 0, or is stopped. */
  readonly cost: Promise<Cost>;
  /** What it has written to standard output. */
  printed = "";

  readonly #child: Subprocess<"ignore", "pipe", "pipe">;
  readonly #launched = performance.now();
  #started: number | undefined;
  #endedBy: "stop" | "timeout" | undefined;
  #peakBytes = 0;
  readonly #diskReadings: { readonly time: number; readonly bytes: number }[] = [];

  constructor({ words, environment }: Command, workspace: Workspace, timeoutSeconds: number) {
    const own = Object.entries(environment).map(([name, value]) => [name, String(value)]);
    this.#child = Bun.spawn([...words], {
      env: { ...process.env, ...Object.fromEntries(own) },
      stderr: "pipe",
    });
    this.cost = this.#watch(workspace, timeoutSeconds);
    this.cost.catch(() => {});
  }

  /** The CPU time so far. */
  cpuSeconds(): number {
    return cpuSecondsOf(this.#child.pid);
  }

  /** The most disk that its state took between two times of `Date.now()`. Each reading holds until the next. */
  diskMegabytesBetween(from: number, to: number): number {
    const readings = this.#diskReadings.filter(
      ({ time }, index, all) => time <= to && (all[index + 1]?.time ?? Number.POSITIVE_INFINITY) >= from,
    );
    return readings.reduce((most, { bytes }) => Math.max(most, bytes), 0) / MEGABYTE;
  }

  /** Waits for something that the process is to bring about. It throws if the process ends without that. */
  async until(isDone: () => boolean | Promise<boolean>, pollMs: number): Promise<void> {
    for (;;) {
      const hadEnded = this.#hasEnded();
      if (await isDone()) {
        return;
      }
      if (hadEnded) {
        await this.cost;
        throw new Error("ended before it had delivered everything");
      }
      await sleep(pollMs);
    }
  }

  /** Ends a job that would run for ever, as `kill -9` does. */
  stop(): Promise<Cost> {
    this.#end("stop");
    return this.cost;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.stop().catch(() => {});
  }

  #hasEnded(): boolean {
    return this.#child.exitCode !== null || this.#child.signalCode !== null;
  }

  #end(reason: "stop" | "timeout"): void {
    if (!this.#hasEnded()) {
      this.#endedBy ??= reason;
      this.#child.kill("SIGKILL");
    }
  }

  async #watch(workspace: Workspace, timeoutSeconds: number): Promise<Cost> {
    const noteDisk = (): void => {
      this.#diskReadings.push({ time: Date.now(), bytes: workspace.stateBytes(this.#child.pid) });
    };
    const kill = (): void => this.#end("stop");
    const timers = [
      setInterval(() => this.#noteMemory(), MEMORY_INTERVAL_MS),
      setInterval(noteDisk, DISK_INTERVAL_MS),
      setTimeout(() => this.#end("timeout"), timeoutSeconds * 1000),
    ];
    process.prependListener("exit", kill);

    const [status, messages] = await Promise.all([
      this.#child.exited,
      this.#child.stderr.text(),
      this.#listen(),
    ]);
    const ended = performance.now();
    timers.forEach(clearTimeout);
    process.off("exit", kill);
    noteDisk();

    const started = this.#started ?? this.#launched;
    const cost = {
      seconds: (ended - started) / 1000,
      startUpSeconds: (started - this.#launched) / 1000,
      cpuSeconds: Number(this.#child.resourceUsage()?.cpuTime.total) / 1e6,
      // A peak that was never read is unknown, and must not be reported as zero.
      peakMegabytes: this.#peakBytes / MEGABYTE || Number.NaN,
      diskMegabytes: this.diskMegabytesBetween(0, Number.POSITIVE_INFINITY),
    };
    if (this.#endedBy === "timeout") {
      throw new TimedOut(cost);
    }
    if (status !== 0 && this.#endedBy === undefined) {
      throw new Error(`exited with status ${status}\n${messages}`);
    }
    return cost;
  }

  async #listen(): Promise<void> {
    for await (const chunk of this.#child.stdout) {
      this.#started ??= performance.now();
      this.printed += Buffer.from(chunk).toString();
      this.#noteMemory();
    }
  }

  /** The `maxRSS` that Linux gives for a child is never less than its parent's, so it would count the harness. */
  #noteMemory(): void {
    const [, kilobytes = 0] = /^VmHWM:\s*(\d+)/m.exec(readProcess(this.#child.pid, "status")) ?? [];
    this.#peakBytes = Math.max(this.#peakBytes, Number(kilobytes) * 1024);
  }
}

/** The CPU time of any process so far. */
export function cpuSecondsOf(pid: number): number {
  const [user = 0, system = 0] = readProcess(pid, "stat").split(" ").slice(13, 15).map(Number);
  return (user + system) / TICKS_PER_SECOND;
}

/** Nothing, once the process has gone. */
function readProcess(pid: number, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return "";
  }
}

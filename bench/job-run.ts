import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";

/** What one run of a job's process cost, from launch to exit. */
export interface Cost {
  readonly seconds: number;
  readonly cpuSeconds: number;
  readonly peakMegabytes: number;
}

/** A job's process. */
export interface RunningJob {
  readonly pid: number;
  /** Rejects unless it exits with status 0. */
  readonly cost: Promise<Cost>;
  stop(): Promise<Cost>;
}

/** One of the jobs in `bench/jobs/`, with a state folder and an output file that last until it is disposed. */
export class BenchJob implements Disposable {
  readonly #file: string;
  readonly #params: Record<string, string>;
  readonly #folder = mkdtempSync(join(tmpdir(), "livejoin-bench-"));
  readonly #output = join(this.#folder, "output.jsonl");

  constructor(name: string, params: Record<string, string | number>) {
    this.#file = join(import.meta.dir, "jobs", `${name}.ts`);
    this.#params = Object.fromEntries(Object.entries(params).map(([key, value]) => [key, String(value)]));
  }

  /** Starts it as a user would, with every guarantee on. */
  start(...flags: string[]): RunningJob {
    const started = performance.now();
    const child = Bun.spawn(
      [process.execPath, this.#file, "--state", join(this.#folder, "state"), ...flags],
      {
        env: { ...process.env, ...this.#params, OUTPUT: this.#output },
        stderr: "pipe",
      },
    );

    const cost = Promise.all([child.exited, child.stderr.text()]).then(([status, messages]): Cost => {
      const usage = child.resourceUsage();
      if (status !== 0 || usage === undefined) {
        throw new Error(`${this.#file} exited with status ${status}:\n${messages}`);
      }
      const seconds = (performance.now() - started) / 1000;
      return {
        seconds,
        cpuSeconds: Number(usage.cpuTime.total) / 1e6,
        peakMegabytes: usage.maxRSS / 2 ** 20,
      };
    });

    const stop = (): Promise<Cost> => {
      child.kill("SIGINT");
      return cost;
    };
    return { pid: child.pid, cost, stop };
  }

  /** Throws unless the output has this many lines, so that no figure comes from a wrong result. */
  async expectLines(expected: number): Promise<void> {
    let lines = 0;
    for await (const chunk of Bun.file(this.#output).stream()) {
      for (let at = chunk.indexOf(0x0a); at >= 0; at = chunk.indexOf(0x0a, at + 1)) {
        lines++;
      }
    }
    if (lines !== expected) {
      throw new Error(`${this.#file} wrote ${lines} results instead of ${expected}.`);
    }
  }

  [Symbol.dispose](): void {
    rmSync(this.#folder, { recursive: true, force: true });
  }
}

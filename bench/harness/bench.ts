import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import type { Contender, Outcome } from "./contender.ts";
import { type Checkout, copyJobs } from "./earlier.ts";
import { type Engine, earlierLivejoin, livejoin } from "./engine.ts";
import { medians, type Sample } from "./figures.ts";
import { type FlinkSetup, flink, type Tuning } from "./flink.ts";
import { type Command, Program, TimedOut } from "./program.ts";
import { Workspace } from "./workspace.ts";

/** What the command line chose. */
export interface BenchOptions {
  readonly workloads: readonly string[];
  readonly runs: number;
  readonly scale: number;
  readonly timeout: number;
  readonly peer: boolean;
  readonly dbsp: boolean;
  /** Numbers of partitions to try after livejoin's default. */
  readonly parallelism?: readonly number[];
  /** The earlier livejoin to compare with. */
  readonly against?: Checkout;
  /** Values to try in place of each workload's own. */
  readonly peerState?: readonly Tuning["state"][];
  readonly peerParallelism?: readonly number[];
  readonly peerMiniBatch?: readonly number[];
}

/** One invocation of the benchmark: its options, and all that its workloads share. */
export class Bench {
  readonly options: BenchOptions;
  readonly #folder = mkdtempSync(join(tmpdir(), "livejoin-bench-"));
  readonly #shared = new Map<string, unknown>();

  constructor(options: BenchOptions) {
    this.options = options;
    process.on("exit", () => rmSync(this.#folder, { recursive: true, force: true, maxRetries: 3 }));
  }

  /** A full-scale count at this scale. */
  scaled(count: number): number {
    return Math.max(Math.round(count * this.options.scale), 1);
  }

  /** Makes a value the first time that its key is asked for. */
  shared<T>(key: string, create: () => T): T {
    if (!this.#shared.has(key)) {
      this.#shared.set(key, create());
    }
    return this.#shared.get(key) as T;
  }

  /**
   * livejoin with these settings, and then with each parallelism to try. With `--against`, the earlier one comes right
   * after each, with the same settings.
   */
  livejoins(...settings: string[]): Engine[] {
    const { against, parallelism = [] } = this.options;
    const variants = [settings, ...parallelism.map((count) => [...settings, "--parallelism", String(count)])];
    if (against === undefined) {
      return variants.map(livejoin);
    }

    const jobs = this.shared("earlier jobs", () => copyJobs(against, this.#folder));
    return variants.flatMap((variant) => [livejoin(variant), earlierLivejoin(against.commit, jobs, variant)]);
  }

  /** Flink with every combination of settings to try, or nothing without `--peer`. `fixed` is never varied. */
  peers(best: FlinkSetup, fixed: Partial<FlinkSetup> = {}): Engine[] {
    const { peer, peerState, peerParallelism, peerMiniBatch } = this.options;
    const engines = (peerState ?? [best.state]).flatMap((state) =>
      (peerParallelism ?? [best.parallelism]).flatMap((parallelism) =>
        (peerMiniBatch ?? [best.miniBatch]).map((miniBatch) =>
          flink({ ...best, state, parallelism, miniBatch, ...fixed }),
        ),
      ),
    );
    return peer ? engines : [];
  }

  workspace(): Workspace {
    return new Workspace(this.#folder);
  }

  /** The time that a workload means to keep the program running does not count toward its timeout. */
  start(command: Command, workspace: Workspace, plannedSeconds = 0): Program {
    return new Program(command, workspace, plannedSeconds + this.options.timeout);
  }

  /**
   * The contenders take turns, so that a drift in the machine's speed touches all alike. One that is given twice, or
   * that an earlier workload has measured, is not run again. Never rejects: a failure is an outcome.
   */
  async measure(contenders: readonly Contender[]): Promise<Outcome[]> {
    const trialOf = (contender: Contender): Trial =>
      this.shared(`${contender.label} on ${contender.input}`, (): Trial => ({ contender, samples: [] }));
    const trials = [...new Set(contenders.map(trialOf))];

    for (let round = 0; round < this.options.runs; round++) {
      for (const trial of trials.filter(
        ({ samples, error }) => samples.length === round && error === undefined,
      )) {
        await sample(trial);
      }
    }
    return trials.map(outcomeOf);
  }
}

/** One contender's runs so far. It makes no more after an error. */
interface Trial {
  readonly contender: Contender;
  readonly samples: Sample[];
  error?: Error;
}

async function sample(trial: Trial): Promise<void> {
  const { contender, samples } = trial;
  try {
    samples.push(await contender.run(samples.length));
  } catch (error) {
    trial.error = error as Error;
    console.error(`${contender.label}: ${trial.error.message}`);
  }
}

function outcomeOf({ contender: { run: _, ...names }, samples, error }: Trial): Outcome {
  if (error === undefined) {
    return { ...names, samples, figures: medians(samples) };
  }
  const failure = error.message.split("\n")[0];
  return { ...names, samples, failure, atLeast: error instanceof TimedOut ? error.cost : undefined };
}

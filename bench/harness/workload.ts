import type { Bench } from "./bench.ts";
import type { Role } from "./engine.ts";
import type { Figures, Sample } from "./figures.ts";

/** One thing to measure, and what it should come to. */
export interface Workload {
  readonly name: string;
  readonly title: string;
  /** Sets up what they need. A workload with targets gives livejoin first. */
  contenders(bench: Bench): Promise<Contender[]> | Contender[];
  readonly targets: readonly Target[];
}

/** One engine on one input. Workloads whose contenders are equal in both share the measurement. */
export interface Contender {
  readonly label: string;
  readonly role: Role;
  readonly input: string;
  /** Makes run number `run`, from 0. It throws if the result is wrong. */
  run(run: number): Promise<Sample>;
}

/** How a contender did. */
export interface Outcome extends Omit<Contender, "run"> {
  readonly samples: readonly Sample[];
  /** The samples' medians, if every run succeeded. */
  readonly figures?: Figures;
  readonly failure?: string;
  /** After a timeout, the cost until then. */
  readonly atLeast?: Figures;
}

export type Target = (outcomes: readonly Outcome[]) => Verdict;

/** Whether a target was met. It is open where the contender to compare with gave no figure. */
export interface Verdict {
  readonly target: string;
  readonly status: "met" | "missed" | "open";
  readonly value?: number;
  readonly unit: "×" | " MB";
  /** The other side did not finish, so the true value is greater. */
  readonly isLowerBound?: boolean;
}

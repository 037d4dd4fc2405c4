// Compares one of livejoin's figures with the same figure of another contender. Every figure that is compared is a
// cost, such as time or memory. There is no ratio if either side failed.

import type { Outcome } from "./contender.ts";
import type { Role } from "./engine.ts";
import type { Figures } from "./figures.ts";
import type { Comparison } from "./workload.ts";

/** Chooses the contenders to compare with, of which the best counts. `ours` is the workload's first. */
export type Rivals = (outcome: Outcome, ours: Outcome) => boolean;

/** The contenders that have that role. */
export function inRole(role: Role): Rivals {
  return (outcome) => outcome.role === role;
}

/** The earlier commit, with the same settings and input. */
export const EARLIER: Rivals = ({ role, label, input }, ours) =>
  role === "earlier livejoin" && label.replace(/ at \w+/, "") === ours.label && input === ours.input;

/** The same engine on the workload's other input. */
export const OTHER_INPUT: Rivals = ({ label, input }, ours) => label === ours.label && input !== ours.input;

/** Flink with checkpoints, and its state in RocksDB. */
export const FLINK_ON_ROCKSDB: Rivals = ({ role, label }) => role === "flink" && label.includes("rocksdb");

/** The cost of the best rival, as a multiple of livejoin's. Above 1, livejoin does better. */
export function advantageOver(isRival: Rivals, figure: keyof Figures, label: string): Comparison {
  return ([first, ...others]) => {
    const ours = first?.figures?.[figure];
    const rivals = others.filter((outcome) => isRival(outcome, first as Outcome));
    const finished = least(rivals.map(({ figures }) => figures?.[figure]));
    const theirs = finished ?? least(rivals.map(({ atLeast }) => atLeast?.[figure]));
    if (ours === undefined || theirs === undefined) {
      return undefined;
    }
    return { label, value: theirs / ours, isLowerBound: finished === undefined };
  };
}

/** livejoin's cost, as a multiple of that of the best rival that finished. Below 1, livejoin does better. */
export function costAgainst(isRival: Rivals, figure: keyof Figures, label: string): Comparison {
  return (outcomes) => {
    const advantage = advantageOver(isRival, figure, label)(outcomes);
    return advantage?.isLowerBound === false ? { ...advantage, value: 1 / advantage.value } : undefined;
  };
}

/** livejoin's throughput as a multiple of that of the fastest Flink with checkpoints. */
export const THROUGHPUT_AGAINST_FLINK: Comparison = advantageOver(
  inRole("flink"),
  "seconds",
  "livejoin's throughput / Flink's",
);

/** The comparisons with the commit that `--against` names. */
export const AGAINST_EARLIER = {
  throughput: advantageOver(EARLIER, "seconds", "livejoin's throughput / the earlier commit's"),
  time: costAgainst(EARLIER, "seconds", "livejoin's time / the earlier commit's"),
  cpu: costAgainst(EARLIER, "cpuSeconds", "livejoin's CPU time / the earlier commit's"),
  memory: costAgainst(EARLIER, "peakMegabytes", "livejoin's memory / the earlier commit's"),
  disk: costAgainst(EARLIER, "diskMegabytes", "livejoin's disk / the earlier commit's"),
  p99: costAgainst(EARLIER, "p99Ms", "livejoin's p99 / the earlier commit's"),
} as const;

function least(values: readonly (number | undefined)[]): number | undefined {
  return values.filter((value) => value !== undefined).toSorted((a, b) => a - b)[0];
}

// Every figure that a target names is a cost, so less is better. A target is missed if livejoin failed.

import type { Role } from "./engine.ts";
import type { Figures } from "./figures.ts";
import type { Outcome, Target, Verdict } from "./workload.ts";

/** The best contender with that role must cost at least `factor` times what livejoin does. */
export function beats(role: Role, figure: keyof Figures, factor: number, target: string): Target {
  return (outcomes) => {
    const ours = outcomes[0]?.figures?.[figure];
    const rivals = outcomes.filter((outcome) => outcome.role === role);
    const finished = least(rivals.map(({ figures }) => figures?.[figure]));
    const theirs = finished ?? least(rivals.map(({ atLeast }) => atLeast?.[figure]));
    if (ours === undefined || theirs === undefined) {
      return { target, unit: "×", status: ours === undefined ? "missed" : "open" };
    }

    const value = theirs / ours;
    const isLowerBound = finished === undefined;
    const status = value >= factor ? "met" : isLowerBound ? "open" : "missed";
    return { target, unit: "×", value, status, isLowerBound };
  };
}

/** Throughput must be `factor` times that of Flink with checkpoints. */
export function fasterThanFlink(factor: number): Target {
  return beats("flink", "seconds", factor, `${factor}× Flink's throughput`);
}

/** livejoin may cost at most `factor` times what the reference does. */
export function withinReference(figure: keyof Figures, factor: number, target: string): Target {
  return (outcomes) => {
    const ours = outcomes[0]?.figures?.[figure];
    const reference = outcomes.find(({ role }) => role === "reference")?.figures?.[figure];
    if (ours !== undefined && reference === undefined) {
      return { target, unit: "×", status: "open" };
    }
    return atMost(ours && reference && ours / reference, factor, target, "×");
  };
}

export function underOneGigabyte(outcomes: readonly Outcome[]): Verdict {
  return atMost(outcomes[0]?.figures?.peakMegabytes, 1024, "under 1 GB resident", " MB");
}

function atMost(value: number | undefined, limit: number, target: string, unit: Verdict["unit"]): Verdict {
  return { target, unit, value, status: value !== undefined && value <= limit ? "met" : "missed" };
}

function least(values: readonly (number | undefined)[]): number | undefined {
  return values.filter((value) => value !== undefined).toSorted((a, b) => a - b)[0];
}

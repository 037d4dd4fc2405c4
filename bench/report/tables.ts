import { markdownTable } from "markdown-table";
import type { Outcome } from "../harness/contender.ts";
import { type Figures, medians, rounded } from "../harness/figures.ts";
import { againstEarlier, againstFlink, type CostRatio, type Result } from "./report.ts";

const HEADINGS: Record<keyof Figures, string> = {
  rowsPerSecond: "rows/s",
  seconds: "wall s",
  startUpSeconds: "start-up s",
  cpuSeconds: "CPU s",
  peakMegabytes: "peak MB",
  diskMegabytes: "disk MB",
  p50Ms: "p50 ms",
  p99Ms: "p99 ms",
  idlePercent: "% of a core",
};

/** The figures that are compared with an earlier commit's. */
const COSTS: readonly (readonly [keyof Figures, heading: string])[] = [
  ["seconds", "time"],
  ["cpuSeconds", "CPU a row"],
  ["peakMegabytes", "memory"],
  ["diskMegabytes", "disk"],
  ["p99Ms", "p99"],
];

/** One workload's figures as Markdown, with a line for each contender. */
export function figuresTable(result: Result): string {
  const { title, outcomes, failure } = result;
  if (failure !== undefined) {
    return `### ${title}\n\nIt could not be set up: ${failure}`;
  }

  const names = (Object.keys(HEADINGS) as (keyof Figures)[]).filter((name) =>
    outcomes.some((outcome) => cell(outcome, name) !== ""),
  );
  const input = outcomes[0]?.input;
  const rows = outcomes.map((outcome) => [
    nameOf(outcome, result),
    ...names.map((name) => cell(outcome, name)),
    outcome.failure ?? (outcome.samples[0]?.digest === undefined ? "" : "right"),
  ]);
  const table = markdownTable([["", ...names.map((name) => HEADINGS[name]), "result"], ...rows], {
    align: ["", ...names.map(() => "r"), ""],
  });

  const ratio = againstFlink(result)?.ratio;
  const comparison = ratio === undefined ? "" : ` livejoin has ${rounded(ratio)}× Flink's throughput.`;
  return [
    `### ${title}`,
    `Input: ${input}.${comparison}`,
    table,
    ...tenthsTable(result),
    ...earlierTable(result),
  ].join("\n\n");
}

/** A contender's label, with its input if that is not the workload's first. */
function nameOf({ label, input }: Outcome, { outcomes }: Result): string {
  return input === outcomes[0]?.input ? label : `${label}, on ${input}`;
}

/** Latency and disk in each tenth of the run, or nothing if they were not measured. */
function tenthsTable({ outcomes }: Result): string[] {
  const rows = outcomes.flatMap(({ label, samples, figures }) => {
    const tenths = samples[0]?.tenths?.map((_, tenth) =>
      medians(samples.map((run) => run.tenths?.[tenth] ?? {})),
    );
    if (figures === undefined || tenths === undefined) {
      return [];
    }
    return (["p99Ms", "diskMegabytes"] as const).map((name) => [
      `${label}, ${HEADINGS[name]}`,
      ...tenths.map((tenth) => rounded(Number(tenth[name]))),
    ]);
  });

  const headings = rows[0]?.map((_, column) => (column === 0 ? "tenth of the run" : String(column)));
  return headings === undefined ? [] : [figuresUnder(headings, rows)];
}

/** The ratios to an earlier commit, or nothing without any. */
function earlierTable(result: Result): string[] {
  const pairs = againstEarlier(result);
  const costs = COSTS.filter(([figure]) => pairs.some(({ ratioOf }) => ratioOf(figure) !== undefined));
  const rows = pairs.map(({ earlier, ratioOf }) => [
    nameOf(earlier, result),
    ...costs.map(([figure]) => times(ratioOf(figure))),
  ]);

  const headings = ["today's cost against", ...costs.map(([, heading]) => heading)];
  return rows.length === 0 ? [] : [figuresUnder(headings, rows)];
}

function times(cost: CostRatio | undefined): string {
  if (cost === undefined) {
    return "";
  }
  const range = `${Math.min(...cost.rounds).toFixed(2)} to ${Math.max(...cost.rounds).toFixed(2)}`;
  return `${cost.ratio.toFixed(2)}×${cost.rounds.length > 1 ? ` (${range})` : ""}`;
}

/** A table whose first column names the row, and whose others hold figures. */
function figuresUnder(headings: string[], rows: string[][]): string {
  return markdownTable([headings, ...rows], {
    align: headings.map((_, column) => (column === 0 ? "" : "r")),
  });
}

/** The ratios of all workloads as one Markdown table, or nothing without any. */
export function ratiosTable(results: readonly Result[]): string[] {
  const rows = results.flatMap(({ title, ratios }) =>
    ratios.map(({ label, value, isLowerBound }) => [
      title,
      label,
      `${isLowerBound ? "≥ " : ""}${rounded(value)}×`,
    ]),
  );
  const headings = ["workload", "ratio", "measured"];
  return rows.length === 0 ? [] : [markdownTable([headings, ...rows], { align: ["", "", "r"] })];
}

function cell({ figures, atLeast }: Outcome, name: keyof Figures): string {
  const value = (figures ?? atLeast)?.[name];
  const isBound = figures === undefined && name !== "startUpSeconds";
  return value === undefined ? "" : `${isBound ? "≥ " : ""}${rounded(value)}`;
}

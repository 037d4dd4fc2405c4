import process from "node:process";
import { Argument, InvalidArgumentError, Option, program } from "commander";
import { Bench, type BenchOptions } from "./harness/bench.ts";
import type { Outcome } from "./harness/contender.ts";
import { buildDbsp } from "./harness/dbsp.ts";
import { checkOut } from "./harness/earlier.ts";
import { buildFlink, STATE_BACKENDS } from "./harness/flink.ts";
import type { Workload } from "./harness/workload.ts";
import { createReport, describeSetting, type Result } from "./report/report.ts";
import { figuresTable, ratiosTable } from "./report/tables.ts";
import { WORKLOADS } from "./workloads/all.ts";

type Flags = Omit<BenchOptions, "workloads" | "against"> & {
  readonly json?: string;
  readonly against?: string;
};

await program
  .name("bun run bench")
  .description("Measures livejoin on Linux, and checks every result. The status is 1 if a contender failed.")
  .addArgument(
    new Argument("[workloads...]", "what to measure, in order; all by default").choices([
      ...WORKLOADS.keys(),
    ]),
  )
  .option("--peer", "run Apache Flink too, which needs Java 17 and Maven", false)
  .option("--dbsp", "run Feldera's dbsp too on the live join, which needs Rust", false)
  .option("--against <commit>", "run an earlier livejoin too")
  .option("--parallelism <n...>", "run livejoin with these too, after its default", wholes(1))
  .option("--runs <n>", "runs of each contender, of which the median is shown", (text) => whole(text, 1), 3)
  .option("--scale <factor>", "multiply the size of every input", positive, 1)
  .option("--timeout <seconds>", "give up on a run that takes longer", positive, 1800)
  .option("--json <file>", "write the report there, after each workload")
  .addOption(
    new Option("--peer-state <backends...>", "try these in place of each workload's own").choices(
      STATE_BACKENDS,
    ),
  )
  .option("--peer-parallelism <n...>", "the same for Flink's parallelism", wholes(1))
  .option("--peer-mini-batch <rows...>", "the same for its mini-batches; 0 is none", wholes(0))
  .action(run)
  .parseAsync();

async function run(names: string[], { json, against: revision, ...flags }: Flags): Promise<never> {
  if (process.platform !== "linux") {
    program.error("The benchmark reads memory and CPU use from /proc, so it runs on Linux only.");
  }
  for (const signal of ["SIGINT", "SIGTERM"]) {
    process.on(signal, () => process.exit(1));
  }

  const workloads = [...new Set(names.length > 0 ? names : WORKLOADS.keys())];
  const against =
    revision === undefined
      ? undefined
      : await checkOut(revision).catch((error: Error) => program.error(`--against: ${error.message}`));
  const bench = new Bench({ ...flags, workloads, against });
  const report = await createReport(flags.runs, flags.scale, {
    ...(against && { "earlier livejoin": against.commit }),
    ...(flags.peer ? await buildFlink() : {}),
    ...(flags.dbsp ? await buildDbsp() : {}),
  });
  console.log(`${describeSetting(report)}\n`);

  for (const name of workloads) {
    const result = await measure(bench, WORKLOADS.get(name) as Workload);
    report.results.push(result);
    console.log(`${figuresTable(result)}\n`);
    if (json !== undefined) {
      await Bun.write(json, `${JSON.stringify(report, null, 2)}\n`);
    }
  }

  console.log(...ratiosTable(report.results));
  const all = report.results.flatMap((result) => [result, ...result.outcomes]);
  return process.exit(all.some(({ failure }) => failure !== undefined) ? 1 : 0);
}

async function measure(
  bench: Bench,
  { name, title, contenders, comparisons = [] }: Workload,
): Promise<Result> {
  let outcomes: Outcome[] = [];
  try {
    outcomes = await bench.measure(await contenders(bench));
    return { name, title, outcomes, ratios: comparisons.flatMap((compare) => compare(outcomes) ?? []) };
  } catch (error) {
    return { name, title, outcomes, ratios: [], failure: (error as Error).message };
  }
}

function positive(text: string): number {
  if (!(Number(text) > 0 && Number.isFinite(Number(text)))) {
    throw new InvalidArgumentError("Give a number above 0.");
  }
  return Number(text);
}

function whole(text: string, least: number): number {
  if (!/^\d+$/.test(text) || Number(text) < least) {
    throw new InvalidArgumentError(`Give a whole number of at least ${least}.`);
  }
  return Number(text);
}

function wholes(least: number): (text: string, earlier?: number[]) => number[] {
  return (text, earlier = []) => [...earlier, whole(text, least)];
}

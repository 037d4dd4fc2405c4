import { availableParallelism, cpus, release, totalmem, type } from "node:os";
import { $ } from "bun";
import { ensureInstalled } from "../../scripts/servers/install/ensure.ts";
import { POSTGRES } from "../../scripts/servers/install/software.ts";
import type { Outcome } from "../harness/contender.ts";
import type { Figures } from "../harness/figures.ts";
import type { Ratio } from "../harness/workload.ts";

/** What `--json` writes. */
export interface Report {
  readonly date: string;
  readonly hardware: {
    readonly cpu: string;
    readonly cores: number;
    readonly gigabytes: number;
    readonly system: string;
  };
  readonly versions: Readonly<Record<string, string>>;
  readonly runs: number;
  readonly scale: number;
  readonly results: Result[];
}

/** One workload's figures. */
export interface Result {
  readonly name: string;
  readonly title: string;
  readonly outcomes: readonly Outcome[];
  readonly ratios: readonly Ratio[];
  /** Why it could not be set up. */
  readonly failure?: string;
}

/** A report with no results yet. */
export async function createReport(
  runs: number,
  scale: number,
  peerVersions: Report["versions"],
): Promise<Report> {
  const { program, environment } = ensureInstalled(POSTGRES).command("postgres", []);
  const postgres = await $`${program} --version`.env({ ...environment }).text();
  const commit = await $`git describe --always --dirty`
    .cwd(import.meta.dir)
    .nothrow()
    .text();

  return {
    date: new Date().toISOString(),
    hardware: {
      cpu: cpus()[0]?.model ?? "unknown",
      cores: availableParallelism(),
      gigabytes: Math.round(totalmem() / 2 ** 30),
      system: `${type()} ${release().split("-")[0]}`,
    },
    versions: {
      livejoin: commit.trim() || "unknown",
      Bun: Bun.version,
      PostgreSQL: /\d[\d.]*/.exec(postgres)?.[0] ?? "unknown",
      ...peerVersions,
    },
    runs,
    scale,
    results: [],
  };
}

/** The hardware, versions and options, in one line. */
export function describeSetting({ hardware, versions, runs, scale }: Report): string {
  const software = Object.entries(versions).map(([name, version]) => `${name} ${version}`);
  return `${hardware.cores} cores (${hardware.cpu}), ${hardware.gigabytes} GB, ${hardware.system}; ${software.join(", ")}; --runs ${runs} --scale ${scale}`;
}

/** What livejoin costs as a multiple of what an earlier commit does, so less is better. */
export interface CostRatio {
  /** Of the two medians. */
  readonly ratio: number;
  /** Of the two runs in each round, which shows the noise. */
  readonly rounds: readonly number[];
}

/** An earlier commit's outcome, and the means to compare with it. */
export interface EarlierOutcome {
  readonly earlier: Outcome;
  /** Undefined for a figure that the workload does not measure. */
  ratioOf(figure: keyof Figures): CostRatio | undefined;
}

/** Each livejoin beside its earlier commit, if both gave the right result. They read the same rows. */
export function againstEarlier({ outcomes }: Result): EarlierOutcome[] {
  return outcomes.flatMap((ours, index) => {
    const earlier = outcomes[index + 1];
    if (earlier?.role !== "earlier livejoin" || ours.figures === undefined || earlier.figures === undefined) {
      return [];
    }

    const ratioOf = (figure: keyof Figures): CostRatio | undefined => {
      const ratio = Number(ours.figures?.[figure]) / Number(earlier.figures?.[figure]);
      const rounds = ours.samples.map(
        (sample, round) => Number(sample[figure]) / Number(earlier.samples[round]?.[figure]),
      );
      return Number.isFinite(ratio) ? { ratio, rounds } : undefined;
    };
    return [{ earlier, ratioOf }];
  });
}

/** How many times the throughput of the fastest Flink with checkpoints livejoin has. */
export function againstFlink({
  outcomes,
}: Result): { ours: number; theirs: number; ratio: number } | undefined {
  const timed = outcomes.filter(
    ({ figures }) => figures?.seconds !== undefined && figures.rowsPerSecond !== undefined,
  );
  const rates = (role: Outcome["role"]): number[] =>
    timed.filter((outcome) => outcome.role === role).map(({ figures }) => figures?.rowsPerSecond ?? 0);

  const [ours] = rates("livejoin");
  const theirs = Math.max(...rates("flink"));
  return ours !== undefined && theirs > 0 ? { ours, theirs, ratio: ours / theirs } : undefined;
}

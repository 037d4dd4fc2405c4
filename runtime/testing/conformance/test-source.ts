import type { RowChange } from "../../data/change.ts";
import type { FailurePoint } from "../../failures/failure-points.ts";
import type { JobFolder } from "./job-folder.ts";
import { type SourceTestOptions, sourceSettings } from "./options.ts";
import { type ConformanceReport, Trial } from "./trial.ts";
import { Verifier } from "./verifier.ts";
import type { ConformanceRow } from "./workload.ts";

const SNAPSHOT_POINTS: readonly FailurePoint[] = [
  "snapshot-begun",
  "snapshot-progress-committed",
  "snapshot-loaded",
  "snapshot-publishing",
];
const COMMIT_POINTS: readonly FailurePoint[] = [
  "epoch-staged",
  "before-commit",
  "after-commit",
  "after-acknowledge",
];

/** How many rows there are before the job's first start. A finite source never gets more. */
const FIRST_ROWS = { endless: 1000, finite: 15_000 };
const ROWS_PER_FIRST_TRANSACTION = 250;
/** A job's first commit may have no rows. */
const EARLY_COMMIT = 3;

/**
 * Runs a source in real jobs, kills, restarts and fences them, and compares every epoch of their output with a model.
 * It rejects with an error that says what broke and gives the seed. The source must be empty at first.
 *
 * @example
 * await testSource({
 *   connector: new URL("./make-source.ts", import.meta.url),
 *   kind: "stream",
 *   delivery: "exactly-once",
 *   write: (changes) => queue.send(changes.map(({ after }) => after)),
 * });
 */
export async function testSource(options: SourceTestOptions): Promise<ConformanceReport> {
  const trial: Trial = new Trial(sourceSettings(options), {
    write: (changes) => options.write(changes),
    observe: () => readEpochs(),
  });
  const readEpochs = epochReader(trial.folder, trial.verifier);
  const { kind, finite, fenced } = trial.settings;

  return await trial.run(async () => {
    while (trial.workload.lastSeq < FIRST_ROWS[finite ? "finite" : "endless"]) {
      await trial.write(ROWS_PER_FIRST_TRANSACTION);
    }

    // Not every source reaches each of these. One that does not dies at its first row, and leaves the rest to be tried.
    for (const point of kind === "table" ? SNAPSHOT_POINTS : (["snapshot-publishing"] as const)) {
      await trial.crashAt(point, 1, { diesAtFirstRow: true });
    }
    if (finite) {
      // The source may end before the random kills come, so one crash is sure to be inside its input.
      await trial.crashAt("after-commit", EARLY_COMMIT);
    }
    await trial.crashRepeatedly(COMMIT_POINTS);

    await (fenced ? runStaleCopies(trial) : trial.catchUpAndStop(await trial.start()));
  });
}

/** Makes a function that reads the epochs that a source's job has recorded, and shows the verifier the output after each. */
function epochReader(folder: JobFolder, verifier: Verifier): () => void {
  let changes: RowChange<ConformanceRow>[] = [];
  let last = 0;

  return () => {
    for (const epoch of folder.numbersAfter(last)) {
      changes = changes.concat(folder.get<RowChange<ConformanceRow>[]>(epoch) ?? []);
      last = epoch;
      verifier.observe(changes);
    }
  };
}

/**
 * Runs copies of the job from an old state folder. The first runs beside its successor, and must take no rows from
 * it. The second runs alone, after the successor has acknowledged rows that the copy lacks. It may be refused, but
 * it must not skip them in silence.
 */
async function runStaleCopies(trial: Trial): Promise<void> {
  const [beside, alone] = [trial.copyFolder(), trial.copyFolder()];
  const successor = await trial.start();
  await trial.keepWriting();

  trial.note("started a copy from an old state folder beside its successor");
  const rival = trial.launch({}, beside);
  await trial.poll(() => rival.hasExited, { writes: true, timeoutMs: trial.graceMs });
  await rival.kill();
  // A source may stop both copies, since it cannot tell which is the stale one.
  await trial.catchUpAndStop(successor.hasExited ? await trial.start() : successor);

  trial.note("started a copy from an old state folder alone");
  const verifier = new Verifier(trial.workload, trial.settings);
  const readEpochs = epochReader(alone, verifier);
  const restored = trial.launch({}, alone);
  const isOver = (): boolean => {
    const { hasExited } = restored;
    readEpochs();
    return hasExited || verifier.difference() === undefined;
  };
  await trial.poll(isOver);

  const difference = verifier.difference();
  if (difference !== undefined && (restored.status ?? 0) === 0) {
    throw new Error(`A copy from an old state folder was not refused, and in its output ${difference}.`);
  }
}

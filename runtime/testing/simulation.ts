import { EpochCommitter } from "../coordinator/epoch-committer.ts";
import { WatermarkAlignment } from "../coordinator/watermark-alignment.ts";
import type { Emit, RowChange } from "../data/change.ts";
import { ALL_GROUPS } from "../data/key.ts";
import type { Barrier } from "../exchange/barrier.ts";
import { Network } from "../exchange/network.ts";
import { Topology } from "../exchange/topology.ts";
import type { SinkNode, SourceNode } from "../plan/node.ts";
import type { Plan, PlannedSource } from "../plan/plan.ts";
import type { TypedPlan } from "../plan/typed-plan.ts";
import type { Manifest } from "../state/commit/manifest.ts";
import { recover } from "../state/commit/recovery.ts";
import type { SqliteCommitLog } from "../state/commit/sqlite-commit-log.ts";
import { budgetOf } from "../state/files/budget.ts";
import type { Disk } from "../state/files/disk.ts";
import { Storage } from "../state/files/storage.ts";
import { type ConsumerTask, startOperator } from "../tasks/consumer-task.ts";
import { idSequence, type Rejected, type TaskEnvironment, type TaskReport } from "../tasks/environment.ts";
import { outputOf } from "../tasks/epoch-output.ts";
import { COMMIT_RECORD, type CommitRecord, NO_COMMIT } from "../tasks/records.ts";
import { startSink } from "../tasks/sink-task.ts";
import { Task } from "../tasks/task.ts";
import { Wiring } from "../tasks/wiring.ts";

/** The state files are in memory already, so a large cache would only hold them twice. */
const BUDGET_BYTES = 32 * 1024 * 1024;

/** What a simulation works with. */
export interface SimulationOptions {
  readonly plan: Plan;
  readonly typed: TypedPlan;
  readonly parallelism: number;
  readonly log: SqliteCommitLog;
  /** The disk that `log` was opened with. */
  readonly disk: Disk;
  /** The processing time at which the simulation starts. */
  readonly time: number;
  /** Whether the next task skips its turn, which imitates threads that run at different speeds. */
  stalls(): boolean;
  onRejected(rejected: readonly Rejected[]): void;
  onOutput(sink: SinkNode, changes: readonly RowChange[]): void;
}

/**
 * Runs a plan in the calling thread, for unit tests. The tasks, channels, state and commits are the real
 * ones. Only the sources, the sinks, the clock and the threads are the test's.
 */
export class Simulation {
  readonly #options: SimulationOptions;
  readonly #manifest: Manifest;
  readonly #committer: EpochCommitter;
  readonly #alignment: WatermarkAlignment;
  readonly #sources = new Map<PlannedSource, { readonly task: Task; readonly wiring: Wiring }>();
  readonly #tasks: ConsumerTask[] = [];
  #reports: readonly TaskReport[] = [];

  constructor(options: SimulationOptions) {
    const { plan, log, disk } = options;
    const topology = new Topology(plan, options.parallelism);
    const commit = log.reader.record<CommitRecord>(COMMIT_RECORD) ?? NO_COMMIT;
    const append = (rejected: readonly Rejected[]): number => {
      options.onRejected(rejected);
      return 0;
    };

    this.#options = options;
    this.#manifest = recover(log, disk, commit.barrier.epoch);
    this.#committer = new EpochCommitter(
      { log, manifest: this.#manifest },
      append,
      topology.taskCount,
      commit,
    );
    this.#alignment = new WatermarkAlignment(plan, commit.barrier);

    const budget = budgetOf(BUDGET_BYTES, topology.threads.length);
    const networks: Network[] = topology.threads.map(
      (_, thread) => new Network(thread, (to, message) => networks[to]?.deliver(message)),
    );
    for (const [thread, network] of networks.entries()) {
      this.#startThread({
        topology,
        typed: options.typed,
        thread,
        network,
        reader: log.reader,
        storage: new Storage(disk, budget, thread),
        committed: commit.barrier,
        bytesAheadOfSink: 0,
        nextId: idSequence(commit.nextId, thread, topology),
        contribute: (contribution) => {
          this.#reports = this.#committer.take(contribution) ?? this.#reports;
        },
      });
    }
  }

  /** The barrier of the last commit. */
  get committed(): Barrier {
    return this.#committer.record.barrier;
  }

  /** The number of entries in the operators' state at the last commit. */
  get stateSize(): number {
    const { plan } = this.#options;
    const operators = plan.operators.map((node) => plan.nameOf(node));
    return this.#reports.reduce(
      (sum, { task, stateSize }) => sum + (operators.includes(task) ? stateSize : 0),
      0,
    );
  }

  emitterOf(node: SourceNode): Emit {
    return this.#sources.get(this.#options.plan.sourceOf(node))?.wiring.emitterOf(node) as Emit;
  }

  /** Closes, commits and delivers an epoch. `watermarkOf` gives each source's watermark. */
  commit(time: number, watermarkOf: (source: PlannedSource) => number): void {
    const { epoch, phase, watermarks } = this.committed;
    const idle = this.#alignment.idle(time, () => this.#options.time);
    const barrier: Barrier = {
      epoch: epoch + 1,
      phase: phase === "loading" ? "first" : "live",
      time,
      watermarks,
      idle,
    };

    for (const [source, { task }] of this.#sources) {
      task.clock(task.name)(watermarkOf(source));
      task.finishEpoch(barrier, {});
    }
    while (this.committed.epoch === epoch) {
      this.#takeTurns();
    }

    this.#alignment.update(this.committed, this.#reports, time);
    this.#deliver(barrier.epoch);
  }

  #takeTurns(): void {
    if (!this.#tasks.map((task) => this.#options.stalls() || task.step()).includes(true)) {
      throw new Error("The job's tasks wait for each other.");
    }
  }

  #deliver(epoch: number): void {
    const { plan, log, onOutput } = this.#options;
    for (const sink of plan.sinks.flat()) {
      for (const changes of outputOf(log.reader, plan.nameOf(sink), { epoch, token: "" }).batches()) {
        onOutput(sink, changes);
      }
      this.#manifest.trimOutbox(plan.nameOf(sink), epoch);
    }
  }

  #startThread(environment: TaskEnvironment): void {
    const { plan, threads } = environment.topology;
    const { role, index = 0 } = threads[environment.thread] ?? {};

    if (role === "partition") {
      this.#tasks.push(...plan.operators.map((node) => startOperator(environment, node, index)));
    } else if (role === "sink") {
      const nodes = plan.sinkThreads[index] ?? [];
      this.#tasks.push(
        ...nodes.map((node) => startSink(environment, node, node.definition.key, () => undefined)),
      );
    } else {
      const source = plan.sources[index] as PlannedSource;
      const task = new Task(environment, source.name, ALL_GROUPS);
      const wiring = new Wiring(task, source);

      // Connect every output now, because a channel must carry barriers even if no row is ever sent on it.
      source.nodes.forEach((node) => void wiring.emitterOf(node));
      this.#sources.set(source, { task, wiring });
    }
  }
}

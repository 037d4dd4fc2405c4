import { once } from "node:events";
import process from "node:process";
import { describeJob, givenOrEnvironment, importJob } from "../api/define.ts";
import { shareTurn } from "../data/large.ts";
import { type ChannelMessage, isBatch, Network } from "../exchange/network.ts";
import { inNextTurn } from "../exchange/next-turn.ts";
import { Topology } from "../exchange/topology.ts";
import { JobError, toFailure } from "../failures/errors.ts";
import { Plan } from "../plan/plan.ts";
import type { TypedPlan } from "../plan/typed-plan.ts";
import { CommitReader } from "../state/commit/commit-reader.ts";
import { SqliteDatabase } from "../state/commit/database.ts";
import { FolderDisk } from "../state/files/folder-disk.ts";
import { Storage } from "../state/files/storage.ts";
import { databasePath, filesPath } from "../state/paths.ts";
import type { ConsumerTask } from "./consumer-task.ts";
import { bytesOf, idSequence, type TaskEnvironment } from "./environment.ts";
import { METRICS_INTERVAL_MS, metricsOf, type ThreadMetrics } from "./metrics.ts";
import type { Commands, CoordinatorMessage, ThreadMessage, ThreadSetup } from "./protocol.ts";
import { StagingLimit } from "./staging-limit.ts";

/** The longest that a thread works before it looks at its messages. */
export const TIME_SLICE_MS = 4;
/**
 * The bytes that may be in flight to a sink. It is about one epoch, so that partitions can start the next meanwhile.
 */
const BYTES_AHEAD_OF_SINK = 6 * 1024 * 1024;

/**
 * What every worker thread has: the plan, a reader of the committed state, its storage, and its ports to other threads.
 */
export class Thread {
  readonly setup: ThreadSetup;
  readonly topology: Topology;
  /** Its number among the threads of its role. */
  readonly index: number;
  readonly reader: CommitReader;
  readonly #database: SqliteDatabase;
  readonly #disk: FolderDisk;
  readonly #storage: Storage;
  readonly #network: Network;
  readonly #aborter = new AbortController();
  readonly #answers = new EventTarget();
  #confirmations = 0;

  constructor(setup: ThreadSetup, plan: Plan) {
    this.setup = setup;
    this.topology = new Topology(plan, setup.parallelism);
    this.index = this.topology.threads[setup.thread]?.index ?? 0;
    this.#database = new SqliteDatabase(databasePath(setup.statePath), { readOnly: true });
    this.#disk = new FolderDisk(filesPath(setup.statePath));
    this.reader = new CommitReader(this.#database, this.#disk);
    this.#storage = new Storage(this.#disk, setup.budget, setup.thread, {
      shipsFiles: setup.clustered === true,
    });
    this.#network = new Network(setup.thread, (to, message) => {
      setup.ports
        .get(to)
        ?.postMessage(message, isBatch(message.payload) ? [message.payload.bytes.buffer] : []);
    });
  }

  /** Aborts when the thread is told to stop, or fails. */
  get signal(): AbortSignal {
    return this.#aborter.signal;
  }

  environmentFor(typed: TypedPlan): TaskEnvironment {
    const { thread, commit, staging } = this.setup;
    const limit = new StagingLimit(staging);
    shareTurn(limit.turn);

    return {
      topology: this.topology,
      typed,
      thread,
      network: this.#network,
      reader: this.reader,
      storage: this.#storage,
      committed: commit.barrier,
      bytesAheadOfSink: BYTES_AHEAD_OF_SINK,
      nextId: idSequence(commit.nextId, thread, this.topology),
      onConverted: (bytes) => notify({ type: "converted", bytes }),
      contribute(contribution): void {
        const bytes = bytesOf(contribution);
        limit.reserve(bytes?.length ?? 0);
        postMessage(contribution satisfies ThreadMessage, bytes === undefined ? [] : [bytes.buffer]);
      },
    };
  }

  /** Begins to take messages, which have waited in their ports until the tasks were there to receive them. */
  listen(onMessage: () => void): void {
    for (const port of this.setup.ports.values()) {
      port.onmessage = ({ data }): void => {
        this.#network.deliver(data as ChannelMessage);
        onMessage();
      };
    }
  }

  /** Runs tasks in turn whenever one of them can work. */
  schedule(tasks: readonly ConsumerTask[]): void {
    const resume = inNextTurn(() => {
      const deadline = performance.now() + TIME_SLICE_MS;
      try {
        while (!this.signal.aborted && tasks.filter((task) => task.step()).length > 0) {
          if (performance.now() > deadline) {
            resume();
            return;
          }
        }
      } catch (error) {
        this.fail(error);
      }
    });
    this.listen(resume);
    this.report(() => ({ tasks: tasks.map(({ task }) => metricsOf(task)) }));
  }

  /** Sends the coordinator what `read` gives: now, at intervals, and when the thread stops. */
  report(read: () => ThreadMetrics): void {
    const send = (): void => {
      try {
        // An idle thread must still give back memory that other threads need.
        this.#storage.cache.review();
        notify({
          type: "metrics",
          thread: this.setup.thread,
          metrics: read(),
        });
      } catch (error) {
        this.fail(error);
      }
    };

    const timer = setInterval(send, METRICS_INTERVAL_MS);
    this.signal.addEventListener("abort", () => {
      clearInterval(timer);
      send();
    });
    send();
  }

  /**
   * In a cluster, asks the leader whether this thread's work is still assigned to it. Gives true once that is
   * confirmed for the time of the call, or false if the thread stops first.
   */
  async confirm(): Promise<boolean> {
    if (this.setup.clustered && !this.signal.aborted) {
      const id = this.#confirmations++;
      const answer = once(this.#answers, String(id), { signal: this.signal });
      notify({ type: "confirm", id });
      await answer.catch(() => undefined);
    }
    return !this.signal.aborted;
  }

  readonly confirmed = (id: number): void => void this.#answers.dispatchEvent(new Event(String(id)));

  readonly log = (message: string): void => notify({ type: "log", level: "log", message });

  readonly warn = (message: string): void => notify({ type: "log", level: "warn", message });

  readonly fail = (error: unknown): void => {
    if (!this.signal.aborted) {
      this.#aborter.abort();
      notify({ type: "failed", failure: toFailure(error) });
    }
  };

  /** Aborts, waits for `closing`, and lets go of the state and the ports. */
  async stop(closing?: Promise<unknown>): Promise<void> {
    this.#aborter.abort();
    // The files are closed first, because a thread that is terminated while it waits would leave them open.
    this.#disk[Symbol.dispose]();
    await closing;
    this.#database.close();
    for (const port of this.setup.ports.values()) {
      port.close();
    }
  }
}

/** Sends a message to the coordinator. */
export function notify(message: ThreadMessage): void {
  postMessage(message);
}

/** Makes this worker carry out the coordinator's commands. `create` gives the commands of its role. */
export function serve(create: (thread: Thread) => Partial<Commands>): void {
  let commands: Promise<Partial<Commands>> | undefined;

  async function setUp(setup: ThreadSetup): Promise<Partial<Commands>> {
    const { outputs } = describeJob((await importJob(setup.url)).build, givenOrEnvironment(setup.params));
    const plan = new Plan(outputs, { sinkNumbers: setup.sinkNumbers });
    if (plan.outline !== setup.outline) {
      const advice =
        "It must give the same plan every time. If the job's files were edited, start a new process.";
      throw new JobError("settings", `The job's function gave another plan in a second thread. ${advice}`);
    }
    const thread = new Thread(setup, plan);
    return { confirmed: thread.confirmed, ...create(thread) };
  }

  async function handle(message: CoordinatorMessage): Promise<void> {
    if ("setup" in message) {
      commands = setUp(message.setup);
      await commands;
      return;
    }

    const value = await (await commands)?.[message.command]?.(message.argument as never);
    if (message.reply) {
      notify({ type: "reply", command: message.command, value });
    }
  }

  process.on("exit", () => notify({ type: "exited" }));
  addEventListener("message", (event) => {
    handle((event as MessageEvent).data as CoordinatorMessage).catch((error: unknown) => {
      notify({ type: "failed", failure: toFailure(error) });
    });
  });
}

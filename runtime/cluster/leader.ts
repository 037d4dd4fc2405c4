import { setTimeout as sleep } from "node:timers/promises";
import type { Deployment } from "../coordinator/deployment.ts";
import { runWithRestarts } from "../coordinator/restarts.ts";
import type { MemberContext } from "./context.ts";
import { KafkaState } from "./kafka-state.ts";
import type { LeaderMessage, MemberMessage } from "./messages.ts";
import { RemoteThreads } from "./remote-threads.ts";
import { unitOf, unitsOf } from "./units.ts";

const DISCOVERY_INTERVAL_MS = 100;
const STATUS_INTERVAL_MS = 1000;

/**
 * The role of the process that is assigned the coordinator's unit, for one generation. It finds the other processes,
 * and then runs the same coordinator as on one machine, over state in Kafka and threads in those processes.
 */
export class Leader implements Deployment {
  readonly #context: MemberContext;
  /** By unit, the address of its process, for those that have registered. */
  readonly #owners = new Map<number, number>();
  /** Aborted to bring the coordinator to an orderly stop. */
  readonly #interrupter = new AbortController();
  #state: KafkaState | undefined;
  #threads: RemoteThreads | undefined;
  #abandoned = false;

  constructor(context: MemberContext) {
    this.#context = context;
  }

  /** Resolves when the job has ended, or has stopped so that a process can leave, and all processes have been told. */
  async run(): Promise<void> {
    const { monitor } = this.#context;
    const { signal } = this.#interrupter;
    const sendStatus = (): void => this.#broadcast({ type: "status", status: monitor.status() });
    const timer = setInterval(sendStatus, STATUS_INTERVAL_MS);

    try {
      await this.#discoverMembers();
      await runWithRestarts({ ...this.#context, signal }, this);
      await this.#state?.durable;
      this.#broadcast({ type: "over", ended: !signal.aborted });
    } finally {
      clearInterval(timer);
      // Records the last deliveries. The write fails if a new coordinator has fenced this one already.
      if (this.#abandoned) {
        this.#state?.log.sync();
      }
      await this.#state?.[Symbol.asyncDispose]();
    }
  }

  handle(message: LeaderMessage, from: number): void {
    if (message.type === "register") {
      for (const unit of message.units) {
        this.#owners.set(unit, from);
      }
    } else if (message.type === "leaving") {
      this.#interrupter.abort();
    } else if (message.attempt === this.#threads?.attempt) {
      this.#threads.handle(message, from);
    }
  }

  /** Makes `run` end at once, because the generation is over. The caller ignores the error that it rejects with. */
  abandon(): void {
    this.#abandoned = true;
    this.#threads?.abandon();
    this.#interrupter.abort();
  }

  async recover(): Promise<KafkaState> {
    const { clients, cache, fail } = this.#context;
    const onCommitted = (epoch: number): void => this.#threads?.committed(epoch);

    this.#state ??= await KafkaState.open({ clients, path: cache.path, onCommitted, fail });
    await this.#state.recover(this.#context.settings);
    return this.#state;
  }

  readonly spawn: Deployment["spawn"] = (
    topology,
    { url, params, statePath, staging, budget, ...setup },
    onNotice,
  ) => {
    this.#threads = new RemoteThreads({
      context: this.#context,
      topology,
      state: this.#state as KafkaState,
      layout: topology.threads.map((_, thread) => this.#owners.get(unitOf(thread)) as number),
      // All processes use the same `owner`, so that a sink that has moved ends its old connection to the target instead
      // of waiting for that to close.
      setup: { ...setup, owner: setup.job.stateId, clustered: true },
      onNotice,
    });
    return this.#threads.handles;
  };

  /**
   * Asks each unit's process to register, and repeats that, since a message is lost if its process is not listening
   * yet. It needs no timeout: the consumer group expels a process that is dead, which ends the generation.
   */
  async #discoverMembers(): Promise<void> {
    const { topology, transport } = this.#context;
    const absent = (): number[] => unitsOf(topology).filter((unit) => !this.#owners.has(unit));

    while (absent().length > 0 && !this.#interrupter.signal.aborted) {
      for (const unit of absent()) {
        transport.send(unit, { type: "discover" });
      }
      await sleep(DISCOVERY_INTERVAL_MS);
    }
  }

  #broadcast(message: MemberMessage): void {
    for (const address of this.#abandoned ? [] : new Set(this.#owners.values())) {
      this.#context.transport.send(address, message);
    }
  }
}

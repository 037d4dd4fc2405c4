import { Alarm } from "../coordinator/alarm.ts";
import { SHRINK_DELAY_MS } from "../coordinator/coordinator.ts";
import { connectThreads, startWorker, type ThreadHandle } from "../coordinator/threads.ts";
import { encode } from "../data/codec.ts";
import type { ChannelMessage } from "../exchange/network.ts";
import type { ThreadRole } from "../exchange/topology.ts";
import { JobError } from "../failures/errors.ts";
import { withoutPasswords } from "../failures/redaction.ts";
import { budgetOf } from "../state/files/budget.ts";
import { bytesOf, type Contribution } from "../tasks/environment.ts";
import type { ThreadMessage } from "../tasks/protocol.ts";
import { StagingLimit } from "../tasks/staging-limit.ts";
import { storeBlob } from "./blobs.ts";
import type { MemberContext } from "./context.ts";
import type { AttemptMessage, DeployMessage } from "./messages.ts";
import { COORDINATOR_UNIT, threadsAmong, unitOf } from "./units.ts";

/**
 * The worker threads that this process runs in one attempt. They are the same as on one machine, and do not know that
 * the coordinator and some of their peers are elsewhere. This class relays their messages through Kafka, and writes the
 * blobs that they stage to the state topic and to the local cache.
 */
export class LocalThreads {
  readonly attempt: string;
  readonly #context: MemberContext;
  readonly #threads = new Map<number, ThreadHandle>();
  /** The ports that stand in for remote threads, under the key `remote thread>local thread`. */
  readonly #proxyPorts = new Map<string, MessagePort>();
  readonly #staging = new StagingLimit();
  readonly #stopper = new AbortController();
  readonly #shrinkAlarm = new Alarm(() => this.#enqueue(() => this.#shrink()));
  /** The queue of messages for the threads, which wait here while the cache is being restored. */
  #inbound: Promise<void>;
  /**
   * The queue of messages for the coordinator. Each waits until the blobs before it are in Kafka, so that no commit
   * names a blob that is not stored.
   */
  #outbound = Promise.resolve();
  #stopping: Promise<void> | undefined;
  #blobCount = 0;

  /** Starts the threads once those of the `earlier` attempt have stopped, since both use the same cache. */
  constructor(context: MemberContext, deploy: DeployMessage, earlier: LocalThreads | undefined) {
    this.attempt = deploy.attempt;
    this.#context = context;
    this.#inbound = earlier?.stop() ?? Promise.resolve();
    this.#enqueue(() => this.#spawn(deploy));
  }

  handle(message: AttemptMessage): void {
    if (message.type === "cancel") {
      const report = { type: "cancelled", attempt: this.attempt } as const;
      void this.stop().then(() => this.#context.transport.send(COORDINATOR_UNIT, report));
    } else {
      this.#enqueue(() => this.#execute(message));
    }
  }

  /** Resolves when the threads have ended, and all that they staged is in Kafka or never will be. */
  stop(): Promise<void> {
    this.#stopping ??= this.#stopAll();
    return this.#stopping;
  }

  async #stopAll(): Promise<void> {
    this.#stopper.abort();
    this.#shrinkAlarm.clear();
    this.#staging.lift();
    await Promise.all([this.#inbound, ...this.#threads.values().map((thread) => thread.stop())]);
    for (const port of this.#proxyPorts.values()) {
      port.close();
    }
    await this.#outbound.catch(() => undefined);
  }

  #enqueue(action: () => Promise<void> | void): void {
    const { signal } = this.#stopper;
    this.#inbound = this.#inbound.then(() => (signal.aborted ? undefined : action())).catch(this.#fail);
  }

  readonly #fail = (error: unknown): void => {
    if (!this.#stopper.signal.aborted) {
      this.#stopper.abort();
      this.#context.fail(error);
    }
  };

  #spawn({ setup, layout }: DeployMessage): void {
    const { job, settings, topology, cache, generation } = this.#context;
    const local = {
      url: job.url,
      params: { ...settings.params, ...job.params },
      statePath: cache.path,
      staging: this.#staging.memory,
      budget: budgetOf(settings.memory, topology.threads.length),
    };

    const own = threadsAmong(generation.units);
    const links = topology.links().filter((link) => link.some((thread) => own.includes(thread)));
    for (const [thread, ports] of connectThreads(topology, links).entries()) {
      if (!own.includes(thread)) {
        this.#proxy(thread, ports, layout[thread] as number);
        continue;
      }

      const onMessage = (notice: ThreadMessage): void => {
        try {
          this.#handleThreadMessage(thread, notice);
        } catch (error) {
          this.#fail(error);
        }
      };
      const { role } = topology.threads[thread] as ThreadRole;
      this.#threads.set(thread, startWorker(role, { ...setup, ...local, thread, ports }, onMessage));
    }
  }

  /** Stands in for a thread of the process at `address`: what local threads send to its ports is forwarded there. */
  #proxy(thread: number, ports: ReadonlyMap<number, MessagePort>, address: number): void {
    for (const [peer, port] of ports) {
      this.#proxyPorts.set(`${thread}>${peer}`, port);
      port.onmessage = ({ data }): void => {
        const message = { attempt: this.attempt, from: peer, to: thread, payload: data as ChannelMessage };
        this.#context.transport.send(address, { type: "channel", ...message });
      };
    }
  }

  #execute(message: Exclude<AttemptMessage, { type: "cancel" }>): Promise<void> | void {
    const { cache, clients, generation } = this.#context;
    switch (message.type) {
      case "restore":
        return cache.restore(clients, message.manifest, generation.units, this.#stopper.signal);
      case "committed":
        this.#shrinkLater();
        return cache.manifest.commit(message.epoch);
      case "channel":
        return this.#proxyPorts.get(`${message.from}>${message.to}`)?.postMessage(message.payload);
      case "command":
        return this.#threads.get(message.thread)?.send(message.call);
    }
  }

  #shrinkLater(): void {
    this.#shrinkAlarm.setBy(Date.now() + SHRINK_DELAY_MS);
  }

  #shrink(): void {
    if (this.#context.cache.shrink()) {
      this.#shrinkLater();
    }
  }

  #handleThreadMessage(thread: number, notice: ThreadMessage): void {
    const { cache, generation } = this.#context;

    if (this.#stopper.signal.aborted && notice.type !== "metrics") {
      return;
    }
    if (notice.type === "failed" && notice.failure.kind !== "transient") {
      // This process exits, since the cause may be local to its machine. If it is not, each process that takes over the
      // work fails in the same way.
      throw new JobError(notice.failure.kind, notice.failure.message);
    }
    if (notice.type === "confirm") {
      void generation
        .confirm()
        .then((holds) => holds && this.#threads.get(thread)?.tell("confirmed", notice.id));
      return;
    }

    if (notice.type === "delivered") {
      cache.manifest.trimOutbox(notice.sink, notice.delivery.epoch);
      this.#shrinkLater();
    }
    const isBlob = notice.type === "staged" || notice.type === "rejected";
    this.#report(thread, isBlob ? this.#store(thread, notice) : redacted(notice));
  }

  /**
   * Stores a blob, and gives the contribution with the blob's location in place of its bytes. The bytes count against
   * the staging limit until Kafka has them, which slows a thread down to Kafka's pace.
   */
  async #store(thread: number, contribution: Contribution): Promise<Contribution> {
    const { cache, clients } = this.#context;
    const size = bytesOf(contribution)?.length ?? 0;

    try {
      if (contribution.type !== "staged") {
        await clients.writer.idle();
        return contribution;
      }

      const { epoch, staged } = contribution;
      // A piece is in the cache already, in the file that the thread wrote it to.
      if (staged.type !== "piece") {
        cache.manifest.stage(epoch, staged);
      }
      if (!("bytes" in staged)) {
        return contribution;
      }
      const id = `${this.attempt}/${thread}/${this.#blobCount++}`;
      const location = await storeBlob(clients, unitOf(thread), id, staged.bytes);
      return { ...contribution, staged: { ...staged, bytes: encode(location) } };
    } finally {
      this.#staging.release(size);
    }
  }

  /** Sends a thread's message to the coordinator, after all earlier ones. Once one has failed, no more are sent. */
  #report(thread: number, coming: ThreadMessage | Promise<ThreadMessage>): void {
    const { attempt } = this;
    this.#outbound = Promise.all([coming, this.#outbound]).then(([notice]) =>
      this.#context.transport.send(COORDINATOR_UNIT, { type: "notice", attempt, thread, notice }),
    );
    this.#outbound.catch(this.#fail);
  }
}

/** Masks passwords before a message is written to a topic. The coordinator's own masking would come too late. */
function redacted(notice: ThreadMessage): ThreadMessage {
  if (notice.type === "failed") {
    return { ...notice, failure: { ...notice.failure, message: withoutPasswords(notice.failure.message) } };
  }
  return "message" in notice ? { ...notice, message: withoutPasswords(notice.message) } : notice;
}

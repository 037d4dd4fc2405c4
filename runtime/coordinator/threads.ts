import { inNextTurn } from "../exchange/next-turn.ts";
import type { ThreadRole, Topology } from "../exchange/topology.ts";
import { JobError } from "../failures/errors.ts";
import type { Commands, CoordinatorMessage, ThreadMessage, ThreadSetup } from "../tasks/protocol.ts";

/** How long a thread may take to close its connections before it is terminated. */
const STOP_TIMEOUT_MS = 3000;

type Argument<Command extends keyof Commands> = Parameters<Commands[Command]>[0];
type Reply<Command extends keyof Commands> = Promise<Awaited<ReturnType<Commands[Command]>>>;

/** A command on its way to a thread. */
export type ThreadCommand = Exclude<CoordinatorMessage, { setup: unknown }>;

/** A thread as the coordinator sees it, on whichever machine it runs. */
export class ThreadHandle {
  readonly role: ThreadRole["role"];
  readonly send: (message: ThreadCommand) => void;
  /** Resolves once the thread has ended. */
  readonly stop: () => Promise<void>;
  readonly #replies = new Map<keyof Commands, (value: never) => void>();

  constructor(role: ThreadRole["role"], send: (message: ThreadCommand) => void, stop: () => Promise<void>) {
    this.role = role;
    this.stop = stop;
    this.send = send;
  }

  tell<Command extends keyof Commands>(command: Command, argument: Argument<Command>): void {
    this.send({ command, argument, reply: false });
  }

  /** Sends a command and gives the reply. It never settles if the thread fails, which is reported as a notice. */
  ask<Command extends keyof Commands>(command: Command, argument: Argument<Command>): Reply<Command> {
    return new Promise((resolve) => {
      this.#replies.set(command, resolve);
      this.send({ command, argument, reply: true });
    });
  }

  /** If a message is the reply to an `ask` of this handle, resolves that and gives true. */
  takeReply(notice: ThreadMessage): boolean {
    if (notice.type !== "reply") {
      return false;
    }
    this.#replies.get(notice.command)?.(notice.value as never);
    return this.#replies.delete(notice.command);
  }
}

/** A worker that loads the engine, and then waits for `startWorker`. */
export function createWorker(role: ThreadRole["role"]): Worker {
  return new Worker(new URL(`../../workers/${role}.ts`, import.meta.url), { type: "module" });
}

/** Starts a worker thread in this process. */
export function startWorker(
  role: ThreadRole["role"],
  setup: ThreadSetup,
  onNotice: (notice: ThreadMessage) => void,
  worker = createWorker(role),
): ThreadHandle {
  const handle = new ThreadHandle(role, send, stop);
  const died = Promise.withResolvers<void>();

  function send(message: ThreadCommand): void {
    try {
      worker.postMessage(message);
    } catch (cause) {
      // An InvalidStateError means that the thread has died, which has been reported already.
      if (!(cause instanceof Error && cause.name === "InvalidStateError")) {
        throw new JobError("fatal", `A ${role} thread cannot be reached: ${String(cause)}`, { cause });
      }
    }
  }

  async function stop(): Promise<void> {
    using _timer = setTimeout(died.resolve, STOP_TIMEOUT_MS);
    await Promise.race([handle.ask("stop", undefined), died.promise]);
    worker.terminate();
  }

  function die(why: string): void {
    died.resolve();
    onNotice({ type: "failed", failure: { kind: "transient", message: `A ${role} thread ${why}.` } });
  }

  worker.addEventListener("close", () => die("exited"));
  worker.addEventListener("error", (event) => {
    event.preventDefault();
    die(`died: ${event.message}`);
  });
  worker.addEventListener("message", ({ data }) => {
    const notice = data as ThreadMessage;
    if (notice.type === "exited") {
      die("exited");
    } else if (!handle.takeReply(notice)) {
      onNotice(notice);
    }
  });
  worker.postMessage({ setup } satisfies CoordinatorMessage, [...setup.ports.values()]);
  return handle;
}

/** Makes a message channel for each link. Gives every thread's ports, by the number of the thread at the other end. */
export function connectThreads(
  topology: Topology,
  links: ReturnType<Topology["links"]>,
): Map<number, MessagePort>[] {
  const ports = topology.threads.map(() => new Map<number, MessagePort>());
  for (const [a, b] of links) {
    const channel = new MessageChannel();
    ports[a]?.set(b, channel.port1);
    ports[b]?.set(a, channel.port2);
  }
  return ports;
}

/**
 * Starts all of a topology's threads in this process, with a message channel between each two that exchange rows.
 * `workers` are any that have been created for them already.
 */
export function spawnThreads(
  topology: Topology,
  setup: Omit<ThreadSetup, "thread" | "ports">,
  onNotice: (notice: ThreadMessage) => void,
  workers: readonly Worker[] = [],
): readonly ThreadHandle[] {
  const ports = connectThreads(topology, topology.links());
  const notices: ThreadMessage[] = [];
  const handleNotices = inNextTurn(() => notices.splice(0).forEach(onNotice));
  const queue = (notice: ThreadMessage): void => {
    notices.push(notice);
    handleNotices();
  };

  return topology.threads.map(({ role }, thread) =>
    startWorker(role, { ...setup, thread, ports: ports[thread] ?? new Map() }, queue, workers[thread]),
  );
}

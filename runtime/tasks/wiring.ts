import type { Emit, Version, Weight } from "../data/change.ts";
import { copyRow } from "../data/row.ts";
import { decoded } from "../data/words/value.ts";
import type { Consumer } from "../exchange/topology.ts";
import type { Side } from "../operators/context.ts";
import type { ChannelVersion, OperatorContext } from "../operators/operator.ts";
import type { PreviousState } from "../operators/previous-state.ts";
import { unrecomputableNodes } from "../plan/migrations.ts";
import type { DataNode, PlanNode, StepNode } from "../plan/node.ts";
import type { Producer } from "../plan/plan.ts";
import { edgeName } from "../plan/typed-plan.ts";
import type { Store } from "../state/store.ts";
import { RetractionStore } from "./retraction-store.ts";
import { type OpenRoute, openRoute } from "./routes.ts";
import type { Task } from "./task.ts";

type ChainEmit = Emit<ChannelVersion>;

/** The steps and routes that take the rows of one of a producer's tables or streams. */
interface StepChain {
  readonly root: DataNode;
  /** Whether it takes a replay of stored rows, and so leads only to the consumers that need them again. */
  readonly isReplay: boolean;
  /** A node that is reached by two ways, through a union, is still wired once. */
  readonly wired: Map<DataNode, ChainEmit | undefined>;
  readonly kept: Set<RetractionStore>;
  /** Whether some consumer has no `RetractionStore`, so that its retractions must run through the steps. */
  hasPlainRoute: boolean;
}

/**
 * Chains the steps that follow a source or an operator in its own thread, and connects their ends to output channels.
 * The result is one function for each of the producer's tables and streams, which it calls with every change.
 */
export class Wiring {
  readonly #task: Task;
  readonly #producer: Producer;
  readonly #emitters = new Map<DataNode, OperatorContext["emit"]>();
  readonly #routes = new Map<string, OpenRoute>();
  readonly #retractionStores = new Map<string, RetractionStore>();

  constructor(task: Task, producer: Producer) {
    this.#task = task;
    this.#producer = producer;
  }

  /** The function that takes the rows of one of the producer's own nodes, and counts them for the status. */
  emitterOf(root: DataNode): OperatorContext["emit"] {
    const emit = this.#emitters.get(root) ?? this.#connect(root, false) ?? (() => undefined);
    this.#emitters.set(root, emit);
    return emit;
  }

  /**
   * Like `emitterOf`, for a replay of a table's current rows. They go to the consumers that are being recomputed. For
   * a consumer whose state predates its `RetractionStore`, they only fill that store. Undefined if no consumer needs
   * them.
   */
  replayerOf(root: DataNode): OperatorContext["emit"] | undefined {
    return root.kind === "table" ? this.#connect(root, true) : undefined;
  }

  /** The function that an operator calls for each result that it moves to a new key, to move its stored changes too. */
  retainerOf(root: DataNode, earlier: Store, ownsNull: boolean): PreviousState["retain"] {
    const moves = [...this.#retractionStores.values()].map((retractions) =>
      retractions.takeOver(earlier, ownsNull),
    );
    const replay = this.replayerOf(root);

    return (row, version, from, to) => {
      for (const move of moves) {
        move(from, to, version);
      }
      replay?.(row(), this.#task.previous.time, version, 1, to);
    };
  }

  #connect(root: DataNode, isReplay: boolean): OperatorContext["emit"] | undefined {
    const chain: StepChain = { root, isReplay, wired: new Map(), kept: new Set(), hasPlainRoute: false };
    const emit = this.#from(root, chain);
    return emit === undefined || chain.kept.size === 0
      ? emit
      : keeping(emit, [...chain.kept], chain.hasPlainRoute);
  }

  #from(node: DataNode, chain: StepChain): ChainEmit | undefined {
    if (!chain.wired.has(node)) {
      const { plan } = this.#task.environment.topology;
      const branches = plan
        .consumersOf(node)
        .flatMap(({ consumer, input }) => this.#into(node, consumer, input, chain) ?? []);
      chain.wired.set(
        node,
        branches.length === 0 ? undefined : this.#task.meter.counting(plan.nameOf(node), fanOut(branches)),
      );
    }
    return chain.wired.get(node);
  }

  #into(node: DataNode, consumer: PlanNode, input: number, chain: StepChain): ChainEmit | undefined {
    if (consumer.role !== "step") {
      return this.#route(consumer as Consumer, input as Side, chain);
    }

    const next = this.#from(consumer, chain);
    const step = next && this.#step(consumer, input, next);
    // Only an operator emits anything encoded, and a step takes nothing encoded.
    return step !== undefined && node.role === "operator"
      ? (row, time, version, weight) => step(decoded(row), time, decoded(version) as Version, weight)
      : (step as ChainEmit | undefined);
  }

  #step(node: StepNode, input: number, next: Emit): Emit {
    const task = this.#task;
    const context = task.contextOf(node);
    const reject = (row: unknown, reason: string): void =>
      task.reject({ kind: "unreadable", at: context.name, reason, row });
    const countAhead = (): void => void task.meter.aheadRows++;
    const advance = task.clock(context.name);

    return node.definition.create({ ...context, reject, advance, countAhead }, next, input);
  }

  #route(consumer: Consumer, side: Side, chain: StepChain): ChainEmit | undefined {
    const { typed, topology } = this.#task.environment;
    const name = topology.plan.nameOf(consumer);
    const edge = edgeName(name, side);
    const isKept = typed.keptEdges.includes(edge);
    const migration = typed.migrations[name];
    const sends = !chain.isReplay || migration?.isRecomputed === true;
    if (!sends && !(isKept && migration !== undefined && migration.rules === undefined)) {
      return undefined;
    }

    const route = this.#routes.get(edge) ?? openRoute(this.#task, this.#producer, consumer, side);
    const { keyOf, send } = route;
    this.#routes.set(edge, route);
    if (!isKept) {
      chain.hasPlainRoute = true;
      return (row, time, version, weight) => send(keyOf(row, version), row, time, version, weight);
    }

    const retractions = this.#retractionStoreOf(`${topology.plan.nameOf(chain.root)}>${edge}`, name, route);
    chain.kept.add(retractions);
    return (row, time, version, weight) => {
      if (!retractions.isRetracted) {
        const key = keyOf(row, version);
        retractions.note(key, row, version as Version);
        if (sends) {
          send(key, row, time, version, weight);
        }
      }
    };
  }

  #retractionStoreOf(id: string, consumer: string, route: OpenRoute): RetractionStore {
    const { store, environment } = this.#task;
    const generation = environment.typed.generations[consumer] ?? 0;
    const keepsRows = unrecomputableNodes(environment.topology.plan).includes(consumer);

    const retractions =
      this.#retractionStores.get(id) ?? new RetractionStore(store, id, { route, generation, keepsRows });
    this.#retractionStores.set(id, retractions);
    return retractions;
  }
}

/**
 * Wraps `emit` in the calls that the retraction stores need. A source gives no key, so a row's version serves as one.
 */
function keeping(
  emit: ChainEmit,
  kept: readonly RetractionStore[],
  hasPlainRoute: boolean,
): OperatorContext["emit"] {
  return (row, time, given, weight, place) => {
    const version = decoded(given) as Version;
    const key = place === undefined ? version : place;
    for (const retractions of kept) {
      retractions.begin(key, time, version, weight as Weight);
    }
    if (hasPlainRoute || !kept.every(({ isRetracted }) => isRetracted)) {
      emit(row, time, version, weight);
    }
    for (const retractions of kept) {
      retractions.end(key, version, weight as Weight);
    }
  };
}

/** Each branch gets its own copy, so that a function which assigns to its row cannot affect another. */
function fanOut(branches: readonly ChainEmit[]): ChainEmit {
  const last = branches.at(-1) as ChainEmit;
  const others = branches.slice(0, -1);
  if (others.length === 0) {
    return last;
  }

  return (row, time, version, weight) => {
    for (const emit of others) {
      emit(copyRow(row), time, version, weight);
    }
    last(row, time, version, weight);
  };
}

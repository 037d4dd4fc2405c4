import type { Emit } from "../data/change.ts";
import { type Key, keyGroup, partitionOf } from "../data/key.ts";
import { copyRow } from "../data/row.ts";
import { decoded } from "../data/words/value.ts";
import type { DataNode, PlanNode, StepNode } from "../job/node.ts";
import type { Producer } from "../job/plan.ts";
import type { Side } from "../operators/operator.ts";
import type { Lane } from "./lane.ts";
import type { Task } from "./task.ts";
import type { Consumer } from "./topology.ts";

/** Connects a producer's instance to what reads it: through the steps in its thread, into its lanes. */
export class Wiring {
  readonly #task: Task;
  readonly #producer: Producer;
  /** A node that is reached by two ways, through a union, is still wired once. */
  readonly #wired = new Map<DataNode, Emit>();

  constructor(task: Task, producer: Producer) {
    this.#task = task;
    this.#producer = producer;
  }

  /** The function that takes the rows of `node`, and counts them for the status. */
  emitterOf(node: DataNode): Emit {
    let emit = this.#wired.get(node);
    if (emit === undefined) {
      const { plan } = this.#task.host.topology;
      const branches = plan.consumersOf(node).map(({ consumer, input }) => this.#into(node, consumer, input));
      emit = this.#task.meter.counting(plan.nameOf(node), fanOut(branches));
      this.#wired.set(node, emit);
    }
    return emit;
  }

  #into(node: DataNode, consumer: PlanNode, input: number): Emit {
    if (consumer.role !== "step") {
      return this.#route(consumer as Consumer, input as Side);
    }

    const step = this.#step(consumer, input);
    return node.role === "operator"
      ? (row, time, version, weight) => step(decoded(row), time, version, weight)
      : step;
  }

  #step(node: StepNode, input: number): Emit {
    const task = this.#task;
    const context = task.contextOf(node);
    const reject = (row: unknown, reason: string): void =>
      task.reject({ kind: "unreadable", at: context.name, reason, row });

    return node.definition.create(
      { ...context, reject, advance: task.clock(context.name) },
      this.emitterOf(node),
      input,
    );
  }

  #route(consumer: Consumer, side: Side): Emit {
    const task = this.#task;
    const { topology, thread, bytesAheadOfSink } = task.host;
    const mostBytes =
      consumer.role === "sink" ? bytesAheadOfSink / topology.channelsInto(consumer).length : 0;
    const lanes = topology
      .channelsFrom(this.#producer, thread, consumer, side)
      .map((channel) => task.openLane(channel, mostBytes));
    const laneAt = (index: number): Lane => lanes[index] as Lane;

    if (consumer.role === "sink") {
      return (row, _time, version, weight) => laneAt(0).add(undefined, row, undefined, version, weight);
    }

    const { to, keyOf } = consumer.definition.route(side, task.contextOf(consumer));
    if (to === "all") {
      return (row, time, version, weight) => {
        const key = keyOf(row, version);
        for (const lane of lanes) {
          lane.add(key, row, time, version, weight);
        }
      };
    }

    const byKey = (key: Key): number => partitionOf(keyGroup(key), lanes.length);
    const byEpoch = (): number => (task.epoch + thread) % lanes.length;
    const choose = lanes.length === 1 ? () => 0 : to === "key" ? byKey : byEpoch;
    return (row, time, version, weight) => {
      const key = keyOf(row, version);
      laneAt(choose(key)).add(key, row, time, version, weight);
    };
  }
}

/** Each branch gets its own copy, so that a function which assigns to its row cannot affect another. */
function fanOut(branches: readonly Emit[]): Emit {
  const last = branches.at(-1) ?? (() => undefined);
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

import type { Emit } from "../data/change.ts";
import type { DataNode } from "../job/node.ts";
import type { Producer } from "../job/plan.ts";
import type { Task } from "./task.ts";
import { Wiring } from "./wiring.ts";

/** A wiring that counts the rows of every table and stream on its way, for the status. */
export class MeteredWiring extends Wiring {
  readonly #task: Task;

  constructor(task: Task, producer: Producer) {
    super(task, producer);
    this.#task = task;
  }

  override emitterOf(node: DataNode): Emit {
    const { meter, host } = this.#task;
    return meter.counting(host.topology.plan.nameOf(node), super.emitterOf(node));
  }
}

import { BatchWriter } from "../data/batch.ts";
import type { Scheduler } from "../data/change.ts";
import type { GroupRange } from "../data/key.ts";
import { type Barrier, mergeBarriers } from "../exchange/barrier.ts";
import { OutputChannel } from "../exchange/output-channel.ts";
import { SplitWatermarks } from "../exchange/splits.ts";
import type { Channel } from "../exchange/topology.ts";
import type { RowContext } from "../operators/context.ts";
import { Observations } from "../operators/observations.ts";
import type { PlanNode } from "../plan/node.ts";
import { nodeContextOf } from "../plan/typed-plan.ts";
import type { Staged } from "../state/commit/commit-log.ts";
import { Store } from "../state/store.ts";
import type { Rejected, TaskEnvironment, TaskReport } from "./environment.ts";
import { Meter } from "./meter.ts";

/** A coroutine yields to the thread's other tasks after this many steps, even if it has credit. */
const STEPS_PER_TURN = 16_384;

/**
 * One instance of a source, an operator or a sink. It owns that instance's state and output channels, and collects
 * what the instance adds to the current epoch's commit.
 */
export class Task implements Scheduler {
  readonly environment: TaskEnvironment;
  readonly name: string;
  readonly store: Store;
  readonly splits: SplitWatermarks;
  readonly meter = new Meter();
  /** The barrier of the last epoch that it finished. */
  previous: Barrier;
  /** The rows taken in during this epoch. */
  rows = 0;

  readonly #observations = new Observations();
  readonly #outputChannels: OutputChannel[] = [];
  readonly #clocks = new Map<string, { watermark: number }>();
  readonly #rejected = new BatchWriter();
  #blockedChannels = 0;
  #steps = 0;

  /** `owner` is the name under which its state is stored. */
  constructor(environment: TaskEnvironment, name: string, groups: GroupRange, owner: string = name) {
    this.environment = environment;
    this.name = name;
    this.previous = environment.committed;
    this.store = this.openStore(owner, groups);
    this.splits = new SplitWatermarks(environment.topology.plan, this.store);
  }

  /** The epoch that it is in. */
  get epoch(): number {
    return this.previous.epoch + 1;
  }

  /** Whether some of its output waits for credit. */
  get blocked(): boolean {
    return this.#blockedChannels > 0;
  }

  shouldYield(): boolean {
    this.#steps = (this.#steps + 1) % STEPS_PER_TURN;
    return this.#blockedChannels > 0 || this.#steps === 0;
  }

  /** Opens a store whose changes are part of this task's epochs. */
  openStore(owner: string, groups: GroupRange): Store {
    const { reader, storage, nextId, onConverted } = this.environment;
    return new Store({
      owner,
      groups,
      reader,
      storage,
      nextId,
      onConverted,
      stage: (staged) => this.stage(staged),
    });
  }

  contextOf(node: PlanNode): RowContext {
    const { topology, typed, nextId } = this.environment;
    return { ...nodeContextOf(topology.plan, typed, node), observations: this.#observations, nextId };
  }

  openOutputChannel(channel: Channel, maxBytes: number): OutputChannel {
    const outputChannel = new OutputChannel(channel, maxBytes, this.environment.network, (change) => {
      this.#blockedChannels += change;
      this.meter.setBlocked(this.blocked);
    });
    this.#outputChannels.push(outputChannel);
    return outputChannel;
  }

  /** Gives the function that raises the named watermark in this task's next barrier. */
  clock(name: string): (watermark: number) => void {
    const clock = this.#clocks.get(name) ?? { watermark: Number.NEGATIVE_INFINITY };
    this.#clocks.set(name, clock);
    return this.splits.gate(name, (watermark) => {
      clock.watermark = Math.max(clock.watermark, watermark);
    });
  }

  stage(staged: Staged): void {
    this.environment.contribute({ type: "staged", epoch: this.epoch, staged });
  }

  reject(rejected: Rejected): void {
    if (this.#rejected.add(rejected).isFull) {
      this.#flushRejected();
    }
  }

  /** Passes the barrier on with this task's watermarks, stages its state, and reports. */
  finishEpoch(arrived: Barrier, details: Pick<TaskReport, "due" | "position" | "origin">): void {
    const watermarks = this.#takeWatermarks();
    const active = Object.keys(watermarks);
    const idle = arrived.idle.filter((name) => !active.includes(name));
    const barrier = mergeBarriers(arrived, { ...arrived, watermarks, idle });

    for (const outputChannel of this.#outputChannels) {
      outputChannel.close(barrier);
    }
    this.store.finishEpoch(barrier.time);
    this.#flushRejected();

    const report: TaskReport = {
      ...details,
      task: this.name,
      barrier,
      active,
      observations: this.#observations.take(),
      rows: this.rows,
      stateSize: this.store.size,
      maintenanceDue: this.store.maintenanceDue,
      nextId: this.environment.nextId(),
    };
    this.environment.contribute({ type: "finished", epoch: barrier.epoch, report });
    this.previous = barrier;
    this.rows = 0;
  }

  #takeWatermarks(): Record<string, number> {
    const watermarks: Record<string, number> = {};
    for (const [name, clock] of this.#clocks) {
      if (clock.watermark > Number.NEGATIVE_INFINITY) {
        watermarks[name] = clock.watermark;
        clock.watermark = Number.NEGATIVE_INFINITY;
      }
    }
    return watermarks;
  }

  #flushRejected(): void {
    if (this.#rejected.length > 0) {
      this.environment.contribute({ type: "rejected", epoch: this.epoch, rejected: this.#rejected.take() });
    }
  }
}

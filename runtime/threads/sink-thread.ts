import { startSink } from "../exchange/sink-task.ts";
import { Courier } from "./courier.ts";
import type { Commands } from "./protocol.ts";
import type { Thread } from "./thread.ts";

/** A sink's thread nets and stages each epoch's output, and delivers what has been committed. */
export function sinkThread(thread: Thread): Partial<Commands> {
  const nodes = thread.topology.plan.sinks[thread.index] ?? [];
  let couriers: Courier[] = [];
  let delivering: Promise<unknown> | undefined;

  return {
    async checkSinks(shapes): Promise<void> {
      couriers = await Promise.all(nodes.map((node) => Courier.create(thread, node, shapes)));
    },
    start(shapes): void {
      for (const courier of couriers) {
        courier.load();
      }

      const host = thread.hostFor(shapes);
      thread.schedule(
        couriers.map((one) => startSink(host, one.node, one.key, (commit) => one.expect(commit))),
      );
      delivering = Promise.all(couriers.map((courier) => courier.run().catch(thread.fail)));
    },
    committed(epoch): void {
      for (const courier of couriers) {
        courier.committed(epoch);
      }
    },
    tap(wanted): void {
      for (const courier of couriers) {
        courier.tap(wanted);
      }
    },
    stop: () => thread.stop(delivering),
  };
}

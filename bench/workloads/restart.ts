// How soon a job delivers again after `kill -9`, and how that time grows with its state.

import type { Bench } from "../harness/bench.ts";
import type { Contender } from "../harness/contender.ts";
import { checked, digestOutput, digestRows } from "../harness/digest.ts";
import type { Engine } from "../harness/engine.ts";
import type { Sample } from "../harness/figures.ts";
import { AGAINST_EARLIER, costAgainst, OTHER_INPUT } from "../harness/ratios.ts";
import { Tail } from "../harness/tail.ts";
import type { Workload } from "../harness/workload.ts";
import { insertsAmong, type LiveInput } from "../inputs/orders.ts";
import { LARGE_ROWS, largeInput, liveJoin } from "./generated.ts";

/** They hold both updates of stored orders, and inserts that join stored products. */
const NEW_CHANGES = 100;
const LOADING_POLL_MS = 50;
const RESTARTING_POLL_MS = 2;

export const RESTART: Workload = {
  name: "restart",
  title: "Restart to first new delivery",
  contenders: (bench) =>
    [LARGE_ROWS, LARGE_ROWS / 10].flatMap((rows) =>
      bench.livejoins().map((engine) => contender(bench, engine, largeInput(bench, rows))),
    ),
  comparisons: [
    costAgainst(OTHER_INPUT, "seconds", "time / that with a tenth of the state"),
    AGAINST_EARLIER.time,
  ],
};

/**
 * The job is killed as it delivers the input's last order, so it has no time to tidy up. It is launched again and
 * finds a few more changes, and the clock runs from that launch until the first new order is in the file.
 */
function contender(bench: Bench, { label, role, command }: Engine, stored: LiveInput): Contender {
  const before = liveJoin(stored);
  const after = liveJoin({ ...stored, orders: stored.orders + NEW_CHANGES });
  const firstNewId = insertsAmong(stored.orders, stored);

  const run = async (): Promise<Sample> => {
    using workspace = bench.workspace();
    const output = new Tail(workspace.output);
    const isDelivered = (id: number): boolean => output.reaches(`"order_id":${id},`);

    const job = command(before.job, { ...before.params, ORDERS_AFTER_RESTART: NEW_CHANGES }, workspace);
    await using killed = bench.start(job, workspace);
    await killed.until(() => isDelivered(firstNewId - 1), LOADING_POLL_MS);
    const { diskMegabytes } = await killed.stop();

    const launched = performance.now();
    await using restarted = bench.start(job, workspace);
    await restarted.until(() => isDelivered(firstNewId), RESTARTING_POLL_MS);
    const seconds = (performance.now() - launched) / 1000;

    const { peakMegabytes } = await restarted.cost;
    const expected = bench.shared(`result of ${after.input}`, () => digestRows(after.model()));
    const digest = checked(await digestOutput(workspace.output), expected);
    return { seconds, peakMegabytes, diskMegabytes, digest };
  };
  return { label, role, input: `the state of ${before.input}`, run };
}

import { checked } from "../harness/digest.ts";
import type { FlinkSetup } from "../harness/flink.ts";
import { AGAINST_EARLIER, advantageOver, inRole } from "../harness/ratios.ts";
import type { Workload } from "../harness/workload.ts";

/** The JVM's own heap sizes, which keep so small a job small. */
const FLINK: FlinkSetup = { state: "heap", parallelism: 1, miniBatch: 0, heapFlags: [] };

/** From the launch of a process with no state to the first line that its join prints. */
export const LAUNCH: Workload = {
  name: "launch",
  title: "Launch to first result",
  contenders: (bench) =>
    [...bench.livejoins(), ...bench.peers(FLINK, FLINK)].map(({ label, role, command }) => ({
      label,
      role,
      input: "one order, one product",
      async run() {
        using workspace = bench.workspace();
        const program = bench.start(command("launch", {}, workspace), workspace);
        const { startUpSeconds, cpuSeconds, peakMegabytes } = await program.cost;
        const digest = checked(program.printed.trim(), "order of product");
        return { seconds: startUpSeconds, cpuSeconds, peakMegabytes, digest };
      },
    })),
  comparisons: [
    advantageOver(inRole("flink"), "seconds", "Flink's time / livejoin's"),
    advantageOver(inRole("flink"), "peakMegabytes", "Flink's memory / livejoin's"),
    AGAINST_EARLIER.time,
    AGAINST_EARLIER.memory,
  ],
};

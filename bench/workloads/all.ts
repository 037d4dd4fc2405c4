import type { Workload } from "../harness/workload.ts";
import { BACKLOG } from "./backlog.ts";
import { CODEC } from "./codec.ts";
import { GROWTH, LARGE_STATE, LIVE_JOIN, NEXMARK, SKEW, TUMBLING_JOIN } from "./generated.ts";
import { LARGE_CHANGES } from "./large-changes.ts";
import { LAUNCH } from "./launch.ts";
import { IDLE, LATENCY } from "./live.ts";

/** Every workload by its name, in the order of the report. */
export const WORKLOADS: ReadonlyMap<string, Workload> = new Map(
  [
    ...BACKLOG,
    LIVE_JOIN,
    SKEW,
    TUMBLING_JOIN,
    ...NEXMARK,
    LATENCY,
    LAUNCH,
    LARGE_STATE,
    GROWTH,
    ...LARGE_CHANGES,
    IDLE,
    CODEC,
  ].map((workload) => [workload.name, workload]),
);

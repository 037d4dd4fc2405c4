import type { Workload } from "../harness/workload.ts";
import { BACKLOG } from "./backlog.ts";
import { BACKLOG_INSERTS } from "./backlog-inserts.ts";
import { CODEC } from "./codec.ts";
import { GROWTH, LARGE_STATE, LIVE_JOIN, NEXMARK, SKEW, TUMBLING_JOIN } from "./generated.ts";
import { FAN_OUT, LARGE_TRANSACTION } from "./large-changes.ts";
import { LAUNCH } from "./launch.ts";
import { IDLE, LATENCY } from "./live.ts";
import { RESTART } from "./restart.ts";
import { STEADY } from "./steady.ts";

/** Every workload by its name, in the order of the report. */
export const WORKLOADS: ReadonlyMap<string, Workload> = new Map(
  [
    ...BACKLOG,
    BACKLOG_INSERTS,
    LIVE_JOIN,
    SKEW,
    TUMBLING_JOIN,
    ...NEXMARK,
    LATENCY,
    LAUNCH,
    // These two share the large input's runs. In this order, those alternate with the small input's.
    GROWTH,
    LARGE_STATE,
    LARGE_TRANSACTION,
    FAN_OUT,
    RESTART,
    STEADY,
    IDLE,
    CODEC,
  ].map((workload) => [workload.name, workload]),
);

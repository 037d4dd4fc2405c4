// Prometheus metrics, derived from the jobs' statuses at each scrape. docs/monitoring.md lists them.

import { AggregatorRegistry, Registry } from "prom-client";
import type { Histogram, NodeStatus, SinkStatus, SourceStatus, VertexStatus } from "../status/status.ts";
import type { JobView } from "./job-metadata.ts";

type MetricLabels = Readonly<Record<string, string>>;
type MetricValue = number | boolean | Histogram;

/** Adds series that share their labels. */
type Labeller = (labels: MetricLabels) => {
  /** A name that ends in `_total` is a counter's. A series with a null value is omitted. */
  add(series: Record<string, readonly [value: MetricValue | null, help: string]>): void;
};

export const METRICS_CONTENT_TYPE: string = Registry.PROMETHEUS_CONTENT_TYPE;

const STATES = ["starting", "loading", "running", "restarting", "stopped", "failed"];

/** The metrics of some jobs, in Prometheus's text format. */
export function metricsText(jobs: readonly JobView[]): Promise<string> {
  const metrics: object[] = [];

  for (const job of jobs) {
    const labelled: Labeller = (labels) => ({
      add(series) {
        for (const [name, [value, help]] of Object.entries(series)) {
          if (value !== null) {
            // The label is `job_id`, because Prometheus sets `job` on every target itself.
            metrics.push(metricOf(`livejoin_${name}`, help, { job_id: job.id, ...labels }, value));
          }
        }
      },
    });

    addJob(labelled, job);
    for (const vertex of job.plan) {
      addVertex(labelled, vertex);
    }
    for (const [name, node] of Object.entries(job.nodes)) {
      addNode(labelled, name, node);
    }
    for (const source of job.sources) {
      addSource(labelled, source);
    }
    for (const sink of job.sinks) {
      addSink(labelled, sink);
    }
    for (const { name, server, isOwned, bytes } of job.idleSlots) {
      labelled({ slot: name, server, owned: String(isOwned) }).add({
        idle_slot_bytes: [bytes, "The WAL that a replication slot holds while nothing reads it."],
      });
    }
  }

  // This groups the series by name, and sums those with equal labels, as of a table that is read twice.
  return AggregatorRegistry.aggregate([metrics]).metrics();
}

function addJob(labelled: Labeller, job: JobView): void {
  labelled({}).add({
    restarts_total: [job.restarts, "Restarts of the job from its last commit."],
    ahead_rows_total: [job.aheadRows, "Events dated too far ahead to move a watermark."],
    job_ready: [job.readiness.ready, "1 while the job runs and its targets are fresh."],
    max_lag_seconds: [job.readiness.maxLagSeconds, "How far a target may be behind while its job is ready."],
    commit_duration_seconds: [job.commitSeconds, "Time from the closing of an epoch to its commit."],
  });

  // These come from the job's state, and are omitted until that is open. A counter that showed 0 would seem to jump.
  if (job.plan.length > 0) {
    labelled({}).add({
      late_rows_total: [job.lateRows, "Rows that came after their watermark."],
      rejected_rows_total: [job.unreadableRows, "Rows that were set aside as unreadable."],
      epoch: [job.epoch, "The last epoch that was committed."],
      state_bytes: [job.stateBytes, "The size of the job's state on disk."],
    });
  }

  for (const state of STATES) {
    labelled({ state }).add({
      job_state: [job.status === state, "1 for the state that the job is in, and 0 for the others."],
    });
  }
  for (const severity of ["error", "warning"]) {
    const { length } = job.problems.filter((problem) => problem.severity === severity);
    labelled({ severity }).add({
      job_problems: [length, "The number of reasons why the job is not healthy."],
    });
  }
}

function addVertex(
  labelled: Labeller,
  { name: node, role, rowsIn, rowsOut, watermarkHolders }: VertexStatus,
): void {
  labelled({ node }).add({
    rows_in_total: [
      role === "input" ? null : rowsIn,
      "Rows that a node of the plan has taken, or that a sink has delivered.",
    ],
    rows_out_total: [role === "sink" ? null : rowsOut, "Rows that a node of the plan has given."],
  });
  for (const source of watermarkHolders) {
    labelled({ node, source }).add({
      watermark_holder: [1, "1 for the source that an operator takes its watermark from."],
    });
  }
}

function addNode(
  labelled: Labeller,
  node: string,
  { backPressureSeconds, stateSize, partitions }: NodeStatus,
): void {
  labelled({ node }).add({
    back_pressure_seconds_total: [
      backPressureSeconds,
      "Time for which a source's or an operator's output has waited for room.",
    ],
    state_entries: [stateSize, "Entries in a node's state."],
  });
  for (const [index, { rowsIn, watermark }] of partitions.entries()) {
    labelled({ node, partition: String(index) }).add({
      partition_rows_in_total: [rowsIn, "Rows that one partition of an operator has taken."],
      partition_watermark_timestamp_seconds: [
        inSeconds(watermark),
        "The watermark of one partition of an operator.",
      ],
    });
  }
}

function addSource(labelled: Labeller, status: SourceStatus): void {
  const source = status.name;
  labelled({ source, endpoint: status.label }).add({ source_info: [1, "Says what a source reads."] });
  labelled({ source }).add({
    source_retries_total: [status.retries, "Failures on which a source has retried."],
    source_connected: [status.connected, "1 while a source is connected."],
    source_paused: [status.pausedFor !== null, "1 while a source is paused for a sink or a watermark."],
    source_lag_seconds: [status.lagSeconds, "How far a source is behind, in time."],
    source_lag_bytes: [status.lagBytes, "How far a source is behind, in bytes."],
    source_lag_rows: [status.lagRows, "How far a source is behind, in rows."],
    source_watermark_timestamp_seconds: [inSeconds(status.watermark), "The watermark of a source."],
  });

  for (const { name, lagRows, watermark } of status.partitions) {
    labelled({ source, partition: name }).add({
      source_partition_lag_rows: [lagRows, "How far one part of a source is behind, in rows."],
      source_partition_watermark_timestamp_seconds: [
        inSeconds(watermark),
        "The watermark of one part of a source.",
      ],
    });
  }
  for (const { table, rows, estimatedRows } of status.snapshots) {
    labelled({ source, table }).add({
      snapshot_rows: [rows, "Rows that a snapshot under way has read."],
      snapshot_estimated_rows: [estimatedRows, "Rows that a snapshot under way is expected to read."],
    });
  }
}

function addSink(labelled: Labeller, status: SinkStatus): void {
  const sink = status.name;
  labelled({ sink, endpoint: status.label }).add({ sink_info: [1, "Says what a sink writes."] });
  labelled({ sink }).add({
    sink_retries_total: [status.retries, "Failures on which a sink has retried."],
    sink_lag_seconds: [status.lagSeconds, "How far a target is behind its sources."],
    sink_backlog_bytes: [status.backlogBytes, "Output that is committed and not yet delivered."],
    sink_backlog_seconds: [status.backlogSeconds, "How long the oldest undelivered output has waited."],
    end_to_end_latency_seconds: [
      status.latencySeconds,
      "Time from the oldest change of an epoch at its source to the epoch's delivery.",
    ],
  });
}

/** One series in prom-client's JSON form. Its Histogram class takes only single observations, and ours are counted already. */
function metricOf(name: string, help: string, labels: MetricLabels, value: MetricValue): object {
  const metric = { name, help, aggregator: "sum" };
  if (typeof value !== "object") {
    return {
      ...metric,
      type: name.endsWith("_total") ? "counter" : "gauge",
      values: [{ labels, value: Number(value) }],
    };
  }

  const { buckets, count, sum } = value;
  const values = [
    ...[...buckets, { upTo: "+Inf", count }].map((bucket) => ({
      metricName: `${name}_bucket`,
      labels: { ...labels, le: bucket.upTo },
      value: bucket.count,
    })),
    { metricName: `${name}_sum`, labels, value: sum },
    { metricName: `${name}_count`, labels, value: count },
  ];
  return { ...metric, type: "histogram", values };
}

function inSeconds(time: number | null): number | null {
  return time === null ? null : time / 1000;
}

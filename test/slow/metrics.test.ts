import { expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { metricsText } from "../../runtime/http/metrics.ts";
import { readinessOf } from "../../runtime/http/readiness.ts";
import { STARTING } from "../../runtime/status/status.ts";
import { ensureInstalled } from "../../scripts/servers/install/ensure.ts";
import { append } from "../support/feed.ts";
import { ROOT, scratchFolder } from "../support/job.ts";
import { PROMTOOL } from "../support/tools.ts";
import { watchJob } from "../support/watched-job.ts";

const MANUAL = readFileSync(join(ROOT, "docs/monitoring.md"), "utf8");

function promtool(words, input = "") {
  const { program } = ensureInstalled(PROMTOOL).command("promtool", []);
  const { exitCode, stdout, stderr } = Bun.spawnSync([program, ...words], { stdin: Buffer.from(input) });
  return { exitCode, said: `${stdout}${stderr}` };
}

function viewOf(id, status, idleSlots = []) {
  return { ...status, id, status: status.state, readiness: readinessOf(status, 10), idleSlots };
}

const namesIn = (text, pattern) =>
  [...new Set(Array.from(text.matchAll(pattern), ([, name]) => name))].sort();

test("the metrics pass Prometheus's own check, and the manual lists them all", async () => {
  await using job = watchJob(
    `return feed.withEventTime("ts")
    .groupBy("id", { rows: count() }, { window: tumbling("1s") })
    .to(customSink('a "sink"\\\\\\n', { write() {} }));`,
    { parallelism: 2 },
  );
  append(job.file, { id: 1, ts: 1000 }, { id: 1, ts: "never" }, { id: 1, ts: 5000 });
  const status = await job.until(({ sinks, plan }) => {
    expect(sinks[0]?.latencySeconds.count).toBe(1);
    expect(plan.map(({ rowsIn }) => rowsIn)).toEqual([3, 3, 2, 1]);
  });

  // What only other kinds of source report. A table that is read twice is listed twice.
  const snapshot = { table: "public.t", rows: 5, estimatedRows: 9, done: false };
  const source = {
    ...status.sources[0],
    lagSeconds: 1.5,
    lagBytes: 100,
    lagRows: 7,
    partitions: [{ name: "0", position: "3", lagRows: 7, watermark: 2500 }],
    snapshots: [snapshot, snapshot],
  };
  const text = await metricsText([
    viewOf("first", status),
    viewOf("second", { ...status, sources: [source] }),
    viewOf("third", STARTING, [{ name: "livejoin_a", server: "db:5432", isOwned: true, bytes: 9 }]),
  ]);

  expect(promtool(["check", "metrics"], text)).toEqual({ exitCode: 0, said: "" });
  expect(text.split("\n")).toEqual(
    expect.arrayContaining([
      'livejoin_job_state{job_id="first",state="running"} 1',
      'livejoin_rows_in_total{job_id="first",node="withEventTime-1"} 3',
      'livejoin_rows_out_total{job_id="first",node="withEventTime-1"} 2',
      'livejoin_rejected_rows_total{job_id="first"} 1',
      'livejoin_source_watermark_timestamp_seconds{job_id="first",source="source-1"} 4.999',
      'livejoin_source_lag_seconds{job_id="second",source="source-1"} 1.5',
      'livejoin_snapshot_rows{job_id="second",source="source-1",table="public.t"} 10',
      'livejoin_sink_info{job_id="first",sink="sink-1",endpoint="a \\"sink\\"\\\\\\n"} 1',
      'livejoin_end_to_end_latency_seconds_bucket{job_id="first",sink="sink-1",le="+Inf"} 1',
    ]),
  );
  expect(text).not.toContain('livejoin_source_lag_seconds{job_id="first"');
  expect(namesIn(text, /^livejoin_(\w+_total|epoch|state_bytes){job_id="third"/gm)).toEqual([
    "ahead_rows_total",
    "restarts_total",
  ]);
  expect(namesIn(MANUAL, /^\| `livejoin_(\w+)`/gm)).toEqual(namesIn(text, /^# TYPE livejoin_(\w+)/gm));
});

test("the manual's configuration and alerts are valid", () => {
  const folder = scratchFolder();
  const [configuration, alerts] = Array.from(MANUAL.matchAll(/^```yaml\n(.*?)^```$/gms), ([, code]) => code);
  writeFileSync(join(folder, "prometheus.yml"), configuration);
  writeFileSync(join(folder, "livejoin-alerts.yml"), alerts);
  writeFileSync(join(folder, "livejoin-token"), "token");

  expect(promtool(["check", "config", join(folder, "prometheus.yml")])).toMatchObject({
    exitCode: 0,
    said: expect.stringMatching(/\d+ rules found/),
  });
  const listed = namesIn(MANUAL, /^\| `livejoin_(\w+)`/gm);
  expect(listed).toEqual(expect.arrayContaining(namesIn(alerts, /livejoin_(\w+?)(?:_bucket)?\b/g)));
});

// The JSON Schemas of the HTTP API's request and response bodies, for its OpenAPI description.

import { JOB_ID } from "./requests.ts";

export type JsonSchema = Readonly<Record<string, unknown>>;

type JsonSchemas = Readonly<Record<string, JsonSchema>>;

export const STRING = { type: "string" };
export const BOOLEAN = { type: "boolean" };
const NUMBER = { type: "number" };
const INTEGER = { type: "integer" };
const STRING_OR_NULL = { type: ["string", "null"] };
const NUMBER_OR_NULL = { type: ["number", "null"] };

/** An object with exactly the `required` properties, and any of the `optional` ones. */
export function object(required: JsonSchemas, optional: JsonSchemas = {}): JsonSchema {
  const names = Object.keys(required);
  const properties = { ...required, ...optional };
  return {
    type: "object",
    ...(names.length > 0 && { required: names }),
    additionalProperties: false,
    properties,
  };
}

export function array(items: JsonSchema): JsonSchema {
  return { type: "array", items };
}

/** Refers to one of `SCHEMAS`. */
export function ref(name: string): JsonSchema {
  return { $ref: `#/components/schemas/${name}` };
}

function described(schema: JsonSchema, description: string): JsonSchema {
  return { ...schema, description };
}

const SETTINGS = {
  params: described(
    { type: "object", additionalProperties: { type: ["string", "number", "boolean"] } },
    "The job's parameters, which it reads as text. They take precedence over the server's environment, and are never sent back.",
  ),
  parallelism: described(
    { ...INTEGER, minimum: 1, maximum: 64 },
    "Partition threads. By default it follows the cores.",
  ),
  memory: described(
    { type: ["string", "number"] },
    "The budget for state held in memory, in bytes or as text such as 512MB.",
  ),
};
const NOTE = { node: described(STRING_OR_NULL, "Null for the job as a whole."), message: STRING };
const RETRYING = {
  error: described(STRING_OR_NULL, "The failure on which it is retrying."),
  retries: INTEGER,
};

const JOB = object({
  id: STRING,
  job: described(STRING, "The name of its file."),
  status: { enum: ["starting", "loading", "running", "restarting", "stopped", "failed"] },
  readiness: ref("Readiness"),
  idleSlots: described(
    array(ref("IdleSlot")),
    "The job's own slots while it is not running, and those in its databases that no job of the server owns.",
  ),
  problems: described(array(ref("Problem")), "Why the job is not healthy now. Empty if it is."),
  notes: described(
    array(ref("Note")),
    "What is worth knowing and is no problem, such as that results wait for a watermark.",
  ),
  time: described(NUMBER, "When this status was taken."),
  launchedAt: NUMBER,
  epoch: described(INTEGER, "The last epoch that was committed."),
  restarts: INTEGER,
  lateRows: INTEGER,
  unreadableRows: INTEGER,
  aheadRows: described(INTEGER, "Events dated too far ahead to move a watermark."),
  stateBytes: described(INTEGER, "The size of the state's files on disk."),
  converted: described(
    NUMBER_OR_NULL,
    "While a state of an earlier format is being converted, the part that is done.",
  ),
  plan: described(array(ref("Vertex")), "The job as a graph, with every vertex after its inputs."),
  nodes: described(
    { type: "object", additionalProperties: ref("Node") },
    "By name, such as source-1, join-2 or sink-1.",
  ),
  sources: array(ref("Source")),
  sinks: array(ref("Sink")),
  commitSeconds: ref("Histogram"),
  lastError: described(STRING_OR_NULL, "The last failure, even one that a retry has overcome."),
  lastErrorAt: NUMBER_OR_NULL,
});

const START = {
  ...SETTINGS,
  rebuild: described(BOOLEAN, "Start again from fresh snapshots."),
  keepState: described(BOOLEAN, "Accept changed code over the old state."),
};

const CHANGE = object({
  sink: STRING,
  epoch: INTEGER,
  json: described(STRING, "The change as JSON text, with op, before and after."),
  afterGap: described(BOOLEAN, "Whether changes were left out before this one."),
});

export const SCHEMAS: JsonSchemas = {
  Error: object({ error: described(STRING, "What happened, and what to do.") }),
  Submission: object(
    { job: described(STRING, "A file directly in the jobs folder, with or without its extension.") },
    {
      id: described(
        { ...STRING, pattern: JOB_ID.source },
        "By default the file's name, with a number after it if that is taken.",
      ),
      ...SETTINGS,
    },
  ),
  Start: described(object({}, START), "Parameters are merged into the stored ones."),
  Job: described(JOB, "Times are epoch milliseconds, and what is not known is null."),
  Problem: object({ severity: { enum: ["error", "warning"] }, ...NOTE }),
  Note: object(NOTE),
  Readiness: object({
    ready: described(BOOLEAN, "Whether the job runs and its targets are fresh."),
    maxLagSeconds: described(NUMBER, "How far a target may be behind."),
    reasons: array(ref("Note")),
  }),
  ServerReadiness: object(
    { ready: BOOLEAN },
    {
      unready: described(
        array(object({ id: STRING, reasons: array(ref("Note")) })),
        "The jobs that are not ready. Only for a request with the token.",
      ),
    },
  ),
  Parameter: object({
    name: STRING,
    hasDefault: BOOLEAN,
    isInEnvironment: described(BOOLEAN, "Whether the server's environment sets it."),
    choices: { type: ["array", "null"], items: STRING },
  }),
  IdleSlot: object({
    name: STRING,
    server: STRING,
    database: STRING,
    bytes: described(NUMBER, "The WAL that it holds."),
    isOwned: described(BOOLEAN, "Whether it is this job's."),
    checkedAt: described(NUMBER, "When its server was asked."),
    message: STRING,
  }),
  Vertex: object({
    name: STRING,
    role: { enum: ["input", "step", "operator", "late", "sink"] },
    kind: { enum: ["table", "stream"] },
    label: STRING,
    inputs: array(STRING),
    source: STRING_OR_NULL,
    rowsIn: INTEGER,
    rowsOut: INTEGER,
    watermarkHolders: described(array(STRING), "The sources that it takes its watermark from."),
  }),
  Node: object({
    rows: INTEGER,
    stateSize: described(INTEGER, "The number of entries in its state."),
    watermark: NUMBER,
    backPressureSeconds: NUMBER,
    partitions: array(object({ rowsIn: INTEGER, stateSize: INTEGER, watermark: NUMBER_OR_NULL })),
  }),
  Source: object({
    name: STRING,
    label: STRING,
    state: { enum: ["connecting", "loading", "waiting", "reading", "retrying", "ended", "stopped"] },
    connected: BOOLEAN,
    pausedFor: { enum: ["sink", "watermark", null] },
    position: described(STRING_OR_NULL, "The place up to which it has read, as its server writes it."),
    lagSeconds: NUMBER_OR_NULL,
    lagBytes: NUMBER_OR_NULL,
    lagRows: NUMBER_OR_NULL,
    watermark: NUMBER_OR_NULL,
    partitions: array(
      object({ name: STRING, position: STRING_OR_NULL, lagRows: NUMBER_OR_NULL, watermark: NUMBER_OR_NULL }),
    ),
    snapshots: array(object({ table: STRING, rows: INTEGER, estimatedRows: NUMBER_OR_NULL, done: BOOLEAN })),
    ...RETRYING,
  }),
  Sink: object({
    name: STRING,
    label: STRING,
    backlogBytes: described(NUMBER, "Output that is committed and not yet delivered."),
    backlogSeconds: NUMBER,
    lagSeconds: described(NUMBER_OR_NULL, "How far the target is behind its sources."),
    latencySeconds: ref("Histogram"),
    ...RETRYING,
  }),
  Histogram: object({
    buckets: described(array(object({ upTo: NUMBER, count: INTEGER })), "Cumulative."),
    count: INTEGER,
    sum: NUMBER,
  }),
  Change: described(CHANGE, "The data of one event of a tail."),
  Deletion: object({
    id: STRING,
    status: { const: "deleted" },
    notes: described(array(STRING), "What was removed, and anything that is left to remove by hand."),
  }),
};

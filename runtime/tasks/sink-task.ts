// A sink's task consolidates each epoch of a table's changes, and stages the result in the sink's outbox. A stream's
// events are staged as they come. The `SinkCommitter` delivers them only after the epoch's commit.

import type { Commit } from "../contracts/sink.ts";
import type { Coroutine } from "../data/change.ts";
import type { Bytes } from "../data/codec.ts";
import { excerpt } from "../data/json.ts";
import { ALL_GROUPS } from "../data/key.ts";
import { sameValue } from "../data/row.ts";
import { type Row, UNKNOWN_SCHEMA } from "../data/schema.ts";
import { JobError } from "../failures/errors.ts";
import { type ConsolidationKey, Consolidator } from "../operators/consolidation.ts";
import { EPOCH_HEAP_BYTES } from "../operators/epoch-changes.ts";
import { groupKeyReader } from "../operators/keys.ts";
import type { Operator } from "../operators/operator.ts";
import { onlyGrows, type SinkNode } from "../plan/node.ts";
import { sinkRules } from "../plan/typed-plan.ts";
import { type BatchReceiver, ConsumerTask, decoding } from "./consumer-task.ts";
import type { TaskEnvironment } from "./environment.ts";
import { asInserts } from "./epoch-output.ts";
import { OutboxWriter } from "./outbox-writer.ts";
import { Task } from "./task.ts";

/** All sinks of one thread together keep on the heap at most this many times what one sink may keep of an epoch. */
const FULL_HEAPS = 4;

/** Starts a sink's task. `onStaged` is called for each epoch that has output, before that epoch is committed. */
export function startSink(
  environment: TaskEnvironment,
  node: SinkNode,
  key: readonly string[] | undefined,
  onStaged: (commit: Commit) => void,
): ConsumerTask {
  const task = new Task(environment, environment.topology.plan.nameOf(node), ALL_GROUPS);
  const outbox = new OutboxWriter(task, onStaged);
  const [input] = node.inputs;
  if (input.kind === "stream") {
    return new ConsumerTask(task, node, directOutput(outbox));
  }

  // Delivered rows are stored to retract a row, to detect a second row with its key, and to deliver only the
  // difference after a rebuild. A sink that can need none of those stores nothing.
  const forgets = onlyGrows(input) && key === undefined && node.definition.replaces === true;
  return forgets
    ? new ConsumerTask(task, node, directOutput(outbox, asInserts))
    : startConsolidator(task, node, key, outbox);
}

function directOutput(outbox: OutboxWriter, convert = (bytes: Bytes): Bytes => bytes): BatchReceiver {
  return {
    receive(_side, { bytes }): Coroutine {
      outbox.write(convert(bytes));
      return [];
    },
    close(progress): Coroutine {
      outbox.finishEpoch(progress);
      return [];
    },
  };
}

/**
 * A sink without a key tells rows apart by the identity in their versions, so an update still comes out as one change.
 */
function startConsolidator(
  task: Task,
  node: SinkNode,
  key: readonly string[] | undefined,
  outbox: OutboxWriter,
): ConsumerTask {
  const nodeContext = task.contextOf(node);
  const context = { ...nodeContext, rules: sinkRules(nodeContext.inputs[0] ?? UNKNOWN_SCHEMA, key) };
  const migration = task.environment.typed.migrations[task.name];
  const readKey = key === undefined ? undefined : groupKeyReader(key, context);
  const consolidationKey: ConsolidationKey = {
    of: readKey && ((change) => readKey(change.encoded())),
    describe: (row) => (key ?? []).map((name) => `${name} = ${excerpt((row as Row)[name])}`).join(", "),
  };

  pinKey(task, context.name, key);
  const heapBytes = EPOCH_HEAP_BYTES * Math.min(1, FULL_HEAPS / task.environment.topology.sinksBeside(node));
  const consolidator = new Consolidator(
    { name: context.name, store: task.store, scheduler: task },
    consolidationKey,
    heapBytes,
  );
  if (task.previous.phase === "loading" || migration?.isRecomputed) {
    // The whole table is about to come, after a rebuild or to be recomputed. Only its difference is delivered.
    consolidator.retractAll();
  }

  const operator: Operator = {
    receive: (_side, batch) => consolidator.add(batch),
    *close(progress): Coroutine {
      if (progress.phase !== "loading") {
        for (const bytes of consolidator.flush()) {
          if (bytes !== undefined) {
            outbox.write(bytes);
          }
          yield;
        }
        outbox.finishEpoch(progress);
      }
    },
  };
  const preparation = migration && readKey && consolidator.rekey(readKey);
  return new ConsumerTask(task, node, decoding(operator), preparation);
}

/**
 * Stores the sink's key, and fails if it differs from the stored one. A key that comes from the target can change
 * while the job is stopped, and the delivered rows are stored under the old one.
 */
function pinKey(task: Task, sink: string, key: readonly string[] | undefined): void {
  const pinned = task.store.values<readonly string[]>("key");
  const stored = pinned.get(null);

  if (stored === undefined || task.previous.phase === "loading") {
    pinned.set(null, key ?? []);
  } else if (!sameValue(stored, key ?? [])) {
    const change = `its key was (${stored.join(", ")}), and is now (${key?.join(", ")})`;
    throw new JobError("fatal", `${sink}: ${change}. Change it back, or start once with --rebuild.`);
  }
}

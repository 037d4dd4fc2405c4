import type { Weight } from "../data/change.ts";
import { type Key, keyGroup, partitionOf } from "../data/key.ts";
import { isCopyingLarge, LARGE_BYTES } from "../data/large.ts";
import { isPlainObject } from "../data/row.ts";
import { decoded } from "../data/words/value.ts";
import type { OutputChannel } from "../exchange/output-channel.ts";
import type { Consumer } from "../exchange/topology.ts";
import type { Side } from "../operators/context.ts";
import { groupKeyReader } from "../operators/keys.ts";
import type { ChannelVersion } from "../operators/operator.ts";
import type { SinkNode } from "../plan/node.ts";
import type { Producer } from "../plan/plan.ts";
import { edgeName } from "../plan/typed-plan.ts";
import type { Task } from "./task.ts";

/** Adds a change to the output channel that its key selects. */
type Send = (
  key: Key | undefined,
  row: unknown,
  time: number,
  version?: ChannelVersion,
  weight?: Weight,
) => void;

/** The output channels from one instance of a producer to one input of a consumer. */
export interface OpenRoute {
  /** Undefined where the consumer finds the key itself. */
  keyOf(row: unknown, version: ChannelVersion | undefined): Key | undefined;
  readonly send: Send;
}

/** Opens the output channels to all instances of a consumer. */
export function openRoute(task: Task, producer: Producer, consumer: Consumer, side: Side): OpenRoute {
  const { topology, thread, bytesAheadOfSink } = task.environment;
  const maxBytes =
    consumer.role === "sink"
      ? bytesAheadOfSink / topology.sinksBeside(consumer) / topology.channelsInto(consumer).length
      : 0;
  const outputChannels = topology
    .channelsFrom(producer, thread, consumer, side)
    .map((channel) => task.openOutputChannel(channel, maxBytes));

  if (consumer.role === "sink") {
    return sinkRoute(task, consumer, outputChannels[0] as OutputChannel);
  }

  const { to, keyOf } = consumer.definition.route(side, task.contextOf(consumer));
  if (to === "all") {
    const send: Send = (key, row, time, version, weight) => {
      for (const outputChannel of outputChannels) {
        outputChannel.add(key, row, time, version, weight);
      }
    };
    return { keyOf, send };
  }

  const byKey = (key: Key): number => partitionOf(keyGroup(key), outputChannels.length);
  const byEpoch = (): number => (task.epoch + thread) % outputChannels.length;
  const choose = outputChannels.length === 1 ? () => 0 : to === "key" ? byKey : byEpoch;
  return {
    keyOf,
    send: (key, row, time, version, weight) =>
      (outputChannels[choose(key as Key)] as OutputChannel).add(key, row, time, version, weight),
  };
}

/** A sink reads a change's key from its row. The key is computed here only if a `RetractionStore` must store it. */
function sinkRoute(task: Task, node: SinkNode, outputChannel: OutputChannel): OpenRoute {
  const { typed, topology } = task.environment;
  const name = topology.plan.nameOf(node);
  const { key, leftOut = [] } = typed.sinks[name] ?? {};
  const isKept = key !== undefined && typed.keptEdges.includes(edgeName(name, 0));

  return {
    keyOf: isKept ? groupKeyReader(key, task.contextOf(node)) : () => undefined,
    send(rowKey, row, _time, version, weight): void {
      const kept = leftOut.length === 0 ? row : without(decoded(row), leftOut);
      const sent = weight === -1 && isCopyingLarge() ? withoutLargeValues(decoded(kept), key ?? []) : kept;
      outputChannel.add(rowKey, sent, undefined, version, weight);
    },
  };
}

/** A sink retracts the row that it has stored under a key and a version, so a retraction needs no other values. */
function withoutLargeValues(row: unknown, key: readonly string[]): unknown {
  const isLarge = (value: unknown): boolean =>
    (typeof value === "string" || value instanceof Uint8Array) && value.length >= LARGE_BYTES;
  const names = isPlainObject(row) ? Object.keys(row).filter((name) => isLarge(row[name])) : [];
  const dropped = names.filter((name) => !key.includes(name));
  return without(row, dropped);
}

function without(row: unknown, columns: readonly string[]): unknown {
  const hasAny = isPlainObject(row) && columns.some((name) => Object.hasOwn(row, name));
  return hasAny ? Object.fromEntries(Object.entries(row).filter(([name]) => !columns.includes(name))) : row;
}

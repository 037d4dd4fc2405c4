import { isUtf8 } from "node:buffer";
import { NO_TIME, type Source, type SourceContext, type SourceRead } from "../../connector.ts";
import type { KafkaBytes, KafkaMessage, StreamRequest } from "./options.ts";
import { describeOffset, jsonOf, textOf, UnreadableRecord } from "./payload.ts";
import { checkPosition, firstPosition, type TopicPosition } from "./position.ts";
import type { TopicAddress } from "./settings.ts";
import { type KafkaRecord, Topic } from "./topic.ts";
import { TopicReader } from "./topic-reader.ts";

/** A topic's records as events. Reads with different `from` options have different addresses, so these all agree. */
export function streamSource(
  address: TopicAddress,
  reads: readonly SourceRead<StreamRequest>[],
): Source<TopicPosition> {
  let topicReader: TopicReader | undefined;

  return {
    async check(position): Promise<[]> {
      using topic = new Topic(address);
      await checkPosition(topic, position);
      return [];
    },
    async run(context, last): Promise<void> {
      using topic = new Topic(address);
      const position = last ?? (await firstPosition(topic, reads[0]?.request.from ?? "earliest"));
      topicReader = new TopicReader(topic, context, position, await checkPosition(topic, position));
      if (last === undefined) {
        context.checkpoint(position);
      }

      await context.start();
      await topicReader.follow({ take: (record) => emitRecord(context, reads, record) });
    },
    progress: () => topicReader?.progress() ?? {},
  };
}

function emitRecord(
  context: SourceContext<TopicPosition>,
  reads: readonly SourceRead<StreamRequest>[],
  record: KafkaRecord,
): true {
  let problem: string | undefined;

  for (const [index, { request }] of reads.entries()) {
    try {
      context.outputs[index]?.(eventOf(record, request), NO_TIME);
    } catch (error) {
      if (!(error instanceof UnreadableRecord)) {
        throw error;
      }
      problem = error.message;
    }
  }

  if (problem !== undefined) {
    context.reject(record.value?.toString() ?? null, `${describeOffset(record)}: ${problem}`);
  }
  return true;
}

function eventOf(record: KafkaRecord, { format, metadata }: StreamRequest): unknown {
  const text = record.value === null ? null : textOf(record.value);
  // Empty text is not JSON, so an empty value is taken for a tombstone.
  const value = format === "text" ? text : jsonOf(text || "null");
  if (metadata) {
    return withMetadata(record, value);
  }
  if (value === null) {
    throw new UnreadableRecord("its value is null. The option metadata: true reads such records too");
  }
  return value;
}

/** A record as `metadata: true` gives it, with its decoded `value`. */
export function withMetadata(record: KafkaRecord, value: unknown): KafkaMessage<unknown> {
  const { key, partition, offset, timestamp } = record;
  const headers = Map.groupBy(record.headers, ([name]) => String(name))
    .entries()
    .map(([name, pairs]) => {
      const values = pairs.map(([, bytes]) => textOrBytes(bytes));
      return [name, values.length === 1 ? values[0] : values];
    });
  return { key: textOrBytes(key), value, headers: Object.fromEntries(headers), partition, offset, timestamp };
}

/** Small binary integers are valid UTF-8 too, so a zero byte also marks bytes as binary. */
function textOrBytes(bytes: Buffer | null): KafkaBytes {
  if (bytes === null) {
    return null;
  }
  return isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : new Uint8Array(bytes);
}

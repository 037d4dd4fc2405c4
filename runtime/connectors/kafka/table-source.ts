import type { Column, Coroutine, Schema, Source, SourceContext, SourceRead } from "../../connector.ts";
import { aheadOfClock, failurePoint, JobError } from "../../connector.ts";
import { ChangeReader } from "./debezium/change.ts";
import { DebeziumTable } from "./debezium/table.ts";
import type { KafkaTableRequest } from "./options.ts";
import { describeOffset, hasContent, UnreadableRecord } from "./payload.ts";
import { checkPosition, firstPosition, type TopicPosition } from "./position.ts";
import type { TopicAddress } from "./settings.ts";
import { Topic } from "./topic.ts";
import { type RecordHandler, TopicReader } from "./topic-reader.ts";

interface TablePosition extends TopicPosition {
  /** What was known of the columns when the job first started. It decides how keys compare, so it never changes. */
  readonly columns: readonly Column[];
  /** The time of each partition's last change. */
  readonly times: readonly number[];
}

const CANNOT_SKIP = "The job has stopped, since skipping a change would leave the table wrong.";

/** A topic of Debezium's change events as a table. What it holds at the first start loads as the snapshot. */
export function tableSource(
  address: TopicAddress,
  request: KafkaTableRequest,
  reads: readonly SourceRead<unknown>[],
): Source<TablePosition> {
  const reader = new ChangeReader(request);
  let columns: readonly Column[] = [];
  let topicReader: TopicReader | undefined;

  return {
    async check(position): Promise<Schema[]> {
      using topic = new Topic(address);
      await checkPosition(topic, position);

      columns = position?.columns ?? (await sampleColumns(topic, reader));
      return reads.map(() => schemaOf(columns, request));
    },
    *replay(context): Coroutine {
      yield* new DebeziumTable(context, address).copy.replay();
    },
    async run(context, last): Promise<void> {
      using topic = new Topic(address);
      const position = last ?? { ...(await firstPosition(topic, "earliest")), columns, times: [] };
      topicReader = new TopicReader(topic, context, position, await checkPosition(topic, position));
      if (last === undefined) {
        noteLostStart(topic, context, position);
        context.checkpoint(position);
      }

      await readTable(topicReader, position, reader, request);
    },
    progress: () => topicReader?.progress() ?? {},
  };
}

/**
 * Loads the snapshot if the job has not started, and then follows the topic.
 *
 * A change's time is its commit time, raised where needed so that its partition's times never go back. A commit time
 * that is too far ahead of the clock is replaced by the partition's time, because it would otherwise raise the times
 * of all later changes.
 */
async function readTable(
  topicReader: TopicReader,
  position: TablePosition,
  reader: ChangeReader,
  { idleAfter = Number.POSITIVE_INFINITY, maxAhead }: KafkaTableRequest,
): Promise<void> {
  const { topic, context, drainedAt } = topicReader;
  const isAhead = aheadOfClock(maxAhead);
  const times = [...position.times];
  const timeOf = (partition: number): number => times[partition] ?? Number.NEGATIVE_INFINITY;
  const readUpTo = (delay: number): number =>
    Math.min(...drainedAt.map((time, partition) => Math.max(timeOf(partition), time - delay)));
  const table = new DebeziumTable(context, topic, () => readUpTo(0));

  const handler: RecordHandler = {
    take(record, mayWait): boolean | Coroutine {
      try {
        const change = reader.read(record);
        if (change === undefined) {
          return true;
        }
        const isPlausible = !isAhead(change.time);
        const earliest = Math.max(timeOf(record.partition), context.watermark + 1);
        const time = isPlausible ? Math.max(change.time, earliest) : earliest;
        times[record.partition] = time;

        const taken = table.apply(change, time, mayWait);
        if (!isPlausible && taken !== false) {
          context.countAhead();
        }
        return taken;
      } catch (error) {
        const where = `${topic.subject}, ${describeOffset(record)}`;
        throw error instanceof UnreadableRecord
          ? new JobError("fatal", `${where}: ${error.message}. ${CANNOT_SKIP}`)
          : error;
      }
    },
    settle(): void {
      if (context.started) {
        context.advance(readUpTo(idleAfter) - 1);
      }
    },
    extend: (reached): TablePosition => ({
      ...position,
      ...reached,
      times: reached.offsets.map((_, partition) => timeOf(partition)),
    }),
  };

  if (!context.started) {
    failurePoint("snapshot-begun");
    await topicReader.catchUp(handler);
    if (context.signal.aborted) {
      return;
    }
    await context.start(function* (time) {
      yield* table.copy.publish(time);
      context.splits.settle(drainedAt);
      context.advance(time - 1);
    });
  }
  await topicReader.follow(handler);
}

/** With the `columns` option, every row has exactly those. Without it, a message may bring any. */
function schemaOf(known: readonly Column[], { columns }: KafkaTableRequest): Schema {
  if (columns === undefined) {
    return { columns: known, exact: false };
  }
  return {
    columns: columns.map((name) => known.find((column) => column.name === name) ?? { name }),
    exact: true,
  };
}

/** The columns whose types are known, from the `types` option and from the schema of a partition's last message. */
async function sampleColumns(topic: Topic, reader: ChangeReader): Promise<Column[]> {
  const metadata = await topic.metadata();
  for (const partition of metadata.leaders.keys()) {
    const record = await topic.last(metadata, partition, ({ value }) => hasContent(value));
    if (record !== undefined) {
      return reader.columnsOf(record);
    }
  }
  return reader.columnsOf(undefined);
}

function noteLostStart(topic: Topic, context: SourceContext, { offsets }: TopicPosition): void {
  if (offsets.some((offset) => offset > 0)) {
    context.log(
      `${topic.subject}: its oldest records are gone. Unless it is only compacted, the table lacks the rows ` +
        "that have not changed since. Have Debezium take a snapshot to bring them back.",
    );
  }
}

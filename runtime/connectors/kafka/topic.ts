import type { Buffer } from "node:buffer";
import { ConnectionPool, Consumer, IS_CONTROL, type RecordsBatch } from "@platformatic/kafka";
import { JobError } from "../../connector.ts";
import { clientOptions } from "./client.ts";
import { isUnknownTopic, kafkaError } from "./errors.ts";
import type { KafkaSettings, TopicAddress } from "./settings.ts";

/** One committed record. */
export interface KafkaRecord {
  readonly partition: number;
  readonly offset: number;
  readonly timestamp: number;
  readonly key: Buffer | null;
  readonly value: Buffer | null;
  readonly headers: readonly (readonly [name: Buffer | null, value: Buffer | null])[];
}

/** What a fetch gave for one partition. */
export interface FetchedPartition {
  readonly partition: number;
  readonly records: readonly KafkaRecord[];
  /** The offset to fetch next. It is past transaction markers, aborted records and the gaps that compaction leaves. */
  readonly next: number;
  /** The offset of the first record of a transaction that is still open, or else `end`. */
  readonly stable: number;
  readonly end: number;
}

/** A topic as the brokers describe it. */
export interface TopicMetadata {
  /** Differs from that of an earlier topic with the same name. */
  readonly id: string;
  /** The broker that leads each partition. */
  readonly leaders: readonly number[];
  readonly replicas: number;
}

const READ_UNCOMMITTED = 0;
const READ_COMMITTED = 1;
const BOUNDS = {
  start: { timestamp: -2n, isolationLevel: READ_UNCOMMITTED },
  stable: { timestamp: -1n, isolationLevel: READ_COMMITTED },
  end: { timestamp: -1n, isolationLevel: READ_UNCOMMITTED },
} as const;

const UNKNOWN_EPOCH = -1;
const HAS_APPEND_TIME = 1 << 3;
const LONGEST_WAIT_MS = 300;
/** A larger batch is no obstacle: a broker always sends the first batch of a response whole. */
const PARTITION_BYTES = 512 * 1024;
const FETCH_BYTES = 4 * 1024 * 1024;

/** Reads a topic's committed records by offset, and joins no consumer group. Failures are `JobError`s. */
export class Topic implements TopicAddress, Disposable {
  readonly settings: KafkaSettings;
  readonly name: string;
  readonly subject: string;
  readonly #consumer: Consumer;
  /** A broker answers in order, so a fetch that waits for records must not share its connection. */
  readonly #fetchConnections: ConnectionPool;

  constructor({ settings, name, subject }: TopicAddress) {
    const options = clientOptions(settings);
    this.name = name;
    this.subject = subject;
    this.settings = settings;
    this.#consumer = new Consumer({ ...options, groupId: "unused" });
    this.#consumer.topics.track(name);
    this.#fetchConnections = new ConnectionPool(options.clientId, options);
  }

  /** Undefined if there is no such topic. The answer may be a few seconds old. */
  async find(): Promise<TopicMetadata | undefined> {
    const answer = await this.#consumer
      .metadata({ topics: [this.name] })
      .catch((error) => (isUnknownTopic(error) ? undefined : this.#fail(error)));

    const { id, partitions = [] } = answer?.topics.get(this.name) ?? {};
    const replicas = partitions[0]?.replicas.length ?? 1;
    return id === undefined ? undefined : { id, leaders: partitions.map(({ leader }) => leader), replicas };
  }

  /** Like `find`, for a topic that must exist. */
  async metadata(): Promise<TopicMetadata> {
    const metadata = await this.find();
    if (metadata === undefined) {
      const where = `Kafka at ${this.settings.brokers.join(",")}`;
      throw new JobError(
        "settings",
        `${this.subject}: ${where} has no such topic. Create it, or correct its name.`,
      );
    }
    return metadata;
  }

  /** Each partition's first offset, last stable offset or end offset. */
  async offsets(bound: keyof typeof BOUNDS): Promise<number[]> {
    const offsets = await this.#consumer
      .listOffsets({ topics: [this.name], ...BOUNDS[bound] })
      .catch((error) => this.#fail(error));
    return (offsets.get(this.name) ?? []).map(Number);
  }

  /**
   * Reads on from `offsets`, which are of partitions with one leader, and waits a moment if there is nothing.
   * A partition that has not changed since the last fetch may be left out. Only one fetch may be open for a leader.
   */
  async fetch(metadata: TopicMetadata, offsets: ReadonlyMap<number, number>): Promise<FetchedPartition[]> {
    const partitions = [...offsets].map(([partition, offset]) => ({
      partition,
      fetchOffset: BigInt(offset),
      partitionMaxBytes: PARTITION_BYTES,
      currentLeaderEpoch: UNKNOWN_EPOCH,
      lastFetchedEpoch: UNKNOWN_EPOCH,
    }));
    const { responses } = await this.#consumer
      .fetch({
        node: metadata.leaders[partitions[0]?.partition ?? 0] as number,
        topics: [{ topicId: metadata.id, partitions }],
        isolationLevel: READ_COMMITTED,
        maxWaitTime: LONGEST_WAIT_MS,
        maxBytes: FETCH_BYTES,
        connectionPool: this.#fetchConnections,
      })
      .catch((error) => this.#fail(error));

    return (responses[0]?.partitions ?? []).map(({ partitionIndex: partition, records, ...bounds }) => {
      const from = offsets.get(partition) as number;
      const last = records?.at(-1);
      return {
        partition,
        records: (records ?? []).flatMap((batch) => recordsOf(batch, partition, from)),
        next: last === undefined ? from : Number(last.firstOffset) + last.lastOffsetDelta + 1,
        stable: Number(bounds.lastStableOffset),
        end: Number(bounds.highWatermark),
      };
    });
  }

  /** The last committed record of a partition that passes a test. */
  async last(
    metadata: TopicMetadata,
    partition: number,
    test: (record: KafkaRecord) => boolean,
  ): Promise<KafkaRecord | undefined> {
    const start = (await this.offsets("start"))[partition] as number;
    let end = (await this.offsets("stable"))[partition] as number;

    for (let span = 8; end > start; span *= 2) {
      const from = Math.max(start, end - span);
      let found: KafkaRecord | undefined;
      for (let offset = from; offset < end; ) {
        const [fetched] = await this.fetch(metadata, new Map([[partition, offset]]));
        found = fetched?.records.findLast(test) ?? found;
        offset = fetched?.next ?? offset;
      }
      if (found !== undefined) {
        return found;
      }
      end = from;
    }
    return undefined;
  }

  /** Closes its connections without waiting, since a broker that hangs would never answer. */
  [Symbol.dispose](): void {
    void Promise.allSettled([this.#consumer.close(), this.#fetchConnections.close()]);
  }

  #fail(error: unknown): never {
    throw kafkaError(error, this.subject, this.settings);
  }
}

/** A batch's records from the offset `from` on. The library has already emptied the batches of aborted transactions. */
function recordsOf(batch: RecordsBatch, partition: number, from: number): KafkaRecord[] {
  if (batch.attributes & IS_CONTROL) {
    return [];
  }

  const [firstOffset, firstTimestamp] = [Number(batch.firstOffset), Number(batch.firstTimestamp)];
  const appendTime = batch.attributes & HAS_APPEND_TIME ? Number(batch.maxTimestamp) : undefined;
  return batch.records
    .filter(({ offsetDelta }) => firstOffset + offsetDelta >= from)
    .map(({ offsetDelta, timestampDelta, key, value, headers }) => ({
      partition,
      offset: firstOffset + offsetDelta,
      timestamp: appendTime ?? firstTimestamp + Number(timestampDelta),
      key,
      value,
      headers,
    }));
}

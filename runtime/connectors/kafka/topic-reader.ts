import { addAbortListener } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { type Coroutine, JobError, type SourceContext, type SourceProgress } from "../../connector.ts";
import { checkPosition, offsetsIn, type TopicPosition } from "./position.ts";
import { type StallWatcher, watchStalls } from "./stall-warnings.ts";
import type { FetchedPartition, KafkaRecord, Topic, TopicMetadata } from "./topic.ts";

/** Takes the records that a `TopicReader` reads. */
export interface RecordHandler {
  /**
   * Called inside a transaction. While `mayWait` is true, it may give false if it first needs a record from
   * another partition. The record is then offered again. It gives a `Coroutine` for a record that has many effects.
   */
  take(record: KafkaRecord, mayWait: boolean): boolean | Coroutine;
  /** Lets it advance its watermark, before each checkpoint and a few times a second. */
  settle?(): void;
  /** Makes the source's position from the topic's, if the source stores more than the offsets. */
  extend?(position: TopicPosition): unknown;
}

/** A fetch from one leader, from when it is sent until its answer has been consumed. */
interface PendingFetch {
  readonly partitions: readonly number[];
  readonly sentAt: number;
  readonly answer: Promise<FetchedPartition[]>;
  isAnswered: boolean;
}

const ONE_STEP: Coroutine = [undefined];
const NOT_DRAINED = Number.NEGATIVE_INFINITY;
/** Records that were sent in order to two partitions are assumed to arrive at most this long out of order. */
const LONGEST_SKEW_MS = 5000;
const WAITING_PAUSE_MS = 20;

/** Reads all partitions of a topic into a source's transactions, with one fetch open for each leader. */
export class TopicReader {
  /** As for `Splits.settle`. */
  readonly drainedAt: number[];
  readonly topic: Topic;
  readonly context: SourceContext;
  readonly #id: string;
  /** The end offsets that the partitions had when it was opened. Once it reaches them, it has caught up. */
  readonly #initialEnds: readonly number[];
  readonly #ends: number[];
  readonly #noteStalls: StallWatcher;
  /** The open fetch of each leader, the oldest first. */
  readonly #requests = new Map<number, PendingFetch>();
  /** The partitions whose next record the handler has put off, with the time at which it first did. */
  readonly #waiting = new Map<number, number>();
  #offsets: number[];
  #wake: () => void = () => undefined;

  /** `ends` are what `checkPosition` gave for `position`. */
  constructor(topic: Topic, context: SourceContext, position: TopicPosition, ends: readonly number[]) {
    this.topic = topic;
    this.context = context;
    this.#id = position.id;
    this.#offsets = [...position.offsets];
    this.drainedAt = ends.map(() => NOT_DRAINED);
    this.#initialEnds = ends;
    this.#noteStalls = watchStalls(topic.subject, context, ends);
    this.#ends = [...ends];
  }

  /** Reads all that the topic held at the start, or until the job stops. */
  catchUp(handler: RecordHandler): Promise<void> {
    const isBehind = (end: number, partition: number): boolean => (this.#offsets[partition] ?? 0) < end;
    return this.#readWhile(handler, () => this.#initialEnds.some(isBehind));
  }

  /** Reads until the job stops. */
  async follow(handler: RecordHandler): Promise<void> {
    this.context.connected();
    await this.catchUp(handler);
    if (!this.context.signal.aborted) {
      this.context.caughtUp();
    }
    await this.#readWhile(handler, () => true);
  }

  progress(): SourceProgress {
    const partitions = this.#offsets.map((offset, partition) => ({
      name: `${this.topic.name}-${partition}`,
      position: String(offset),
      lagRows: Math.max(0, (this.#ends[partition] ?? 0) - offset),
      watermark: this.context.splits.watermarkOf(partition),
    }));
    return { partitions, lagRows: partitions.reduce((sum, { lagRows }) => sum + lagRows, 0) };
  }

  get #position(): TopicPosition {
    return { id: this.#id, offsets: [...this.#offsets] };
  }

  async #readWhile(handler: RecordHandler, condition: () => boolean): Promise<void> {
    const { signal } = this.context;
    using _listener = addAbortListener(signal, () => this.#wake());

    while (!signal.aborted && condition()) {
      this.#sendRequests(await this.topic.metadata());
      const [leader, request] = this.#requests.entries().find(([, { isAnswered }]) => isAnswered) ?? [];
      if (leader !== undefined && request !== undefined) {
        this.#requests.delete(leader);
        await this.#consume(request, handler);
      } else if (!signal.aborted) {
        await new Promise<void>((resolve) => {
          this.#wake = resolve;
        });
      }
    }
  }

  #sendRequests(metadata: TopicMetadata): void {
    this.#offsets = offsetsIn(this.topic, metadata, this.#position);
    for (const partition of this.#offsets.keys()) {
      this.drainedAt[partition] ??= NOT_DRAINED;
    }

    // A partition whose leader has just changed may still be in the old leader's fetch.
    const asked = new Set(this.#requests.values().flatMap(({ partitions }) => partitions));
    const unasked = metadata.leaders.keys().filter((partition) => !asked.has(partition));
    const byLeader = Map.groupBy(unasked, (partition) => metadata.leaders[partition] as number);
    for (const [leader, partitions] of byLeader) {
      this.#requests.getOrInsertComputed(leader, () => this.#request(metadata, partitions));
    }
  }

  #request(metadata: TopicMetadata, partitions: readonly number[]): PendingFetch {
    const offsets = new Map(partitions.map((partition) => [partition, this.#offsets[partition] as number]));
    const sentAt = Date.now();
    const request = { partitions, sentAt, answer: this.topic.fetch(metadata, offsets), isAnswered: false };
    const answered = (): void => {
      request.isAnswered = true;
      this.#wake();
    };
    request.answer.then(answered, answered);
    return request;
  }

  async #consume({ partitions, sentAt, answer }: PendingFetch, handler: RecordHandler): Promise<void> {
    const context = this.context;
    const fetched = await answer.catch((error) => this.#explain(error));
    for (const { partition, end } of fetched) {
      this.#ends[partition] = end;
    }
    const noteDrained = (partition: number): void => {
      const isDrained = (this.#offsets[partition] as number) >= (this.#ends[partition] ?? 0);
      this.drainedAt[partition] = isDrained ? sentAt : NOT_DRAINED;
    };
    partitions.forEach(noteDrained);

    for (const part of fetched.filter(({ partition, next }) => next > (this.#offsets[partition] as number))) {
      await context.ready();
      this.#offsets[part.partition] = await this.#handle(part, handler);
      if (context.signal.aborted) {
        return;
      }
      noteDrained(part.partition);
      this.#settle(handler, true);
    }

    this.#settle(handler, false);
    this.#noteStalls(fetched, this.drainedAt);
    if (this.#waiting.size > 0) {
      await sleep(WAITING_PAUSE_MS);
    }
  }

  /** Throws a fetch's error. A broker says only that an offset is out of range, so this first looks for the cause. */
  async #explain(error: unknown): Promise<never> {
    if (error instanceof JobError && error.kind === "fatal") {
      await checkPosition(this.topic, this.#position);
    }
    throw error;
  }

  /** Passes records to the handler, and gives the offset of the first that it has not taken. */
  async #handle({ partition, records, next }: FetchedPartition, handler: RecordHandler): Promise<number> {
    const context = this.context;
    let waitingSince = this.#waiting.get(partition);
    this.#waiting.delete(partition);
    context.splits.current = partition;

    for (const record of records) {
      context.begin();
      const mayWait = waitingSince === undefined || this.#mayHaveMore(partition, waitingSince);
      const taken = handler.take(record, mayWait);
      if (taken === false) {
        this.#waiting.set(partition, waitingSince ?? Date.now());
        return record.offset;
      }
      waitingSince = undefined;

      for (const _ of taken === true ? ONE_STEP : taken) {
        const pause = context.ready();
        if (pause !== undefined) {
          await pause;
          if (context.signal.aborted) {
            return record.offset;
          }
        }
      }
    }
    return next;
  }

  /** Whether another partition may yet give a record that was sent before `time`. */
  #mayHaveMore(partition: number, time: number): boolean {
    return this.drainedAt.some(
      (drainedAt, other) =>
        other !== partition && !this.#waiting.has(other) && drainedAt < time + LONGEST_SKEW_MS,
    );
  }

  #settle(handler: RecordHandler, hasMoved: boolean): void {
    const context = this.context;
    handler.settle?.();

    const hasAdvanced = context.splits.settle(this.drainedAt);
    if (hasAdvanced) {
      context.begin();
    }
    if (hasMoved || hasAdvanced) {
      context.checkpoint(handler.extend?.(this.#position) ?? this.#position);
    }
  }
}

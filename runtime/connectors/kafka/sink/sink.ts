import type { EpochOutput, Sink, SinkContext, SinkHistory } from "../../../connector.ts";
import { failurePoint, JobError, MarkerRules } from "../../../connector.ts";
import type { SinkRequest } from "../options.ts";
import type { TopicAddress } from "../settings.ts";
import { Topic } from "../topic.ts";
import { type LatestMarker, MarkerTopic, markerName } from "./marker-topic.ts";
import { RequestLimit, TransactionalProducer } from "./producer.ts";
import { recordsOf } from "./records.ts";

/** A backlog of epochs is committed about this often, so that its transaction does not time out. */
const COMMIT_INTERVAL_MS = 1000;

const AFRESH = "To write all of the job's output again, run livejoin drop and start the job.";
const RECREATED = `it was deleted and created again, so what this job wrote is gone. ${AFRESH}`;
const MARKER_BEHIND =
  "its marker topic lacks this job's last delivery. That topic was deleted, the brokers lost records, or these " +
  `are other brokers. ${AFRESH}`;
const UNKNOWN_OUTPUT =
  "it holds output of this job that this state folder knows nothing of. The state folder was lost or restored " +
  "from an old backup, or this is a second copy of the job. Name the newest folder with --state. To write the " +
  "job's output again after what the topic holds, start once with --rebuild.";

/** What a sink holds from `open` to `close`. */
interface OpenSink {
  readonly topic: Topic;
  readonly markers: MarkerTopic;
  readonly producer: TransactionalProducer;
}

/**
 * Writes whole epochs to a topic, exactly once. Each transaction also writes the marker that names its last epoch.
 * Opening fences the previous producer, so the marker that is read after that is sure to match what the topic holds.
 */
export class KafkaSink implements Sink<null> {
  readonly #target: TopicAddress;
  readonly #request: SinkRequest;
  readonly #context: SinkContext;
  readonly #rules: MarkerRules;
  readonly #limit = new RequestLimit();
  #session: OpenSink | undefined;
  /** The id that the brokers gave the topic, as `open` found it. */
  #topicId = "";
  #hasClaimed = false;

  constructor(target: TopicAddress, request: SinkRequest, context: SinkContext) {
    this.#target = target;
    this.#request = request;
    this.#context = context;
    this.#rules = new MarkerRules(context);
  }

  async check(history: SinkHistory): Promise<undefined> {
    await this.inspect(history);
  }

  async inspect(history: SinkHistory | undefined): Promise<void> {
    if (this.#context.input === "table" && this.#request.key === undefined) {
      const reason =
        "Kafka keeps order only among records with one key. Name the columns that identify a row.";
      throw new JobError(
        "settings",
        `${this.#target.subject}: a table needs the key option, since ${reason}`,
      );
    }

    using topic = new Topic(this.#target);
    using markers = this.#markers();
    const { id } = await topic.metadata();
    const latest = await markers.read();
    if (history !== undefined) {
      this.#heldEpochs(history, id, latest);
    }
  }

  async open(history: SinkHistory): Promise<number> {
    this.#session = { topic: new Topic(this.#target), markers: this.#markers(), producer: this.#producer() };
    const { topic, markers, producer } = this.#session;

    const { id, replicas } = await topic.metadata();
    this.#topicId = id;
    // The marker is compared before fencing too, so that a job that will be refused does not abort the rightful one.
    this.#heldEpochs(history, id, await markers.read());
    await markers.ensure(replicas);

    await producer.begin();
    const held = this.#heldEpochs(history, id, await markers.readFinal());
    const claim = this.#rules.markerAt(history.pending[held - 1] ?? history.delivered);
    await producer.prepare(markers.record(claim, id));
    await producer.commit();
    // Wait until the commit is visible. Before that, a reconnect would read the old owner and take itself for fenced.
    await markers.readFinal();
    this.#hasClaimed = true;
    return held;
  }

  async deliver(epochs: readonly EpochOutput[]): Promise<null> {
    const { topic, markers, producer } = this.#session as OpenSink;
    if ((await topic.metadata()).id !== this.#topicId) {
      throw new JobError("transient", `${topic.subject}: it was created again, so it is examined again.`);
    }

    const options = { ...this.#request, ...this.#target, job: this.#context.job.name };
    let commitAt = Date.now() + COMMIT_INTERVAL_MS;
    for (const epoch of epochs) {
      await producer.write(recordsOf(epoch, options));
      if (epoch === epochs.at(-1) || Date.now() >= commitAt) {
        await producer.prepare(markers.record(this.#rules.markerAt(epoch), this.#topicId));
        failurePoint("mid-delivery");
        await producer.commit();
        commitAt = Date.now() + COMMIT_INTERVAL_MS;
      }
    }
    return null;
  }

  async close(): Promise<void> {
    const session = this.#session;
    this.#session = undefined;
    session?.topic[Symbol.dispose]();
    session?.markers[Symbol.dispose]();
    await session?.producer.close();
  }

  async drop(): Promise<void> {
    using markers = this.#markers();
    if ((await markers.read()).marker?.stateId === this.#context.job.stateId) {
      // Beginning a transaction aborts any that a crash left open, which would hold up the topic's consumers.
      const producer = this.#producer();
      await producer.begin().finally(() => producer.close());
      await markers.delete();
    }
  }

  /** Returns the number of pending epochs that the topic holds, or throws if the job must not write to it. */
  #heldEpochs(history: SinkHistory, topicId: string, { marker, isFinal }: LatestMarker): number {
    if (this.#hasClaimed && marker !== undefined && this.#rules.isFenced(marker)) {
      throw this.#refusal("a second copy of this job has taken the topic over. Run only one.");
    }

    // The marker outlives a topic that is deleted. That is harmless only if this state never wrote to the old one.
    const isForOldTopic = marker?.commit && marker.topicId !== topicId;
    if (isForOldTopic && marker.stateId === this.#context.job.stateId) {
      throw this.#refusal(RECREATED);
    }

    const verdict = this.#rules.compare(history, isForOldTopic && !history.delivered ? undefined : marker);
    if (verdict.action !== "refuse") {
      return verdict.held;
    }
    if (verdict.conflict !== "behind" && verdict.conflict !== "lost-marker") {
      throw this.#refusal(UNKNOWN_OUTPUT);
    }
    // An undecided transaction may hold the missing marker. If so, `open` compares again once that has ended.
    if (isFinal) {
      throw this.#refusal(MARKER_BEHIND);
    }
    return 0;
  }

  #refusal(problem: string): JobError {
    return new JobError("fatal", `${this.#target.subject}: ${problem}`);
  }

  #producer(): TransactionalProducer {
    const transactionalId = markerName(this.#context.job.name, this.#target.name);
    return new TransactionalProducer(
      this.#target,
      transactionalId,
      this.#request.transactionTimeout,
      this.#limit,
    );
  }

  #markers(): MarkerTopic {
    return new MarkerTopic(this.#target, this.#context.job.name);
  }
}

import type { Buffer } from "node:buffer";
import { compatibilityPartitioner, type MessageToProduce, Producer } from "@platformatic/kafka";
import { JobError } from "../../../connector.ts";
import { transactionalOptions } from "../client.ts";
import { hasCode, kafkaError } from "../errors.ts";
import type { TopicAddress } from "../settings.ts";
import type { OutgoingRecord } from "./records.ts";

export type ProducerMessage = MessageToProduce<Buffer, Buffer, Buffer, Buffer>;
type ProducerTransaction = Awaited<ReturnType<Producer["beginTransaction"]>>;

/** All of a request's records may end up in one partition's batch, and by default a topic takes batches of up to 1 MiB. */
const REQUEST_BYTES = 512 * 1024;
const RECORD_OVERHEAD_BYTES = 24;

/** After a refusal, a request is cut to this fraction of its size. Each refusal costs a transaction, so the steps are large. */
const FRACTION_AFTER_REFUSAL = 1 / 4;

/** The most bytes in one request. It outlives a `TransactionalProducer`, which lowers it when the topic refuses a batch. */
export class RequestLimit {
  bytes: number = REQUEST_BYTES;
}

/** A transactional producer. Failures are `JobError`s, and after one it must be closed. */
export class TransactionalProducer {
  readonly #target: TopicAddress;
  readonly #producer: Producer;
  readonly #limit: RequestLimit;
  #transaction: ProducerTransaction | undefined;
  #messages: ProducerMessage[] = [];
  #bytes = 0;
  /** Counts the requests. Records without a key go to the partition of this number, so each request fills one batch. */
  #requests = 0;

  constructor(
    target: TopicAddress,
    transactionalId: string,
    timeout: number,
    limit: RequestLimit = new RequestLimit(),
  ) {
    this.#limit = limit;
    this.#target = target;
    this.#producer = new Producer(transactionalOptions(target.settings, transactionalId, timeout));
  }

  /** The first call also fences all earlier producers with this id, and aborts what they left open. */
  async begin(): Promise<void> {
    this.#transaction ??= await this.#explained(this.#producer.beginTransaction());
  }

  /** Records with one key go to the partition that Kafka's Java client would choose. */
  async write(records: Iterable<OutgoingRecord>): Promise<void> {
    for (const record of records) {
      const bytes = (record.key?.length ?? 0) + (record.value?.length ?? 0) + RECORD_OVERHEAD_BYTES;
      if (this.#bytes + bytes > this.#limit.bytes) {
        await this.#flush();
      }
      this.#messages.push({
        topic: this.#target.name,
        ...record,
        ...(record.key ? {} : { partition: this.#requests }),
      });
      this.#bytes += bytes;
    }
  }

  /** Sends all that was written, and the marker. Neither can be read before `commit`. */
  async prepare(marker: ProducerMessage): Promise<void> {
    this.#messages.push(marker);
    await this.#flush();
  }

  async commit(): Promise<void> {
    await this.#explained((this.#transaction as ProducerTransaction).commit());
    this.#transaction = undefined;
  }

  /** Aborts any open transaction, which would otherwise hold up the topic's consumers until it timed out. */
  async close(): Promise<void> {
    await this.#transaction?.abort().catch(() => undefined);
    void this.#producer.close().catch(() => undefined);
  }

  async #flush(): Promise<void> {
    const [messages, bytes] = [this.#messages, this.#bytes];
    if (messages.length === 0) {
      return;
    }
    this.#messages = [];
    this.#bytes = 0;
    this.#requests = (this.#requests + 1) % 2 ** 30;

    await this.begin();
    const sent = (this.#transaction as ProducerTransaction).send({
      messages,
      partitioner: compatibilityPartitioner,
    });
    await this.#explained(
      sent.catch((error) => {
        throw hasCode(error, "MESSAGE_TOO_LARGE", "RECORD_LIST_TOO_LARGE")
          ? this.#tooLarge(messages, bytes)
          : error;
      }),
    );
  }

  /**
   * A refused batch cannot be sent again in parts: other partitions may have taken theirs, and the client library
   * has used up its sequence numbers. So the whole transaction is aborted, and retried in smaller requests.
   */
  #tooLarge(messages: readonly ProducerMessage[], bytes: number): JobError {
    const { subject, name } = this.#target;
    if (messages.filter((message) => message.topic === name).length <= 1) {
      const advice = "Raise its max.message.bytes, and start the job again. Its output is kept.";
      return new JobError(
        "fatal",
        `${subject}: the topic refused a record of about ${bytes} bytes as too large. ${advice}`,
      );
    }

    this.#limit.bytes = Math.floor(bytes * FRACTION_AFTER_REFUSAL);
    const remedy = `Batches now have at most ${this.#limit.bytes} bytes.`;
    return new JobError(
      "transient",
      `${subject}: a batch was larger than the topic's max.message.bytes. ${remedy}`,
    );
  }

  #explained<T>(request: Promise<T>): Promise<T> {
    const { subject, settings } = this.#target;
    return request.catch((error) => {
      if (hasCode(error, "PRODUCER_FENCED", "INVALID_PRODUCER_EPOCH")) {
        const causes =
          "It took longer than the sink's transactionTimeout, or a second copy of the job has started.";
        throw new JobError("transient", `${subject}: the brokers aborted a transaction. ${causes}`);
      }
      throw kafkaError(error, subject, settings);
    });
  }
}

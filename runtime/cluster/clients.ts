import { Producer } from "@platformatic/kafka";
import { clientOptions } from "../connectors/kafka/client.ts";
import { Topic } from "../connectors/kafka/topic.ts";
import { RecordWriter } from "./record-writer.ts";
import type { Cluster } from "./settings.ts";

/** How long a broker may wait for its replicas to acknowledge a write. */
const WRITE_TIMEOUT_MS = 15_000;

/** A process's connections to Kafka for one generation of the consumer group. */
export class Clients implements Disposable {
  readonly cluster: Cluster;
  /** Writes messages between processes and blobs, neither of which needs a transaction. */
  readonly writer: RecordWriter;
  readonly #producer: Producer;

  constructor(cluster: Cluster) {
    this.cluster = cluster;
    this.#producer = new Producer({
      ...clientOptions(cluster.kafka),
      idempotent: true,
      timeout: WRITE_TIMEOUT_MS,
    });
    this.writer = new RecordWriter(this.#producer);
  }

  /** Opens one of the cluster's topics for reading. The caller disposes of it. */
  open(kind: keyof Cluster["topics"]): Topic {
    return new Topic({ settings: this.cluster.kafka, name: this.cluster.topics[kind], subject: "--cluster" });
  }

  [Symbol.dispose](): void {
    release(this.#producer);
  }
}

/** Closes a client without waiting, since a broker that hangs would never answer. */
export function release(client: { close(): Promise<void> }): void {
  client.close().catch(() => undefined);
}

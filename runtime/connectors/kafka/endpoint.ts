import type {
  Destination,
  Endpoint,
  KeyedBy,
  Row,
  Source,
  SourceDefinition,
  SourceRead,
  Stream,
  Table,
} from "../../connector.ts";
import { defineSink, parseOptions, sourceStream, sourceTable } from "../../connector.ts";
import type { IfInferred, Narrowed } from "../row-type.ts";
import {
  type KafkaMessage,
  type KafkaSinkOptions,
  type KafkaStreamOptions,
  type KafkaTableOptions,
  SINK,
  STREAM,
  type StreamRequest,
  TABLE,
} from "./options.ts";
import {
  CONNECTION,
  checkTopic,
  type KafkaOptions,
  type KafkaSettings,
  parseSettings,
  type TopicAddress,
} from "./settings.ts";

/**
 * A Kafka cluster, whose topics can be read and written.
 *
 * @example
 * kafka("broker1:9092,broker2:9092").table<Order>("shop.public.orders");
 */
export function kafka(brokers: string | readonly string[], options?: KafkaOptions): Kafka {
  return new Kafka(brokers, options);
}

/** A Kafka cluster. The client library is loaded only in the threads that use it. */
export class Kafka {
  readonly #brokers: string | readonly string[];
  readonly #options: KafkaOptions;

  constructor(brokers: string | readonly string[], options: KafkaOptions | undefined) {
    this.#brokers = brokers;
    this.#options = parseOptions("kafka", CONNECTION, options) as KafkaOptions;
  }

  /**
   * A topic's committed records as events. One that cannot be read is counted and kept with its reason.
   *
   * @example
   * kafka(brokers).stream<Click>("clicks").withEventTime("at", { outOfOrder: "5s" });
   */
  stream<T = Row>(
    topic: string,
    options: KafkaStreamOptions & { readonly metadata: true },
  ): Stream<KafkaMessage<T>>;
  stream<T = Row>(topic: string, options?: KafkaStreamOptions): Stream<T>;
  stream(topic: string, options?: KafkaStreamOptions): Stream<unknown> {
    checkTopic("stream", topic);
    const request = parseOptions("stream", STREAM, options);
    const definition = this.#source<StreamRequest>(
      topic,
      request.from === "latest" ? "latest" : null,
      async (address, reads) => (await import("./stream-source.ts")).streamSource(address, reads),
    );
    return sourceStream(definition, { label: topic, settings: { kafka: topic, ...request }, request });
  }

  /**
   * A topic of Debezium's JSON change events as a table. What the topic already holds is its snapshot.
   *
   * @example
   * kafka(brokers).table<Order>("shop.public.orders", { types: { price: "decimal(2)" } });
   */
  table<T = Row, Column extends keyof T & string = never, Name extends string = never>(
    topic: IfInferred<Name, Name, string>,
    options?: KafkaTableOptions<NoInfer<T>, Column, Name>,
  ): Table<Narrowed<T, NoInfer<Column>>>;
  table(topic: string, options?: unknown): Table<unknown> {
    checkTopic("table", topic);
    const request = parseOptions("table", TABLE, options);
    const { columns, key, types } = request;
    const definition = this.#source(topic, request, async (address, reads) =>
      (await import("./table-source.ts")).tableSource(address, request, reads),
    );
    return sourceTable(definition, {
      label: topic,
      settings: { kafka: topic, columns, key, types },
      request,
    });
  }

  /**
   * Writes to an existing topic, exactly once for consumers that read only committed records.
   *
   * @example
   * details.to(kafka(brokers).sink("order-details", { key: "order_id", format: "debezium" }));
   */
  sink<const Key extends string = never>(
    topic: string,
    options?: KafkaSinkOptions<Key>,
  ): Destination<KeyedBy<NoInfer<Key>>> {
    checkTopic("sink", topic);
    const request = parseOptions("sink", SINK, options);
    const endpoint = this.#endpoint(`kafka sink "${topic}"`, topic, null);
    return defineSink({
      ...endpoint,
      label: topic,
      settings: { kafka: topic, format: request.format },
      key: request.key,
      create: async (context) => {
        const { KafkaSink } = await import("./sink/sink.ts");
        return new KafkaSink(this.#address(topic, endpoint), request, context);
      },
    });
  }

  /** Reads of one topic share a thread and its offsets if their `readSettings` are equal. */
  #source<Request>(
    topic: string,
    readSettings: unknown,
    create: (address: TopicAddress, reads: readonly SourceRead<Request>[]) => Promise<Source>,
  ): SourceDefinition<Request> {
    const endpoint = this.#endpoint(`kafka topic "${topic}"`, topic, readSettings);
    return { ...endpoint, create: (reads) => create(this.#address(topic, endpoint), reads) };
  }

  #address(name: string, endpoint: Endpoint): TopicAddress {
    return { settings: this.#settings(), name, subject: endpoint.name };
  }

  #endpoint(name: string, topic: string, readSettings: unknown): Endpoint {
    return {
      name,
      connectionSettings: `${this.#brokers} ${JSON.stringify(this.#options)}`,
      address: () => JSON.stringify(["kafka", this.#settings().brokers, topic, readSettings]),
    };
  }

  /** The brokers are parsed only when they are needed, so that a unit test need not name any. */
  #settings(): KafkaSettings {
    return parseSettings(this.#brokers, this.#options);
  }
}

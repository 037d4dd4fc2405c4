import * as v from "valibot";
import { columnsOption, type Duration, durationOption } from "../../connector.ts";
import type { ColumnList } from "../row-type.ts";

/** The options of `kafka.stream`. */
export interface KafkaStreamOptions {
  /** Where a new job starts. The default is the oldest record that the topic holds. */
  readonly from?: "earliest" | "latest";
  /** `"text"` gives each value as a string, instead of reading it as JSON. */
  readonly format?: "json" | "text";
  /** Gives each event as a `KafkaMessage`, with its key, headers and timestamp. */
  readonly metadata?: boolean;
}

/** A record's key or a header's value: text if it is UTF-8 without a zero byte, and otherwise its bytes. */
export type KafkaBytes = string | Uint8Array | null;

/** A record with all that Kafka keeps of it. */
export interface KafkaMessage<T> {
  key: KafkaBytes;
  /** Null for a tombstone. */
  value: T | null;
  /** A header that is repeated has the list of its values, in order. */
  headers: Record<string, KafkaBytes | KafkaBytes[]>;
  partition: number;
  offset: number;
  /** In epoch milliseconds. */
  timestamp: number;
}

const PLAIN_TYPES = [
  "bigint",
  "binary",
  "date",
  "decimal",
  "number",
  "time-millis",
  "time-micros",
  "timestamp-millis",
  "timestamp-micros",
  "timestamp-nanos",
  "timestamptz",
] as const;

/** How Debezium wrote a column. `decimal(2)` is base64 with that scale, and `bit(8)` is base64 of that width. */
export type DebeziumType = (typeof PLAIN_TYPES)[number] | `decimal(${number})` | `bit(${number})`;

/** The options of `kafka.table`, for rows of type `T`. The call supplies the other type arguments. */
export interface KafkaTableOptions<T, Column = never, Name = never> {
  /**
   * The columns to read, which are all that the rows' type then has. By default a row has those of its message.
   * Beside a row type, as in `table<Order>`, it must list all of that type's columns.
   */
  readonly columns?: ColumnList<T, Column, Name>;
  /** The columns that identify a row. By default its message's key does. */
  readonly key?: (keyof T & string) | readonly (keyof T & string)[];
  /** The types of columns whose messages carry no schema. Without one, such a value stays as the JSON has it. */
  readonly types?: { readonly [Column in keyof T & string]?: DebeziumType };
  /** The longest that a change takes to reach Kafka. A quiet partition's watermark then trails the clock by that. */
  readonly idleAfter?: Duration;
  /** A commit time further ahead of the clock than this, a day by default, is ignored. The change still applies. */
  readonly maxAhead?: Duration;
}

/** The options of `kafka.sink`. */
export interface KafkaSinkOptions<Key extends string = string> {
  /** The columns of each record's key, which is a JSON object. A table needs them. */
  readonly key?: Key | readonly Key[];
  /** `"json"` writes the row, and `"debezium"` an envelope with the row before and after. */
  readonly format?: "json" | "debezium";
  /** The longest that writing one epoch may take. The default is 10 minutes. */
  readonly transactionTimeout?: Duration;
}

const isDebeziumType = (type: unknown): boolean =>
  PLAIN_TYPES.some((known) => known === type) ||
  /^(decimal\(-?\d{1,3}\)|bit\([1-9]\d{0,3}\))$/.test(String(type));

/** Checks `KafkaStreamOptions`. */
export const STREAM = {
  from: v.optional(v.picklist(["earliest", "latest"]), "earliest"),
  format: v.optional(v.picklist(["json", "text"]), "json"),
  metadata: v.optional(v.boolean(), false),
};

/** Checks `KafkaTableOptions`. */
export const TABLE = {
  columns: v.optional(columnsOption),
  key: v.optional(columnsOption),
  types: v.optional(
    v.record(
      v.string(),
      v.custom<DebeziumType>(isDebeziumType, `one of ${PLAIN_TYPES.join(", ")}, decimal(SCALE), bit(WIDTH)`),
    ),
  ),
  idleAfter: v.optional(durationOption("idleAfter", 1)),
  maxAhead: v.optional(durationOption("maxAhead", 0)),
};

/** Checks `KafkaSinkOptions`. */
export const SINK = {
  key: v.optional(columnsOption),
  format: v.optional(v.picklist(["json", "debezium"]), "json"),
  transactionTimeout: v.optional(durationOption("transactionTimeout", 1), "10m"),
};

type Parsed<Entries extends v.ObjectEntries> = v.InferOutput<v.StrictObjectSchema<Entries, undefined>>;

/** One `stream(...)` call. */
export type StreamRequest = Parsed<typeof STREAM>;
/** One `table(...)` call. */
export type KafkaTableRequest = Parsed<typeof TABLE>;
/** One `sink(...)` call. */
export type SinkRequest = Parsed<typeof SINK>;

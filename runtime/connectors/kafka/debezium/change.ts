// Decodes a Kafka record that holds one of Debezium's JSON change events: which row it names, what happened to that
// row, and where in the database's log. It keeps no rows. `DebeziumTable` applies what it gives.

import type { Buffer } from "node:buffer";
import type { Column, Key, Provenance, Row } from "../../../connector.ts";
import { excerpt, isPlainObject, toJson, toKey } from "../../../connector.ts";
import type { KafkaTableRequest } from "../options.ts";
import { hasContent, UnreadableRecord } from "../payload.ts";
import type { KafkaRecord } from "../topic.ts";
import { type DebeziumPosition, positionIn } from "./order.ts";
import { isUnavailable } from "./unavailable.ts";
import {
  type ConnectField,
  decodeValue,
  typeNamed,
  typeOf,
  UNDESCRIBED,
  type ValueDecoder,
} from "./values.ts";
import { Unwrapper } from "./wrapper.ts";

/** When and where a change happened. */
export interface ChangeMetadata extends Provenance {
  /** The commit time, or else the time of the message that reports it. */
  readonly time: number;
  readonly place: DebeziumPosition | undefined;
  readonly partition: number;
  /** The timestamp of its Kafka record. */
  readonly sentAt: number;
}

/** A row's "given key": the values of the `key` option's columns in a message's `before` or `after`. */
export interface GivenKey {
  readonly key: Key;
  /** The same values, decoded as in a row. */
  readonly values: Row;
}

/** What a message says of the row that it changes. `RowKeys` finds the stored row from it. */
export interface RowIdentity {
  /** The message's key, or else the given one. */
  readonly key: Key;
  readonly messageKey: Key | undefined;
  readonly before: GivenKey | undefined;
}

/** An insert, an update or a row of Debezium's snapshot. */
export interface Upsert extends ChangeMetadata, RowIdentity {
  readonly op: "put";
  readonly isUpdate: boolean;
  readonly after: GivenKey | undefined;
  /** The key that the row had until now, if it has changed, and whether a separate message deletes that key. */
  readonly movedFrom: { readonly key: Key; readonly hasOwnDelete: boolean } | undefined;
  readonly isSnapshot: boolean;
  readonly row: Row;
  /** The columns whose values the message leaves out because they have not changed. They are null in `row`. */
  readonly unavailable: readonly string[];
}

/** A delete, or a tombstone: the record without a value that follows a delete, and is all that compaction leaves. */
export interface Removal extends ChangeMetadata, RowIdentity {
  readonly op: "delete" | "tombstone";
  /** Whether the row goes on under another key. */
  readonly isMove: boolean;
}

/** One message of Debezium's, decoded. */
export type DebeziumChange = Upsert | Removal | (ChangeMetadata & { readonly op: "truncate" });

const OPERATIONS = ["r", "c", "u", "d", "t"];
const OLD_KEY = "__debezium.oldkey";
const NEW_KEY = "__debezium.newkey";

/** Decodes the records of one topic. It throws `UnreadableRecord` for one that it cannot read. */
export class ChangeReader {
  readonly #request: KafkaTableRequest;
  readonly #declared: ReadonlyMap<string, ValueDecoder>;
  readonly #keys = new Unwrapper();
  readonly #values = new Unwrapper();
  #schema: ConnectField | undefined;
  #types: ReadonlyMap<string, ValueDecoder>;

  constructor(request: KafkaTableRequest) {
    this.#request = request;
    this.#declared = new Map(
      Object.entries(request.types ?? {}).map(([column, name]) => [column, typeNamed(name)]),
    );
    this.#types = this.#declared;
  }

  /** Undefined for a tombstone without a key, which follows a delete from a table that has none. */
  read(record: KafkaRecord): DebeziumChange | undefined {
    const messageKey = this.#keyIn(record.key);
    const envelope = this.#envelopeIn(record);
    const source = isPlainObject(envelope?.source) ? envelope.source : {};
    const provenance: ChangeMetadata = {
      source,
      transaction: (envelope?.transaction ?? null) as ChangeMetadata["transaction"],
      time: [source.ts_ms, envelope?.ts_ms, record.timestamp].find(Number.isSafeInteger) as number,
      place: positionIn(source),
      partition: record.partition,
      sentAt: record.timestamp,
    };

    if (envelope === null) {
      return messageKey === undefined
        ? undefined
        : { op: "tombstone", key: messageKey, messageKey, before: undefined, isMove: false, ...provenance };
    }
    if (envelope.op === "t") {
      return { op: "truncate", ...provenance };
    }

    const before = this.#keyBefore(envelope, messageKey);
    if (envelope.op === "d") {
      const isMove = headerOf(record, NEW_KEY) !== null;
      return { op: "delete", key: eitherKey(messageKey, before), messageKey, before, isMove, ...provenance };
    }

    const after = this.#givenKey(envelope, "after");
    const oldKey = this.#keyIn(headerOf(record, OLD_KEY));
    return {
      op: "put",
      key: eitherKey(messageKey, after),
      messageKey,
      before,
      after,
      movedFrom:
        oldKey === undefined || oldKey === messageKey ? undefined : { key: oldKey, hasOwnDelete: true },
      isUpdate: envelope.op === "u",
      isSnapshot: envelope.op === "r",
      ...this.#rowOf(envelope),
      ...provenance,
    };
  }

  /** The columns whose kinds the `types` option or this record's schema gives. */
  columnsOf(record: KafkaRecord | undefined): Column[] {
    try {
      if (record !== undefined) {
        this.#envelopeIn(record);
      }
    } catch (error) {
      // The source will come to this record when it reads the topic, and report it then with its offset.
      if (!(error instanceof UnreadableRecord)) {
        throw error;
      }
    }
    return [...this.#types].flatMap(([name, { kind, array = false }]) =>
      kind === undefined ? [] : [{ name, kind, array }],
    );
  }

  #envelopeIn({ value }: KafkaRecord): Row | null {
    if (!hasContent(value)) {
      return null;
    }
    const { schema, payload } = this.#values.unwrap(value);
    if (payload === null) {
      return null;
    }
    if (!isPlainObject(payload) || !OPERATIONS.includes(payload.op as string)) {
      const advice = "Read other topics with stream(), and do not flatten events with ExtractNewRecordState";
      throw new UnreadableRecord(
        `${excerpt(payload)} is no Debezium change event, whose op is one of ${OPERATIONS.join(", ")}. ${advice}`,
      );
    }

    if (schema !== this.#schema) {
      const fields = fieldsOf(fieldsOf(schema).find(({ field }) => field === "after"));
      this.#schema = schema;
      this.#types = new Map([
        ...fields.map((field) => [String(field.field), typeOf(field)] as const),
        ...this.#declared,
      ]);
    }
    return payload;
  }

  #rowOf(envelope: Row): Pick<Upsert, "row" | "unavailable"> {
    const after = imageIn(envelope, "after");
    const unavailable: string[] = [];

    const entries = (this.#request.columns ?? Object.keys(after)).map((column) => {
      // A column that the `columns` option names may have been added since.
      const value = Object.hasOwn(after, column) ? after[column] : null;
      if (isUnavailable(value)) {
        unavailable.push(column);
        return [column, null];
      }
      return [column, this.#decode(column, value)];
    });
    return { row: Object.fromEntries(entries), unavailable };
  }

  #decode(column: string, value: unknown): unknown {
    const type = this.#types.get(column) ?? UNDESCRIBED;
    const decoded = decodeValue(type, value);
    if (decoded === undefined) {
      const advice = "Give its type in the types option, or leave it out of the columns option";
      throw new UnreadableRecord(
        `the column "${column}" holds ${excerpt(value)}, which cannot be read as ${type.name}. ${advice}`,
      );
    }
    return decoded;
  }

  /** Decodes a message's key. The result is the same with and without a schema, and for any order of the columns. */
  #keyIn(bytes: Buffer | null): Key | undefined {
    if (!hasContent(bytes)) {
      return undefined;
    }
    let payload: unknown;
    try {
      payload = this.#keys.unwrap(bytes).payload;
    } catch {
      // Connect's StringConverter writes keys such as Struct{id=1}.
      return toKey(bytes);
    }
    return payload === null
      ? undefined
      : isPlainObject(payload)
        ? keyFrom(payload, Object.keys(payload))
        : keyFrom({ payload }, ["payload"]);
  }

  /** The given key of the old row. A message that has a key of its own need not have one. */
  #keyBefore(envelope: Row, messageKey: Key | undefined): GivenKey | undefined {
    const { op, before } = envelope;
    const isThere = isPlainObject(before) && this.#request.key?.every((name) => Object.hasOwn(before, name));
    return (op === "u" || op === "d") && (isThere || messageKey === undefined)
      ? this.#givenKey(envelope, "before")
      : undefined;
  }

  /** Undefined without the `key` option. */
  #givenKey(envelope: Row, side: "before" | "after"): GivenKey | undefined {
    const { key } = this.#request;
    if (key === undefined) {
      return undefined;
    }

    const image = imageIn(envelope, side);
    const absent = key.find((column) => !Object.hasOwn(image, column) || isUnavailable(image[column]));
    if (absent !== undefined) {
      throw new UnreadableRecord(`its ${side} has no column "${absent}". Correct the key option`);
    }
    const values = key.map((name) => [name, decodeValue(this.#types.get(name) ?? UNDESCRIBED, image[name])]);
    return { key: keyFrom(image, key), values: Object.fromEntries(values) };
  }
}

function eitherKey(messageKey: Key | undefined, given: GivenKey | undefined): Key {
  const key = messageKey ?? given?.key;
  if (key === undefined) {
    throw new UnreadableRecord(
      "it has no key, as with a table that has no primary key. Name unique columns in the key option",
    );
  }
  return key;
}

function keyFrom(row: Row, columns: readonly string[]): Key {
  return toJson(columns.toSorted().map((column) => row[column]));
}

function imageIn(envelope: Row, side: "before" | "after"): Row {
  const image = envelope[side];
  if (!isPlainObject(image)) {
    const advice =
      side === "before" ? ". On PostgreSQL, a table without a primary key needs REPLICA IDENTITY FULL" : "";
    throw new UnreadableRecord(
      `its op is "${envelope.op}", but its ${side} is ${excerpt(image)} instead of a row${advice}`,
    );
  }
  return image;
}

function fieldsOf(struct: ConnectField | undefined): ConnectField[] {
  return Array.isArray(struct?.fields) ? struct.fields.filter(isPlainObject) : [];
}

function headerOf({ headers }: KafkaRecord, name: string): Buffer | null {
  return headers.find(([found]) => found?.length === name.length && found.toString() === name)?.[1] ?? null;
}

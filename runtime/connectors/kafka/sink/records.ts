import { Buffer } from "node:buffer";
import type { Envelope, EpochOutput, Row, RowChange } from "../../../connector.ts";
import { excerpt, JobError, toJson } from "../../../connector.ts";
import type { SinkRequest } from "../options.ts";
import type { TopicAddress } from "../settings.ts";

/** A record to write. One without a value is a tombstone. */
export interface OutgoingRecord {
  readonly key?: Buffer;
  readonly value?: Buffer;
}

/** How a sink's changes become records. */
export interface RecordOptions extends SinkRequest, TopicAddress {
  readonly job: string;
}

/** An epoch's records, in order. */
export function* recordsOf(epoch: EpochOutput, options: RecordOptions): Generator<OutgoingRecord> {
  const time = Date.now();
  const source = {
    connector: "livejoin",
    name: options.job,
    table: options.name,
    ts_ms: time,
    epoch: epoch.epoch,
  };

  for (const changes of epoch.batches()) {
    for (const change of changes) {
      const { before, after, op } = change;
      const keyed = options.key === undefined ? {} : { key: keyOf(change, options.key, options.subject) };

      if (options.format === "debezium") {
        const envelope: Envelope<unknown> = { before, after, source, op, ts_ms: time, transaction: null };
        yield { ...keyed, value: Buffer.from(toJson(envelope)) };
      } else if (op !== "d") {
        yield { ...keyed, value: Buffer.from(toJson(after)) };
      }
      if (op === "d") {
        yield keyed;
      }
    }
  }
}

function keyOf(change: RowChange, columns: readonly string[], subject: string): Buffer {
  const row: Row = Object(change.op === "d" ? change.before : change.after);
  const absent = columns.find((column) => !Object.hasOwn(row, column));
  if (absent !== undefined) {
    throw new JobError(
      "fatal",
      `${subject}: ${excerpt(row)} has no column "${absent}". Correct the key option.`,
    );
  }
  return Buffer.from(toJson(Object.fromEntries(columns.map((column) => [column, row[column] ?? null]))));
}

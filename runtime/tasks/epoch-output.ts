// A sink's outbox holds batches. A stream's events are stored as they came. A table's consolidated change is stored
// with a key, and with `{ op, before, after }` as its row.

import type { Commit, EpochOutput } from "../contracts/sink.ts";
import { Batch, BatchWriter } from "../data/batch.ts";
import type { RowChange } from "../data/change.ts";
import type { Bytes } from "../data/codec.ts";
import { discardLarge } from "../data/large.ts";
import { jsonLinesOf } from "../data/words/json-lines.ts";
import { addChange } from "../data/words/row-changes.ts";
import type { CommitReader } from "../state/commit/commit-reader.ts";

const inserts = new BatchWriter();

/** What a commit has put into a sink's outbox. */
export function outputOf(reader: CommitReader, sink: string, { epoch, token }: Commit): EpochOutput {
  let counted: number | undefined;
  let written: number | undefined;

  /** What `read` makes of each batch. It must not share the batch's memory. */
  function* batches<T>(read: (batch: Batch) => T): Generator<T> {
    let count = 0;
    for (const bytes of reader.output(sink, epoch)) {
      const batch = Batch.from(bytes);
      if (batch.length > 0) {
        const result = read(batch);
        count += batch.length;
        discardLarge(bytes);
        yield result;
      }
    }
    counted = count;
  }

  return {
    epoch,
    token,
    batches: () => batches(changesIn),
    jsonLines: () => batches(jsonLinesOf),
    size: () => reader.outputSize(sink, epoch),
    count: () =>
      written ?? counted ?? batches(({ length }) => length).reduce((sum, length) => sum + length, 0),
    reportWritten(changes): void {
      written = changes;
    },
  };
}

/** A batch of a table's new rows, as the outbox holds them. */
export function asInserts(bytes: Bytes): Bytes {
  const batch = Batch.from(bytes);
  while (batch.next()) {
    addChange(inserts, null, batch.encoded());
  }
  return inserts.take();
}

function changesIn(batch: Batch): RowChange[] {
  const changes: RowChange[] = [];
  while (batch.next()) {
    const row = batch.row();
    changes.push(batch.key === undefined ? { op: "c", before: null, after: row } : (row as RowChange));
  }
  return changes;
}

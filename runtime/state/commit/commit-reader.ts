import { type Bytes, decode } from "../../data/codec.ts";
import { PieceJoiner } from "../../data/format-3.ts";
import { type GroupRange, KEY_GROUPS, sharedGroups } from "../../data/key.ts";
import { damaged } from "../errors.ts";
import { batchesIn } from "../files/batch-file.ts";
import type { Disk } from "../files/disk.ts";
import { saltOf } from "../files/state-file.ts";
import { type FileRecord, type FileSet, outputRecord, type StoredBlob } from "./commit-log.ts";
import type { CheckedBytes, SqliteDatabase } from "./database.ts";

/** A blob in which an earlier format stored entries. `journal.ts` says what its fields mean. */
interface JournalBlob {
  readonly groups: GroupRange;
  readonly image: boolean;
  readonly epoch: number;
  readonly bytes: Bytes;
}

/** The key groups of a journal's blob. They were stored as one number, its span. */
export function fromSpan(span: number): GroupRange {
  return { first: Math.floor(span / KEY_GROUPS), last: span % KEY_GROUPS };
}

/** Reads the records and blobs in a `SqliteCommitLog`'s file. Each thread has a reader on its own connection. */
export class CommitReader {
  readonly #database: SqliteDatabase;
  readonly #disk: Disk;

  constructor(database: SqliteDatabase, disk: Disk) {
    this.#database = database;
    this.#disk = disk;
  }

  /** A named record. The caller vouches for the type. */
  record<T>(name: string): T | undefined {
    const [row] = this.#database.all<CheckedBytes>(
      "SELECT checksum, bytes FROM records WHERE name = ?",
      name,
    );
    return row === undefined ? undefined : decode<T>(this.#database.verified(row));
  }

  /** The records whose names start with `prefix`. */
  records<T>(prefix: string): Map<string, T> {
    const sql = "SELECT name, checksum, bytes FROM records WHERE name >= ?1 AND name < ?1 || char(0x10ffff)";
    const rows = this.#database.all<CheckedBytes & { name: string }>(sql, prefix);
    return new Map(rows.map((row) => [row.name, decode<T>(this.#database.verified(row))]));
  }

  bytesOf({ table, id }: Pick<StoredBlob, "table" | "id">): Bytes {
    const [row] = this.#database.all<CheckedBytes>(`SELECT checksum, bytes FROM ${table} WHERE id = ?`, id);
    if (row === undefined) {
      throw this.#database.damaged("a blob is missing");
    }
    return this.#database.verified(row);
  }

  /** The epochs in a sink's outbox, in order. */
  outbox(sink: string): { epoch: number; token: string }[] {
    return this.#database.all(
      "SELECT epoch, token FROM outbox WHERE sink = ? GROUP BY epoch ORDER BY epoch",
      sink,
    );
  }

  /** The batches of one epoch in a sink's outbox, read one at a time. The first are blobs, and any others are in a file. */
  *output(sink: string, epoch: number): Generator<Bytes> {
    const sql = "SELECT id FROM outbox WHERE sink = ? AND epoch = ? ORDER BY id";
    const joiner = new PieceJoiner();
    for (const { id } of this.#database.all<{ id: number }>(sql, sink, epoch)) {
      yield* [joiner.add(this.bytesOf({ table: "outbox", id }))].filter((bytes) => bytes !== undefined);
    }

    const file = this.#outputFile(sink, epoch);
    if (file !== undefined) {
      const { name, length } = file;
      const disk = this.#disk;
      using cleanup = new DisposableStack();
      cleanup.defer(() => disk.forget(name));
      yield* batchesIn({
        length,
        salt: saltOf(name),
        read(into, position): void {
          if (disk.read(name, into, position) < into.length) {
            throw this.damaged("the file is too short");
          }
        },
        damaged: (detail) => damaged(disk.pathOf(name), detail),
      });
    }
  }

  /** The total size of one epoch in a sink's outbox. */
  outputSize(sink: string, epoch: number): number {
    const sql = "SELECT total(length(bytes)) AS size FROM outbox WHERE sink = ? AND epoch = ?";
    const [blobs] = this.#database.all<{ size: number }>(sql, sink, epoch);
    return (blobs?.size ?? 0) + (this.#outputFile(sink, epoch)?.length ?? 0);
  }

  /** The collections that an earlier format stored, and whose names start with `prefix`. */
  journalSpaces(prefix: string): string[] {
    const sql = "SELECT DISTINCT space FROM state WHERE space >= ?1 AND space < ?1 || char(0x10ffff)";
    return this.#database.all<{ space: string }>(sql, prefix).map((row) => row.space);
  }

  /** Such a collection's blobs that overlap `wanted`: the images, then the journal in the order it was written. */
  *journalBlobs(space: string, wanted: GroupRange): Generator<JournalBlob> {
    const rows = this.#database.all<{ id: number; image: number; span: number; epoch: number }>(
      "SELECT id, image, span, epoch FROM state WHERE space = ? ORDER BY image DESC, epoch, id",
      space,
    );

    for (const { id, image, span, epoch } of rows) {
      const groups = fromSpan(span);
      if (sharedGroups(groups, wanted) > 0) {
        yield { groups, image: image === 1, epoch, bytes: this.bytesOf({ table: "state", id }) };
      }
    }
  }

  #outputFile(sink: string, epoch: number): FileRecord | undefined {
    return this.record<FileSet>(outputRecord(sink, epoch))?.files[0];
  }
}

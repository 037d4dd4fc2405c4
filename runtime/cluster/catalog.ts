import { crc32 } from "node:zlib";
import { type Bytes, decode, encode } from "../data/codec.ts";
import { JobError } from "../failures/errors.ts";
import type { BlobHeader, CommitLog, StoredBlob } from "../state/commit/commit-log.ts";
import type { CheckedBytes } from "../state/commit/database.ts";
import { FORMAT_VERSION, refuseLaterFormat } from "../state/commit/format.ts";
import type { BlobLocation } from "./blobs.ts";
import type { RecordToWrite } from "./record-writer.ts";

const FORMAT_RECORD = "format";
const SWEPT_RECORD = "swept";
/** Holds the number of rows, this one included, so that a reader notices when the topic has lost one. */
const SIZE_RECORD = "size";

/** A blob that the catalog names, and where its bytes are in the state topic. */
export type CatalogEntry = StoredBlob & { readonly location: BlobLocation };

/** The value of a record in the catalog topic. An entry also has the fields of its header. */
type CatalogRow = CheckedBytes & { readonly id?: number };

/** What one sync of the catalog must write to Kafka, in one transaction. */
export interface CatalogUpdate {
  /** The changed rows, as records of the catalog topic. */
  readonly rows: readonly RecordToWrite[];
  /** The blobs that the catalog no longer names. */
  readonly garbage: readonly BlobLocation[];
  /** The epoch that the sync commits, if any. */
  readonly epoch: number | undefined;
}

/**
 * A cluster's commit log, which the coordinator holds in memory. The processes write their blobs to the state topic
 * themselves, so the `bytes` that are staged here are only a blob's encoded `BlobLocation`.
 *
 * Each named record and each entry is one row of the catalog topic, under the key `records/NAME`, `state/ID` or
 * `outbox/ID`. Pieces go under `state/`. Ids rise in the order of staging, and formats 1 and 2 counted them for each
 * table apart. A row's value has its fields, its `bytes` and their `checksum`.
 */
export class ClusterCatalog implements CommitLog {
  /** For each partition of the state topic, the offset before which every blob is either named here or deleted. */
  readonly swept: number[];
  /** False if the topic has lost rows. Nothing is written then, so that the next reader notices the loss too. */
  readonly isComplete: boolean;
  readonly #onUpdate: (update: CatalogUpdate) => void;
  readonly #records = new Map<string, Bytes>();
  /** By the key of their row. */
  readonly #entries = new Map<string, CatalogEntry>();
  /** Since the last sync: each changed row's value by its key, which is undefined if the row was deleted. */
  readonly #changedRows = new Map<string, Bytes | undefined>();
  readonly #deletedBlobs: BlobLocation[] = [];
  #lastId = 0;
  #hasAddedBlobs = false;

  /** `rows` are the catalog topic's latest values, by key. */
  constructor(rows: ReadonlyMap<string, Uint8Array>, onUpdate: (update: CatalogUpdate) => void) {
    // This comes first, since a later format may have other kinds of rows.
    const format = rows.get(`records/${FORMAT_RECORD}`);
    refuseLaterFormat(format ? decode(decode<CatalogRow>(format).bytes) : 0, "The job's state in Kafka");

    const decoded = Array.from(rows, ([key, value]) => ({ key, row: decode<CatalogRow>(value) }));
    for (const { key, row } of decoded.sort((a, b) => (a.row.id ?? 0) - (b.row.id ?? 0))) {
      this.#load(key, row);
    }

    this.#onUpdate = onUpdate;
    this.isComplete = rows.size === (this.record<number>(SIZE_RECORD) ?? 0);
    this.swept = this.record<number[]>(SWEPT_RECORD) ?? [];
    if (rows.size === 0) {
      this.setRecord(FORMAT_RECORD, FORMAT_VERSION);
    }
  }

  record<T>(name: string): T | undefined {
    const bytes = this.#records.get(name);
    return bytes && decode<T>(bytes);
  }

  records<T>(prefix: string): Map<string, T> {
    const names = this.#records.keys().filter((name) => name.startsWith(prefix));
    return new Map(names.map((name) => [name, this.record(name) as T]));
  }

  setRecord(name: string, value: unknown): void {
    const bytes = encode(value);
    this.#records.set(name, bytes);
    this.#changedRows.set(`records/${name}`, encode({ name, checksum: crc32(bytes), bytes }));
  }

  deleteRecord(name: string): void {
    if (this.#records.delete(name)) {
      this.#changedRows.set(`records/${name}`, undefined);
    }
  }

  blobs(): CatalogEntry[] {
    return [...this.#entries.values()];
  }

  addBlob(header: BlobHeader, bytes: Bytes): StoredBlob {
    const location = decode<BlobLocation>(bytes);
    const entry = { ...header, id: ++this.#lastId, size: location.size, location };

    this.#hasAddedBlobs = true;
    this.#entries.set(rowKeyOf(entry), entry);
    this.#changedRows.set(
      rowKeyOf(entry),
      encode({ ...header, id: entry.id, checksum: crc32(bytes), bytes }),
    );
    // Only one thread writes to a partition, and its blobs are staged in the order of their offsets.
    this.swept[location.partition] = location.offset;
    return entry;
  }

  deleteBlob(blob: StoredBlob): void {
    this.#deletedBlobs.push((this.#entries.get(rowKeyOf(blob)) as CatalogEntry).location);
    this.#entries.delete(rowKeyOf(blob));
    this.#changedRows.set(rowKeyOf(blob), undefined);
  }

  sync(epoch?: number): void {
    // The format is raised only with a commit, so until then the release that stored the state can still open it. That
    // release cannot read the rows of new blobs, so once there are any, all changes wait for the commit.
    if (this.record(FORMAT_RECORD) !== FORMAT_VERSION) {
      if (epoch !== undefined) {
        this.setRecord(FORMAT_RECORD, FORMAT_VERSION);
      } else if (this.#hasAddedBlobs) {
        return;
      }
    }
    if (this.#changedRows.size > 0 && this.isComplete) {
      this.#publish(epoch);
    }
  }

  /** Syncs, and stores `swept` even if nothing else has changed. */
  syncSwept(): void {
    this.setRecord(SWEPT_RECORD, this.swept);
    this.sync();
  }

  #load(key: string, { id = 0, checksum, bytes, ...fields }: CatalogRow): void {
    const table = key.slice(0, key.indexOf("/"));
    if ((table !== "records" && table !== "state" && table !== "outbox") || crc32(bytes ?? "") !== checksum) {
      throw new JobError("fatal", "The catalog topic holds a record that livejoin did not write.");
    }

    if (table === "records") {
      this.#records.set(key.slice(table.length + 1), bytes);
    } else {
      const location = decode<BlobLocation>(bytes);
      this.#entries.set(key, { table, ...fields, id, size: location.size, location } as CatalogEntry);
      this.#lastId = id;
    }
  }

  #publish(epoch: number | undefined): void {
    this.setRecord(SWEPT_RECORD, this.swept);
    this.#records.delete(SIZE_RECORD);
    this.setRecord(SIZE_RECORD, 1 + this.#records.size + this.#entries.size);

    const rows = Array.from(this.#changedRows, ([key, value]) => ({ key, value }));
    this.#changedRows.clear();
    this.#onUpdate({ rows, garbage: this.#deletedBlobs.splice(0), epoch });
  }
}

function rowKeyOf({ table, id }: StoredBlob): string {
  return `${table === "outbox" ? table : "state"}/${id}`;
}

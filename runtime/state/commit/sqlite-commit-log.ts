import { crc32 } from "node:zlib";
import { type Bytes, encode } from "../../data/codec.ts";
import type { Disk } from "../files/disk.ts";
import type { BlobHeader, CommitLog, StoredBlob } from "./commit-log.ts";
import { CommitReader } from "./commit-reader.ts";
import { SqliteDatabase } from "./database.ts";
import { FORMAT_VERSION, PIECES_TABLE, prepareFormat } from "./format.ts";

const WAL_LIMIT_BYTES = 16 * 1024 * 1024;
/** Up to this many free pages are kept for reuse instead of being given back to the file system. */
const SPARE_PAGES = 256;
/** The longest that one call of `shrink` works, since no epoch can be committed meanwhile. */
const SHRINK_MS = 250;
const PAGES_PER_STEP = 32;
/** The fields of each table's `BlobHeader`. */
const HEADERS = { state: "space, image, span", outbox: "sink, token", pieces: "file, offset" } as const;

/**
 * The commit log of a job on one machine, and the only writer of its SQLite file. A transaction is always open: changes
 * go into it as they come, and `sync` ends it with one synced write.
 */
export class SqliteCommitLog implements CommitLog {
  readonly reader: CommitReader;
  readonly #database: SqliteDatabase;
  /** The format is raised only with the first commit, so a job that is refused leaves the state to its old release. */
  #hasClaimedFormat = false;

  /** With `isCache`, a power cut may lose the last commits, which spares a disk sync for each. */
  constructor(path: string, disk: Disk, { isCache = false } = {}) {
    this.#database = new SqliteDatabase(path, { readOnly: false });
    this.reader = new CommitReader(this.#database, disk);
    try {
      this.#database.exec("PRAGMA busy_timeout = 5000; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON");
      prepareFormat(this.#database, path);
      if (isCache) {
        this.#database.exec("PRAGMA synchronous = NORMAL");
      }
      this.#database.exec(`PRAGMA journal_size_limit = ${WAL_LIMIT_BYTES}; PRAGMA secure_delete = ON; BEGIN`);
      this.#checkIntegrity();
      this.#database.exec(PIECES_TABLE);
    } catch (error) {
      this.#database.close();
      throw error;
    }
  }

  record<T>(name: string): T | undefined {
    return this.reader.record(name);
  }

  records<T>(prefix: string): Map<string, T> {
    return this.reader.records(prefix);
  }

  setRecord(name: string, value: unknown): void {
    const bytes = encode(value);
    this.#database.run("INSERT OR REPLACE INTO records VALUES (?, ?, ?)", name, crc32(bytes), bytes);
  }

  deleteRecord(name: string): void {
    this.#database.run("DELETE FROM records WHERE name = ?", name);
  }

  blobs(): (StoredBlob & { readonly checksum: number })[] {
    return Object.entries(HEADERS).flatMap(([table, fields]) =>
      this.#database.all<StoredBlob & { checksum: number }>(
        `SELECT '${table}' AS "table", id, checksum, epoch, length(bytes) AS size, ${fields} FROM ${table} ORDER BY id`,
      ),
    );
  }

  addBlob(header: BlobHeader, bytes: Bytes): StoredBlob {
    const { table, ...fields } = header;
    const values = [...Object.values(fields), crc32(bytes), bytes];
    const sql = `INSERT INTO ${table} (${Object.keys(fields)}, checksum, bytes) VALUES (${values.map(() => "?")})`;
    return { ...header, id: this.#database.run(sql, ...values), size: bytes.length };
  }

  deleteBlob({ table, id }: StoredBlob): void {
    this.#database.run(`DELETE FROM ${table} WHERE id = ?`, id);
  }

  sync(epoch?: number): void {
    if (epoch !== undefined && !this.#hasClaimedFormat) {
      this.#database.exec(`PRAGMA user_version = ${FORMAT_VERSION}`);
      this.#hasClaimedFormat = true;
    }
    this.#database.exec("COMMIT; BEGIN");
  }

  /** Syncs, and then moves the write-ahead log into the file and empties it. Deleted rows are then in neither. */
  checkpoint(): void {
    this.#database.exec("COMMIT");
    this.#database.all("PRAGMA wal_checkpoint(TRUNCATE)");
    this.#database.exec("BEGIN");
  }

  /**
   * Gives free pages back to the file system, when they are a good part of the file. SQLite
   * searches all free pages for each one, so it stops after a short time, and says whether there is more to do.
   */
  shrink(): boolean {
    const [free, total] = [this.#database.pragma("freelist_count"), this.#database.pragma("page_count")];
    const deadline = performance.now() + SHRINK_MS;

    let left = free > Math.max(SPARE_PAGES, total / 4) ? free : 0;
    for (; left > 0 && performance.now() < deadline; left -= PAGES_PER_STEP) {
      // The pragma frees one page for each row that is read from it, and Deno's `exec` reads only the first.
      this.#database.all(`PRAGMA incremental_vacuum(${PAGES_PER_STEP})`);
    }
    this.checkpoint();
    return left > 0;
  }

  /** Closes the file. What was not synced is discarded. */
  close(): void {
    this.#database.close();
  }

  /** Checks SQLite's own structures. A damaged index would hide blobs, which their checksums cannot reveal. */
  #checkIntegrity(): void {
    const result = this.#database.pragma<string>("integrity_check(1)");
    if (result !== "ok") {
      throw this.#database.damaged(result.replaceAll("\n", " "));
    }
  }
}

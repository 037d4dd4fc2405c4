import { DatabaseSync, type SQLInputValue, type StatementSync } from "node:sqlite";
import { crc32 } from "node:zlib";
import type { Bytes } from "../../data/codec.ts";
import { JobError, messageOf } from "../../failures/errors.ts";
import { damaged, unwritable } from "../errors.ts";

const SQLITE_BUSY = 5;
const SQLITE_CORRUPT = 11;
const SQLITE_NOTADB = 26;

/** An error from Deno's `exec` has SQLite's message, but not its code. */
const CODE_OF_MESSAGE: Readonly<Record<string, number>> = {
  "database is locked": SQLITE_BUSY,
  "database disk image is malformed": SQLITE_CORRUPT,
  "file is not a database": SQLITE_NOTADB,
};

/** Stored bytes with their CRC-32. */
export interface CheckedBytes {
  readonly bytes: Bytes;
  readonly checksum: number;
}

/** A connection to a SQLite file in the state folder. It caches statements, and turns failures into `JobError`s. */
export class SqliteDatabase {
  readonly #path: string;
  readonly #connection: DatabaseSync;
  readonly #statements = new Map<string, StatementSync>();

  constructor(path: string, options: { readonly readOnly: boolean }) {
    this.#path = path;
    this.#connection = this.#explained(() => new DatabaseSync(path, options));
  }

  /** Runs statements that take no parameters. */
  exec(sql: string): void {
    this.#explained(() => this.#connection.exec(sql));
  }

  /** Gives the id of the last row that was inserted. */
  run(sql: string, ...parameters: SQLInputValue[]): number {
    return Number(this.#explained(() => this.#prepare(sql).run(...parameters)).lastInsertRowid);
  }

  /** Gives all rows at once. No cursor stays open, since one would keep SQLite from recycling its write-ahead log. */
  all<Row>(sql: string, ...parameters: SQLInputValue[]): Row[] {
    return this.#explained(() => this.#prepare(sql).all(...parameters) as Row[]);
  }

  /** Reads a pragma that has one value. */
  pragma<Value = number>(name: string): Value {
    return Object.values(this.all<object>(`PRAGMA ${name}`)[0] ?? {})[0];
  }

  /** Gives a blob's bytes if they match their checksum. SQLite itself does not notice damage inside a blob. */
  verified({ bytes, checksum }: CheckedBytes): Bytes {
    if (crc32(bytes) !== checksum) {
      throw this.damaged("a checksum does not match");
    }
    return bytes;
  }

  damaged(detail: string, cause?: unknown): JobError {
    return damaged(this.#path, detail, cause);
  }

  close(): void {
    this.#connection.close();
  }

  #prepare(sql: string): StatementSync {
    const statement = this.#statements.get(sql) ?? this.#connection.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }

  #explained<T>(action: () => T): T {
    try {
      return action();
    } catch (cause) {
      const code = ((cause as { errcode?: number }).errcode ?? CODE_OF_MESSAGE[messageOf(cause)] ?? 0) & 0xff;
      if (code === SQLITE_CORRUPT || code === SQLITE_NOTADB) {
        throw this.damaged(messageOf(cause), cause);
      }
      throw code === SQLITE_BUSY ? new DatabaseBusy(this.#path) : unwritable(this.#path, cause);
    }
  }
}

/** Another process holds the database's lock. */
export class DatabaseBusy extends JobError {
  constructor(path: string) {
    super("fatal", `${path} is locked by another process. Close it, then start the job again.`);
  }
}

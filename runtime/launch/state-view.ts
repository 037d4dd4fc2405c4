import { existsSync } from "node:fs";
import { join } from "node:path";
import type { SinkHistory } from "../contracts/sink.ts";
import type { StoredState } from "../coordinator/compatibility.ts";
import { CommitReader } from "../state/commit/commit-reader.ts";
import { SqliteDatabase } from "../state/commit/database.ts";
import { prepareFormat } from "../state/commit/format.ts";
import { FolderDisk } from "../state/files/folder-disk.ts";
import { tryLock } from "../state/lock.ts";
import { databasePath, filesPath } from "../state/paths.ts";
import { outputOf } from "../tasks/epoch-output.ts";
import { COMMIT_RECORD, type CommitRecord, deliveryRecord, NO_COMMIT } from "../tasks/records.ts";

/** A read-only view of a state folder, which need not exist and may be in use by a running job. */
export class StateView implements StoredState, Disposable {
  readonly path: string;
  readonly log: CommitReader;
  readonly commit: CommitRecord;
  /** Whether a job held the folder when it was opened. */
  readonly isInUse: boolean;
  readonly #database: SqliteDatabase;

  /** With `isBlank`, the view is of an empty state, whatever the folder holds. */
  constructor(path: string, isBlank: boolean = !existsSync(databasePath(path))) {
    const file = isBlank ? ":memory:" : databasePath(path);
    this.path = path;
    this.isInUse = isInUse(path);

    // A read-only connection cannot remove the write-ahead log's files that it creates, so one is used only where they
    // exist already.
    using resources = new DisposableStack();
    const database = new SqliteDatabase(file, { readOnly: existsSync(`${file}-wal`) });
    this.#database = resources.adopt(database, () => database.close());
    database.exec("PRAGMA busy_timeout = 5000");
    if (!isBlank) {
      database.exec("PRAGMA query_only = ON");
    }

    prepareFormat(database, file);
    this.log = new CommitReader(database, new FolderDisk(filesPath(path)));
    this.commit = this.log.record<CommitRecord>(COMMIT_RECORD) ?? NO_COMMIT;
    resources.move();
  }

  /** What the state knows of a sink's deliveries. */
  deliveriesOf(sink: string): Omit<SinkHistory, "rebuilt"> {
    const committed = this.log.outbox(sink).filter(({ epoch }) => epoch <= this.commit.barrier.epoch);
    return {
      delivered: this.log.record(deliveryRecord(sink)),
      pending: committed.map((commit) => outputOf(this.log, sink, commit)),
    };
  }

  [Symbol.dispose](): void {
    this.#database.close();
  }
}

/** Whether a job is running on a state folder. */
export function isInUse(folder: string): boolean {
  const path = join(folder, "lock");
  if (!existsSync(path)) {
    return false;
  }

  const unlock = tryLock(path);
  unlock?.();
  return unlock === undefined;
}

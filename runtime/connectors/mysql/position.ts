/** A binlog file and an offset in it, between two transactions. */
export interface BinlogOffset {
  readonly file: string;
  readonly offset: number;
}

/**
 * Where a job goes on after a restart. Positions are stored, and every later release must read them:
 * add optional fields, and never change what one means.
 */
export type MySqlPosition = LogPosition | SnapshotPosition;

/** An offset, with what tells its binlog from any other. */
export interface IdentifiedOffset extends BinlogOffset {
  /** `mysql:` and the `server_uuid`, or `mariadb:` and the `server_id`. */
  readonly server: string;
  /** When `file` was begun, in epoch seconds. It tells the file from another of the same name. */
  readonly fileCreated: number;
}

/** What the job has seen of a log, by which it recognises a server that was restored from a backup. */
export interface BinlogHistory {
  /** The last event that was read. A restored server has another event there, even in a file that looks the same. */
  readonly lastEvent?: LoggedEvent;
  /** On MariaDB, a few earlier files. A restored server has one of them, and an unrelated server has none. */
  readonly earlierFiles?: readonly LogFile[];
}

/** An event, at the offset where it starts. */
export interface LoggedEvent extends BinlogOffset {
  readonly size: number;
  /** In epoch seconds. */
  readonly timestamp: number;
}

/** A binlog file, with what tells it from others of its name. */
export type LogFile = Pick<IdentifiedOffset, "file" | "fileCreated">;

/** The stored tables hold exactly the transactions before this offset. */
export interface LogPosition extends IdentifiedOffset, BinlogHistory {
  readonly phase: "log";
  /** The transactions before the offset, as `gtid_executed` or `gtid_binlog_pos` would show them. */
  readonly gtids: string;
  /** The start of the oldest XA transaction that is prepared but undecided. Its rows must be read again. */
  readonly prepared?: BinlogOffset;
}

/** A snapshot was under way, and the stored tables are incomplete. */
export interface SnapshotPosition {
  readonly phase: "snapshot";
  /** The stored rows hold every transaction before this offset. Without it, none of them is kept. */
  readonly since?: IdentifiedOffset;
  /** The tables that have not been read to their end. */
  readonly unfinished?: readonly UnfinishedTable[];
}

/** How far a snapshot has got with one table of one request. */
export interface UnfinishedTable {
  readonly request: number;
  readonly database: string;
  readonly table: string;
  /** The key up to which its rows are stored, in the server's order. Without it the table starts again. */
  readonly after?: unknown[];
}

/** The offset of the first event in every file. */
export const FIRST_OFFSET = 4;

/** An offset that lies before every other. */
export const BEFORE_ALL: BinlogOffset = { file: "", offset: 0 };

/** Whether `first` lies earlier in the log than `second`. */
export function isBefore(first: BinlogOffset, second: BinlogOffset): boolean {
  if (first.file === second.file) {
    return first.offset < second.offset;
  }
  return fileNumber(first.file) < fileNumber(second.file);
}

/** An offset as messages show it. */
export function formatOffset({ file, offset }: BinlogOffset): string {
  return `${file}:${offset}`;
}

/** The number at the end of a file's name. It can outgrow its six digits, so the names themselves do not sort. */
export function fileNumber(file: string): number {
  return Number(file.slice(file.lastIndexOf(".") + 1));
}

/** Debezium's `source` fields for an offset in the binlog. `LogCursor` adds those of the table. */
export function sourceFields(
  at: BinlogOffset,
  serverId: number,
  gtid: string | null,
): Record<string, unknown> {
  return { connector: "mysql", server_id: serverId, gtid, file: at.file, pos: at.offset };
}

import type { TransactionStart } from "../binlog/transaction-start.ts";
import { formatMark, type Mark } from "../position.ts";
import { type Source, sourceFields } from "../source.ts";
import type { FollowedTable } from "./table.ts";

/** A transaction whose events are being read. */
export class OpenTransaction {
  readonly start: TransactionStart;
  readonly mark: Mark;
  /** The tables that it has changed so far. */
  readonly changed: FollowedTable[] = [];
  readonly #source: Source;
  readonly #serverId: number;

  constructor(source: Source, start: TransactionStart, mark: Mark, serverId: number) {
    this.start = start;
    this.mark = mark;
    this.#source = source;
    this.#serverId = serverId;
  }

  /** The table's rows, for writing. The runtime hears only of transactions that change a captured table. */
  change(table: FollowedTable): FollowedTable["rows"] {
    const { changed, start, mark } = this;
    if (changed.length === 0) {
      const source = sourceFields(mark, this.#serverId, start.id);
      this.#source.capture.begin({ time: start.time, id: start.id ?? formatMark(mark), source });
    }

    if (!changed.includes(table)) changed.push(table);
    table.isWritten = true;
    return table.rows;
  }
}

import type { Transaction, Values } from "../../database/reader.ts";
import { EVENT, type Event } from "../binlog/event.ts";
import { readQuery } from "../binlog/query.ts";
import {
  type ImageReader,
  OPERATIONS,
  type Operation,
  peekTableId,
  type Rows,
  readRows,
} from "../binlog/rows.ts";
import type { TransactionStart } from "../binlog/transaction-start.ts";
import { formatName } from "../catalog/names.ts";
import { Malformed } from "../cursor.ts";
import { formatMark, type Mark } from "../position.ts";
import { type Source, sourceFields } from "../source.ts";
import { UnknownLabel } from "../values/labels.ts";
import { type Binding, Bindings } from "./bindings.ts";
import { Statements } from "./statements.ts";
import { type FollowedTable, type FollowedTables, isFollowing } from "./tables.ts";

/** A transaction whose events are being read. */
export interface OpenTransaction {
  readonly start: TransactionStart;
  readonly mark: Mark;
  readonly serverId: number;
  /** The tables that it has changed so far. */
  readonly changed: FollowedTable[];
}

/** Applies the events inside a transaction to the tables, or finds that a table needs a snapshot. */
export class Changes {
  readonly #source: Source;
  readonly #tables: FollowedTables;
  readonly #bindings: Bindings;
  readonly #statements: Statements;

  constructor(source: Source, tables: FollowedTables) {
    this.#source = source;
    this.#tables = tables;
    this.#bindings = new Bindings(source.server, tables);
    this.#statements = new Statements(source.server, tables);
  }

  /** A transaction starts. */
  open(): void {
    this.#bindings.dropOutdated();
  }

  /** Applies a table map, a row event or a statement. */
  apply(event: Event, transaction: OpenTransaction): Promise<void> | undefined {
    if (event.type === EVENT.tableMap) return this.#bindings.map(event);

    const operation = OPERATIONS.get(event.type);
    if (operation === undefined) return this.#applyStatement(event, transaction);

    this.#applyRows(event, operation, transaction);
    return undefined;
  }

  /** Some of the transaction's rows never took effect, and the log does not say which. */
  undo({ changed }: OpenTransaction, reason: string): void {
    for (const table of changed) this.#tables.invalidate(table, reason);
  }

  async #applyStatement(event: Event, transaction: OpenTransaction): Promise<void> {
    const place = formatMark(transaction.mark);
    if (event.type === EVENT.executeLoad)
      return this.#tables.invalidateAll(`LOAD DATA at ${place} logged no rows`);

    await this.#statements.apply(readQuery(event), place, {
      undo: () => this.undo(transaction, `the transaction at ${place} logged rows that it rolled back`),
      truncate: (table) => this.#change(table, transaction).truncate(),
    });
  }

  #applyRows(event: Event, operation: Operation, transaction: OpenTransaction): void {
    const binding = this.#bindings.get(peekTableId(event));
    if (binding.captures.length === 0 && binding.dependents.length === 0) return;

    const rows = readRows(event, operation);
    if (rows.width !== binding.width) throw new Malformed("a row event does not fit its table map");
    if (binding.dependents.length > 0) this.#noticeCascades(binding, rows);

    for (const { table, images } of binding.captures) {
      if (!isFollowing(table)) continue;

      const gap = findGap(table, images, rows) ?? this.#write(table, images, rows, transaction);
      if (gap !== undefined) this.#tables.invalidate(table, `${gap} at ${formatMark(transaction.mark)}`);
    }
  }

  /** Gives a gap if a row cannot be read. */
  #write(
    table: FollowedTable,
    images: ImageReader,
    rows: Rows,
    transaction: OpenTransaction,
  ): string | undefined {
    const target = this.#change(table, transaction);
    const first = images.narrow(rows.first);
    const second = images.narrow(rows.second);
    const cursor = rows.images.fork();

    try {
      while (cursor.remaining > 0) {
        const values = first.read(cursor);
        if (rows.operation === "insert") target.insert(values);
        else if (rows.operation === "delete") target.delete(values);
        else target.update(values, rows.second ? fillIn(second.read(cursor), values) : second.read(cursor));
      }
      return undefined;
    } catch (error) {
      if (error instanceof UnknownLabel)
        return "a row has an ENUM or SET member that the catalog does not show";
      throw error;
    }
  }

  #noticeCascades({ name, dependents }: Binding, rows: Rows): void {
    if (!rows.checksForeignKeys || rows.operation === "insert") return;

    for (const { table, cascade, images } of dependents) {
      const isUpdate = rows.operation !== "delete";
      if (isUpdate ? cascade.onUpdate.length > 0 && changesAny(images, rows) : cascade.onDelete) {
        this.#tables.invalidate(
          table,
          `a change to ${formatName(name)} may have cascaded through a foreign key`,
        );
      }
    }
  }

  /** The table's rows, for writing. The runtime hears only of transactions that change a captured table. */
  #change(table: FollowedTable, transaction: OpenTransaction): FollowedTable["rows"] {
    const { changed } = transaction;
    if (changed.length === 0) this.#source.capture.begin(describe(transaction));
    if (!changed.includes(table)) changed.push(table);
    return table.rows;
  }
}

/** Why the rows cannot be applied to the table, if they cannot. */
function findGap(
  { rows: { schema }, phase }: FollowedTable,
  images: ImageReader,
  rows: Rows,
): string | undefined {
  const isKeyless = schema.key.length === 0;
  if (isKeyless && phase === "overlap") return "it has no key, and changed as its snapshot began";
  if (rows.operation === "partial-update") return "a JSON value was logged as a list of edits";

  const { first, second, operation } = rows;
  if (first === undefined && second === undefined) return undefined;
  if (images.narrow(first).isComplete && images.narrow(second).isComplete) return undefined;

  // The stored row supplies the rest, but only to an update or a delete that finds it by its key.
  const { columns } = schema.definition;
  const hasKey = !isKeyless && schema.key.every((index) => first?.[columns[index]?.ordinal ?? -1] ?? true);
  const canMerge =
    operation === "update" && phase === "live" && !columns.some(({ isGenerated }) => isGenerated);
  return hasKey && (operation === "delete" || canMerge)
    ? undefined
    : "a row was logged without all its columns";
}

/** A column that the new image leaves out has not changed. */
function fillIn(after: Values, before: Values): Values {
  return after.map((value, index) => (value === undefined ? before[index] : value));
}

/** Whether an update changes one of the columns that `images` reads. */
function changesAny(images: ImageReader, rows: Rows): boolean {
  if (rows.operation === "partial-update") return true;

  const first = images.narrow(rows.first);
  const second = images.narrow(rows.second);
  for (const cursor = rows.images.fork(); cursor.remaining > 0; ) {
    const before = first.read(cursor);
    if (fillIn(second.read(cursor), before).some((value, index) => value !== before[index])) return true;
  }
  return false;
}

function describe({ start, mark, serverId }: OpenTransaction): Transaction {
  return {
    time: start.time,
    id: start.id ?? formatMark(mark),
    source: sourceFields(mark, serverId, start.id),
  };
}

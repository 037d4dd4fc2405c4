import { explainGap, LogGap } from "../../cdc/gap.ts";
import type { Values } from "../../cdc/reader.ts";
import { fillGaps } from "../../cdc/table-schema.ts";
import { isFollowing } from "../../cdc/table-state.ts";
import { type BinlogEvent, EVENT, HEADER_BYTES } from "../binlog/event.ts";
import { readQuery } from "../binlog/query.ts";
import { OPERATIONS, peekTableId, type RowsEvent, type RowsOperation, readRows } from "../binlog/rows.ts";
import { Malformed } from "../cursor.ts";
import { BEFORE_ALL, type BinlogOffset, formatOffset } from "../position.ts";
import { JsonEdits } from "../values/json-edits.ts";
import { actionOf, Cascades } from "./cascades.ts";
import { RowChanges } from "./row-changes.ts";
import { applyStatement } from "./statements.ts";
import { type MappedTable, type RowTarget, TableMaps } from "./table-maps.ts";
import type { MySqlTable, MySqlTables } from "./tables.ts";

/** Applies the events inside a transaction to the tables, or finds that a table needs a snapshot. */
export class Changes {
  readonly #tables: MySqlTables;
  readonly #tableMaps: TableMaps;
  readonly #cascades: Cascades;
  /** Where the open transaction starts. */
  #offset = BEFORE_ALL;

  constructor(tables: MySqlTables) {
    this.#tables = tables;
    this.#tableMaps = new TableMaps(tables);
    this.#cascades = new Cascades(tables);
  }

  /** Enters the transaction that starts at `offset`. */
  begin(offset: BinlogOffset): void {
    this.#offset = offset;
    this.#tableMaps.dropOutdated();
  }

  /** Applies a table map, a row event or a statement. */
  apply(event: BinlogEvent): Promise<void> | undefined {
    if (event.type === EVENT.tableMap) {
      return this.#tableMaps.map(event);
    }

    const operation = OPERATIONS.get(event.type);
    if (operation === undefined) {
      return this.#applyStatement(event);
    }
    return this.#applyRows(event, operation);
  }

  async #applyStatement(event: BinlogEvent): Promise<void> {
    const place = formatOffset(this.#offset);
    if (event.type === EVENT.executeLoad) {
      return this.#tables.invalidateAll(`LOAD DATA at ${place} logged no rows`);
    }

    await applyStatement(this.#tables, readQuery(event), place);
  }

  #applyRows(event: BinlogEvent, operation: RowsOperation): Promise<void> | undefined {
    const mapped = this.#tableMaps.get(peekTableId(event));
    if (mapped.targets.length === 0 && mapped.links.length === 0) {
      return undefined;
    }

    const rows = readRows(event, operation);
    if (rows.width !== mapped.width) {
      throw new Malformed("a row event does not fit its table map");
    }
    if (mapped.links.length > 0 && rows.hidesCascades && operation !== "insert") {
      return this.#applyParents(mapped, rows);
    }

    // A buffer that has no room for a second event's header holds this event alone.
    const ownsBuffer = mapped.targets.length === 1 && rows.images.buffer.length < event.size + HEADER_BYTES;
    for (const target of mapped.targets) {
      const changes = new RowChanges(rows, target.images, target.table.rows.schema.definition, ownsBuffer);
      while (this.#applyNext(target, changes)) {}
    }
    return undefined;
  }

  /**
   * Applies rows that may set off cascades. Each row's cascades come before the next row, which they may have changed
   * if the table refers to itself.
   */
  async #applyParents({ targets, links }: MappedTable, rows: RowsEvent): Promise<void> {
    const own = targets.map(
      (each) => [each, new RowChanges(rows, each.images, each.table.rows.schema.definition)] as const,
    );
    const linked = links.map(
      (link) => [link, new RowChanges(rows, link.images, link.cascade.parent)] as const,
    );

    for (let hasMore = true; hasMore; ) {
      hasMore = false;
      for (const [target, changes] of own) {
        if (this.#applyNext(target, changes)) {
          hasMore = true;
        }
      }

      for (const [link, changes] of linked) {
        if (!this.#attempt(link.table, () => changes.next())) {
          continue;
        }

        const { before, after } = changes;
        if (before && actionOf(link.cascade, { before, after })) {
          await this.#cascades.follow(link, { before, after });
        }
        hasMore = true;
      }
    }
  }

  /** Applies one row. Gives false at the end of the event, or once the table is stale. */
  #applyNext(target: RowTarget, changes: RowChanges): boolean {
    return this.#attempt(target.table, () => {
      if (!changes.next()) {
        return false;
      }

      const after = changes.isComplete ? changes.after : this.#complete(target, changes);
      this.#tables.write(target.table, changes.before, after);
      return true;
    });
  }

  #complete({ table, defaults }: RowTarget, { before, after }: RowChanges): Values | undefined {
    // Until the snapshot is published, the stored defaults may be newer than the row.
    if (before === undefined) {
      return after && completeInsert(after, this.#tables.isPublished ? defaults : []);
    }

    requireIdentity(table, before);
    return after && completeUpdate(table, before, after);
  }

  /** Runs `step` if the table is following the log. If it finds a gap, the table becomes stale and this gives false. */
  #attempt(table: MySqlTable, step: () => boolean): boolean {
    try {
      return isFollowing(table) && step();
    } catch (error) {
      this.#tables.invalidate(table, `${explainGap(error)} at ${formatOffset(this.#offset)}`);
      return false;
    }
  }
}

/** Requires that an old row can be found, which takes its key, or all of it where there is none. */
function requireIdentity({ rows: { schema } }: MySqlTable, before: Values): void {
  const identity = schema.key.length === 0 ? before : schema.key.map((index) => before[index]);
  if (identity.includes(undefined)) {
    throw incomplete();
  }
}

/** Fills in the defaults that `binlog_row_image` left out of an insert. `defaults` is undefined where one is not known. */
function completeInsert(after: Values, defaults: Values): Values {
  const row = fillGaps(after, defaults);
  if (row.includes(undefined)) {
    throw incomplete();
  }
  return row;
}

/**
 * Fills in what a session left out of an update, under `binlog_row_image` or `binlog_row_value_options`. That has not
 * changed, so the old image or the stored row has it.
 */
function completeUpdate({ rows, phase }: MySqlTable, before: Values, after: Values): Values {
  const { columns } = rows.schema.definition;

  // Inside a snapshot's window, the stored row may be a later version than the one that was updated.
  const stored = phase === "live" && before.includes(undefined) ? rows.find(before) : undefined;

  return after.map((value, index) => {
    const old = before[index] === undefined ? stored?.[index] : before[index];
    if (value instanceof JsonEdits) {
      return value.applyTo(old);
    }
    if (value !== undefined) {
      return value;
    }

    if (old === undefined || columns[index]?.isGenerated) {
      throw incomplete();
    }
    return old;
  });
}

function incomplete(): LogGap {
  return new LogGap("a row was logged without all its columns");
}

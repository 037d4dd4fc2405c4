import { Buffer } from "node:buffer";
import type { Values } from "../../cdc/reader.ts";
import { isFollowing } from "../../cdc/table-state.ts";
import type { BinlogEvent } from "../binlog/event.ts";
import { type ImageField, ImageReader } from "../binlog/rows.ts";
import { type ColumnLayout, readLayouts, readTableId, readTableName, TYPE } from "../binlog/table-map.ts";
import type { Projection } from "../catalog/definition.ts";
import { type Cursor, Malformed } from "../cursor.ts";
import { timestampReader } from "../values/temporal.ts";
import { columnType, defaultOf, fitsLayout } from "../values/types.ts";
import type { CascadeLink, MySqlTable, MySqlTables } from "./tables.ts";

/** The cache is emptied at this size, because a server hands out new table ids for ever. */
const MOST_TABLE_MAPS = 10_000;
const UNLOGGED_DDL = "its columns, or a parent's, changed without a statement in the binlog";

/** A table that takes the rows of an event. */
export interface RowTarget {
  readonly table: MySqlTable;
  readonly images: ImageReader;
  /** What an insert gives each column that it leaves out, where that is known. */
  readonly defaults: Values;
}

/** What the row events with one table id mean for the job. Most ids have no targets and no links. */
export interface MappedTable {
  readonly width: number;
  readonly targets: readonly RowTarget[];
  /** The foreign keys that its rows can set off. `images` reads the referenced columns. */
  readonly links: readonly (CascadeLink & { readonly images: ImageReader })[];
}

/**
 * Matches the binlog's table maps with the stored definitions. Every statement repeats its maps, so they are cached.
 */
export class TableMaps {
  readonly #tables: MySqlTables;
  readonly #known = new Map<number, { readonly bytes: Buffer; readonly mapped: MappedTable }>();
  #generation = -1;

  constructor(tables: MySqlTables) {
    this.#tables = tables;
  }

  /**
   * Empties the cache if the tables have changed. Call it between transactions, since a map must last until its rows.
   */
  dropOutdated(): void {
    if (this.#generation !== this.#tables.generation || this.#known.size > MOST_TABLE_MAPS) {
      this.#known.clear();
    }
    this.#generation = this.#tables.generation;
  }

  /** Takes in a table map. */
  map({ body }: BinlogEvent): Promise<void> | undefined {
    const id = readTableId(body);
    const known = this.#known.get(id);
    return known !== undefined && holds(body, known.bytes) ? undefined : this.#bind(id, body);
  }

  get(id: number): MappedTable {
    const known = this.#known.get(id);
    if (known === undefined) {
      throw new Malformed("a row event has no table map");
    }
    return known.mapped;
  }

  async #bind(id: number, body: Cursor): Promise<void> {
    const bytes = Buffer.from(body.fork().bytes(body.remaining));
    const name = readTableName(body);
    this.#tables.noteMissedRows(name);

    const named = this.#tables.named(name).filter(isFollowing);
    const linked = this.#tables.linksFrom(name).filter(({ table }) => isFollowing(table));

    // Other tables may have column types that we do not know.
    const layouts = named.length + linked.length > 0 ? readLayouts(body) : [];
    const targets: RowTarget[] = [];
    const links: MappedTable["links"][number][] = [];

    for (const table of named) {
      targets.push(await this.#bindTable(table, layouts));
    }
    for (const link of linked) {
      links.push({ ...link, images: await this.#project(link.table, link.cascade.parent, layouts) });
    }
    this.#known.set(id, { bytes, mapped: { width: layouts.length, targets, links } });
  }

  async #bindTable(table: MySqlTable, layouts: readonly ColumnLayout[]): Promise<RowTarget> {
    const { definition, key } = table.rows.schema;
    const images = await this.#project(table, definition, layouts, key);

    // An index can add a hidden column to the log. Only the catalog can tell that from a real one.
    if (layouts.length !== (table.width ?? definition.width)) {
      await this.#tables.verify(table, UNLOGGED_DDL);
    }
    table.width = layouts.length;

    const defaults: Values = [];
    for (const column of definition.columns) {
      defaults.push(defaultOf(column, await columnType(column, this.#tables.server.characterSets)));
    }
    return { table, images, defaults };
  }

  /** Makes the reader of some columns. If the log does not have them as they are stored, the table becomes stale. */
  async #project(
    table: MySqlTable,
    projection: Projection,
    layouts: readonly ColumnLayout[],
    key: readonly number[] = [],
  ): Promise<ImageReader> {
    const { columns, rowEnd } = projection;
    const fields = layouts.map((layout): ImageField => ({ layout, slot: -1, read: undefined }));
    const mismatch = (): ImageReader => {
      this.#tables.invalidate(table, UNLOGGED_DDL);
      return new ImageReader(fields, 0);
    };

    for (const [slot, column] of columns.entries()) {
      const type = await columnType(column, this.#tables.server.characterSets, key.includes(slot));
      const layout = layouts[column.ordinal];
      if (layout === undefined || (type !== undefined && !fitsLayout(column, type, layout))) {
        return mismatch();
      }

      // A parent's column may be of a type that is not supported. Its bytes still show whether it changed.
      fields[column.ordinal] = { layout, slot, read: type?.fromLog(layout) ?? readRaw };
    }
    if (rowEnd === undefined || columns.some(({ ordinal }) => ordinal === rowEnd)) {
      return new ImageReader(fields, columns.length);
    }

    const layout = layouts[rowEnd];
    if (layout?.type !== TYPE.timestamp) {
      return mismatch();
    }
    fields[rowEnd] = { layout, slot: columns.length, read: timestampReader(layout.scale) };
    return new ImageReader(fields, columns.length + 1);
  }
}

function readRaw(cursor: Cursor, length: number): string {
  return cursor.text(length, "latin1");
}

function holds({ buffer, offset, remaining }: Cursor, bytes: Buffer): boolean {
  if (remaining !== bytes.length) {
    return false;
  }

  for (let index = 0; index < bytes.length; index++) {
    if (buffer[offset + index] !== bytes[index]) {
      return false;
    }
  }
  return true;
}

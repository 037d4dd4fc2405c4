import { Buffer } from "node:buffer";
import type { Event } from "../binlog/event.ts";
import { type Field, ImageReader, type ValueReader } from "../binlog/rows.ts";
import { type Layout, readLayouts, readTableId, readTableName } from "../binlog/table-map.ts";
import type { Cascade } from "../catalog/definition.ts";
import { isSameTable, type TableName } from "../catalog/names.ts";
import { type Cursor, Malformed } from "../cursor.ts";
import type { Server } from "../server.ts";
import { requireType } from "../values/types.ts";
import { type FollowedTable, type FollowedTables, isFollowing } from "./tables.ts";

/** A server hands out new table ids for ever. */
const MOST_BINDINGS = 10_000;
const UNLOGGED_DDL = "its columns changed without a statement in the binlog";

/** What the row events with one table id mean for the job. For most ids, nothing. */
export interface Binding {
  readonly name: TableName;
  readonly width: number;
  readonly captures: readonly { readonly table: FollowedTable; readonly images: ImageReader }[];
  /** Tables that its rows can cascade to. `images` reads the referenced columns, as comparable text. */
  readonly dependents: readonly {
    readonly table: FollowedTable;
    readonly cascade: Cascade;
    readonly images: ImageReader;
  }[];
}

/** Joins the log's table maps to the stored definitions. Every statement repeats its maps, so they are cached. */
export class Bindings {
  readonly #server: Server;
  readonly #tables: FollowedTables;
  readonly #known = new Map<number, { readonly bytes: Buffer; readonly binding: Binding }>();
  #generation = -1;

  constructor(server: Server, tables: FollowedTables) {
    this.#server = server;
    this.#tables = tables;
  }

  /** Call it between transactions, since a statement's maps must last until its rows. */
  dropOutdated(): void {
    if (this.#generation !== this.#tables.generation || this.#known.size > MOST_BINDINGS) this.#known.clear();
    this.#generation = this.#tables.generation;
  }

  /** Takes in a table map. */
  map({ body }: Event): Promise<void> | undefined {
    const id = readTableId(body);
    const known = this.#known.get(id);
    return known !== undefined && holds(body, known.bytes) ? undefined : this.#bind(id, body);
  }

  get(id: number): Binding {
    const known = this.#known.get(id);
    if (known === undefined) throw new Malformed("a row event has no table map");
    return known.binding;
  }

  async #bind(id: number, body: Cursor): Promise<void> {
    const bytes = Buffer.from(body.fork().bytes(body.remaining));
    const name = readTableName(body);
    const named = this.#tables.named(name).filter(isFollowing);
    const depending = this.#tables.dependingOn(name).filter(isFollowing);

    // Other tables may have column types that we do not know.
    const layouts = named.length + depending.length > 0 ? readLayouts(body) : [];
    for (const table of named) await this.#confirm(table, layouts);

    const captures = named
      .filter(isFollowing)
      .map((table) => ({ table, images: capturedColumns(table, layouts) }));
    const dependents = depending.flatMap((table) =>
      table.rows.schema.definition.cascades
        .filter((cascade) => isSameTable(this.#server, cascade, name))
        .map((cascade) => ({ table, cascade, images: referencedColumns(cascade, layouts) })),
    );
    this.#known.set(id, { bytes, binding: { name, width: layouts.length, captures, dependents } });
  }

  /** An index can add a hidden column to the log. Only the catalog can tell that from a real one. */
  async #confirm(table: FollowedTable, layouts: readonly Layout[]): Promise<void> {
    const { columns } = table.rows.schema.definition;
    if (columns.some((column) => layouts[column.ordinal]?.type !== requireType(column).logged)) {
      this.#tables.invalidate(table, UNLOGGED_DDL);
    } else if (layouts.length !== table.width) {
      await this.#tables.verify(table, UNLOGGED_DDL);
      table.width = layouts.length;
    }
  }
}

function capturedColumns({ rows }: FollowedTable, layouts: readonly Layout[]): ImageReader {
  const { columns } = rows.schema.definition;
  const fields = layouts.map((layout, ordinal): Field => {
    const slot = columns.findIndex((column) => column.ordinal === ordinal);
    const column = columns[slot];
    return { layout, slot, read: column && requireType(column).fromLog(layout) };
  });
  return new ImageReader(fields, columns.length);
}

function referencedColumns({ onUpdate }: Cascade, layouts: readonly Layout[]): ImageReader {
  const readRaw: ValueReader = (cursor, length) => cursor.text(length, "latin1");
  const fields = layouts.map((layout, ordinal): Field => {
    const slot = onUpdate.indexOf(ordinal);
    return { layout, slot, read: slot < 0 ? undefined : readRaw };
  });
  return new ImageReader(fields, onUpdate.length);
}

function holds({ buffer, offset, remaining }: Cursor, bytes: Buffer): boolean {
  if (remaining !== bytes.length) return false;

  for (let index = 0; index < bytes.length; index++) {
    if (buffer[offset + index] !== bytes[index]) return false;
  }
  return true;
}

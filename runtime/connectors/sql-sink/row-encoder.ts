import { excerpt, isPlainObject, type JobError, type Row, type SinkContext } from "../../connector.ts";
import { lacksKey, noSuchColumn } from "./columns.ts";
import type { TableSession } from "./session.ts";
import type { Cell, StatementTemplate, TableMetadata, TargetColumn } from "./target.ts";
import { type Convert, conversionOf } from "./values/conversions.ts";
import { encode } from "./values/encode.ts";
import { EncodingError } from "./values/types.ts";

/** A row's cells for one bulk statement. Rows that can share a statement have the same `template` object. */
export interface EncodedRow {
  readonly template: StatementTemplate;
  readonly row: Row;
  readonly cells: readonly Cell[];
}

/** A row that a lookup has found in the table, with the stored cells that the lookup read. */
export interface MatchedRow {
  readonly encoded: EncodedRow;
  readonly cells: readonly Cell[];
}

const NONE: readonly TargetColumn[] = [];

/** Encodes a job's rows for the statements on one table. A column whose value is `undefined` counts as absent. */
export class RowEncoder {
  readonly key: readonly TargetColumn[];
  readonly #table: TableMetadata;
  readonly #session: TableSession;
  readonly #names: ReadonlySet<string>;
  readonly #insertable: readonly TargetColumn[];
  readonly #updatable: readonly TargetColumn[];
  readonly #converters = new Map<TargetColumn, Convert | undefined>();
  readonly #templates = new Map<string, StatementTemplate>();
  readonly #lastTemplates = new Map<StatementTemplate["verb"], StatementTemplate>();
  /** The insert of a row that has every column. */
  readonly #fullInsert: StatementTemplate;

  /** A row may have the columns that are `leftOut`, but they are not written. `replaceNul` is the sink's option. */
  constructor(
    session: TableSession,
    table: TableMetadata,
    key: readonly TargetColumn[],
    { schema, leftOut }: SinkContext,
    replaceNul: string | undefined,
  ) {
    for (const column of table.columns) {
      const source = schema.columns.find(({ name }) => name === column.name) ?? {};
      const options = { isKey: key.includes(column), replaceNul };
      this.#converters.set(column, conversionOf(source, column.type, options)?.convert);
    }

    this.#table = table;
    this.key = key;
    this.#session = session;
    this.#names = new Set([...table.columns.map(({ name }) => name), ...leftOut]);
    this.#insertable = table.columns.filter(
      (column) => !column.isGenerated && !leftOut.includes(column.name),
    );
    this.#updatable = this.#insertable.filter(
      (column) => !key.includes(column) && column.autoIncrement !== "always",
    );
    this.#fullInsert = this.#intern({
      verb: "insert",
      key: NONE,
      nullKey: NONE,
      columns: this.#insertable,
      defaults: NONE,
    });
  }

  insert(value: unknown): EncodedRow {
    const row = this.#writtenRowOf(value);
    if (this.#insertable.length > 0 && hasAll(row, this.#insertable)) {
      return { template: this.#fullInsert, row, cells: this.#cellsOf(row, this.#fullInsert) };
    }

    // The job treats an absent key column as null, so it is written as NULL and must not take a default.
    const columns = this.#insertable.filter((column) => has(row, column) || this.key.includes(column));
    if (columns.length === 0) {
      throw this.#session.failure("fatal", `the row ${excerpt(row)} has nothing to write.`);
    }

    return this.#encode(row, { verb: "insert", key: NONE, nullKey: NONE, columns, defaults: NONE });
  }

  /**
   * Columns that only `before` has go back to their defaults. If `before` is unknown, so do all columns that `after`
   * lacks, except auto-increment ones. Returns undefined if there is nothing to set.
   */
  update(before: Row | undefined, after: unknown): EncodedRow | undefined {
    const row = this.#writtenRowOf(after);
    const isFull = hasAll(row, this.#updatable);
    const columns = isFull ? this.#updatable : this.#updatable.filter((column) => has(row, column));
    const defaults = isFull
      ? NONE
      : this.#updatable.filter(
          (column) =>
            !has(row, column) && (before ? has(before, column) : column.autoIncrement === undefined),
        );

    const isIdle = columns.length + defaults.length === 0;
    return isIdle
      ? undefined
      : this.#encode(row, { verb: "update", ...this.#splitKey(row), columns, defaults });
  }

  /** Encodes only the row's key, so its other columns need not be in the table. A `read` returns the columns `reads`. */
  locate(verb: "delete" | "find" | "read", value: unknown, reads?: readonly TargetColumn[]): EncodedRow {
    const row = this.#rowOf(value);
    return this.#encode(row, { verb, ...this.#splitKey(row), columns: NONE, defaults: NONE, reads });
  }

  /** The columns that `update` would leave as they are. */
  untouched(before: Row | undefined, after: Row): TargetColumn[] {
    return this.#table.columns.filter(
      (column) =>
        !column.isGenerated &&
        !this.key.includes(column) &&
        !(has(after, column) && this.#insertable.includes(column)) &&
        (before ? !has(before, column) : column.autoIncrement !== undefined),
    );
  }

  /** An insert of the cells that a `read` returned, together with the cells of `insert` if that is given. */
  restore({ encoded, cells }: MatchedRow, insert?: EncodedRow): EncodedRow {
    const columns = [...(insert?.template.columns ?? NONE), ...(encoded.template.reads ?? NONE)];
    return {
      template: this.#intern({ verb: "insert", key: NONE, nullKey: NONE, columns, defaults: NONE }),
      row: encoded.row,
      cells: [...(insert?.cells ?? []), ...cells],
    };
  }

  /** A lookup that matches if the table holds other values than the update sets. */
  compare(update: EncodedRow): EncodedRow {
    return { ...update, template: this.#intern({ ...update.template, verb: "compare" }) };
  }

  /** Names a row in a message: by its key, or else by its values. */
  describe(row: Row): string {
    const parts = this.key.map((column) => `${column.name} = ${excerpt(valueIn(row, column))}`);
    return parts.length > 0 ? `the row with ${parts.join(", ")}` : `the row ${excerpt(row)}`;
  }

  /** The error for a value that its column cannot hold. */
  valueError(row: Row, column: TargetColumn, reason: string): JobError {
    return this.#session.failure(
      "fatal",
      `the column "${column.name}" (${column.declared}) cannot hold ${excerpt(valueIn(row, column))} from ` +
        `${this.describe(row)}: ${reason}. ${AFTER_REFUSAL}`,
    );
  }

  #splitKey(row: Row): Pick<StatementTemplate, "key" | "nullKey"> {
    const isNull = (column: TargetColumn): boolean => column.isNullable && valueIn(row, column) == null;
    if (!this.key.some(isNull)) {
      return { key: this.key, nullKey: NONE };
    }
    return { key: this.key.filter((column) => !isNull(column)), nullKey: this.key.filter(isNull) };
  }

  #rowOf(value: unknown): Row {
    if (!isPlainObject(value)) {
      const advice = "Make each an object with map(), whose names are the table's columns.";
      throw this.#session.failure("fatal", `${excerpt(value)} is not a row. ${advice}`);
    }
    return value;
  }

  /** Like `#rowOf`, but it also refuses a row with a column that the table lacks. */
  #writtenRowOf(value: unknown): Row {
    const row = this.#rowOf(value);
    for (const name in row) {
      if (!this.#names.has(name) && row[name] !== undefined) {
        throw this.#session.failure("fatal", noSuchColumn(this.#table, name, `${this.describe(row)} has`));
      }
    }
    return row;
  }

  #encode(row: Row, template: StatementTemplate): EncodedRow {
    return { template: this.#intern(template), row, cells: this.#cellsOf(row, template) };
  }

  #cellsOf(row: Row, template: StatementTemplate): Cell[] {
    const cells: Cell[] = [];
    for (const column of template.key) {
      cells.push(this.#cell(row, column));
    }
    for (const column of template.columns) {
      cells.push(this.#cell(row, column));
    }
    return cells;
  }

  #cell(row: Row, column: TargetColumn): Cell {
    const value = valueIn(row, column);
    if (value == null) {
      if (column.isNullable) {
        return null;
      }
      // This is not left to the server, since MySQL replaces a NULL in some columns with a number or the current time.
      throw value === null
        ? this.valueError(row, column, "it is NOT NULL")
        : this.#session.failure("fatal", lacksKey(column.name));
    }

    try {
      const convert = this.#converters.get(column);
      const converted = convert === undefined ? value : convert(value);
      if (converted === null && !column.isNullable) {
        throw new EncodingError("it has no equal on this server but NULL, and the column is NOT NULL");
      }
      return converted === null ? null : encode(column.type, converted);
    } catch (error) {
      throw error instanceof EncodingError ? this.valueError(row, column, error.message) : error;
    }
  }

  /** Returns one shared object for all equal templates. Most rows repeat the last one with their verb, so that is tried first. */
  #intern(template: StatementTemplate): StatementTemplate {
    const last = this.#lastTemplates.get(template.verb);
    const same = (part: "key" | "columns" | "defaults"): boolean =>
      last?.[part] === template[part] ||
      (last?.[part].length === template[part].length &&
        template[part].every((column, at) => column === last[part][at]));
    const isLast = last !== undefined && last.reads === template.reads;
    if (isLast && same("key") && same("columns") && same("defaults")) {
      return last;
    }

    const names = [template.key, template.columns, template.defaults, template.reads ?? NONE].map((columns) =>
      columns.map(({ name }) => name),
    );
    const signature = JSON.stringify([template.verb, names]);
    const shared = this.#templates.getOrInsert(signature, template);
    this.#lastTemplates.set(template.verb, shared);
    return shared;
  }
}

/** Ends the message about a row that the table does not take. */
export const AFTER_REFUSAL =
  "Nothing of this delivery was written. Alter the table and start the job again, or correct the value at the " +
  "source or in the job and start with --rebuild. A rebuild replaces all of the table's rows, so copy it " +
  "first if it holds past events.";

/** Reads only own properties, since a column may be called `constructor`, which every object inherits. */
export function valueIn(row: Row, { name }: TargetColumn): unknown {
  return Object.hasOwn(row, name) ? row[name] : undefined;
}

function has(row: Row, column: TargetColumn): boolean {
  return valueIn(row, column) !== undefined;
}

function hasAll(row: Row, columns: readonly TargetColumn[]): boolean {
  return columns.every((column) => has(row, column));
}

/** For rows of which only the key is encoded: text that is equal exactly if their keys are. */
export function keyText({ template, cells }: EncodedRow): string {
  return JSON.stringify([cells, template.nullKey.map(({ name }) => name)]);
}

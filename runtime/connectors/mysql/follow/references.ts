/**
 * Finds the stored rows that refer to a parent's key.
 *
 * The server compares text by its collation, which is not reproduced here. So rows are grouped coarsely enough that a
 * group holds every row which might match. If any of them is not certain to match, the table needs a snapshot.
 */

import { type Key, toKey } from "../../../connector.ts";
import { LogGap } from "../../cdc/gap.ts";
import type { CapturedTable, Values } from "../../cdc/reader.ts";
import { type ColumnDefinition, isSameColumn, storedType } from "../catalog/definition.ts";
import type { CascadeLink } from "./tables.ts";

/** Collations under which printable ASCII texts are equal only if they differ in case or in trailing spaces. */
export const PLAIN_COLLATION =
  /^(utf8(mb[34])?_(general|unicode|unicode_520|(0900|uca1400)_a[is])|latin1_(swedish|general)|ascii_general)_c[is]$/;
const PRINTABLE_ASCII = /^[ -~]*$/;
/** The group of all rows whose text might equal any other. No list of values has this key. */
const UNCERTAIN: Key = 0;

/** Looks up the rows of one table by one of its foreign keys. */
export class References {
  /** Where the foreign key's columns are in a stored row. */
  readonly slots: readonly number[];
  readonly #columns: readonly ColumnDefinition[];

  /** Throws a `LogGap` if the stored values cannot be compared with the parent's. */
  constructor(link: CascadeLink) {
    const { columns } = link.table.rows.schema.definition;
    this.slots = link.cascade.columns.map((name) =>
      columns.findIndex((each) => isSameColumn(each.name, name)),
    );
    this.#columns = this.slots.flatMap((slot) => columns[slot] ?? []);

    const referenced = link.cascade.parent.columns;
    if (!this.slots.every((_, index) => isAlike(this.#columns[index], referenced[index]))) {
      throw new LogGap("the types of its columns differ");
    }
  }

  /** The rows that refer to these values, none of which is null. */
  find(rows: CapturedTable, referenced: Values): Values[] {
    const group = this.#fold(referenced);
    const found = rows.findAll(this.#groupOf, group);
    const isCertain = group !== UNCERTAIN && rows.findAll(this.#groupOf, UNCERTAIN).length === 0;

    if (isCertain && found.every((row) => this.refers(row, referenced))) {
      return found;
    }
    throw new LogGap("only the server can compare its text");
  }

  /** Whether a row certainly refers to these values. */
  refers(row: Values, referenced: Values): boolean {
    return this.#columns.every((column, index) => {
      const own = row[this.slots[index] ?? -1];
      return toKey(foldCase(column, own)) === toKey(foldCase(column, referenced[index]));
    });
  }

  readonly #groupOf = (row: Values): Key => this.#fold(this.slots.map((slot) => row[slot]));

  #fold(values: Values): Key {
    if (values.includes(null)) {
      return null;
    }

    const folded = this.#columns.map((column, index) => foldText(column, values[index]));
    return folded.includes(undefined) ? UNCERTAIN : (toKey(folded) ?? UNCERTAIN);
  }
}

/** Whether both columns hold equal values in the same form. */
function isAlike(own: ColumnDefinition | undefined, referenced: ColumnDefinition | undefined): boolean {
  if (own === undefined || referenced === undefined || own.collation !== referenced.collation) {
    return false;
  }
  return own.type.startsWith("var")
    ? own.type === referenced.type
    : storedType(own) === storedType(referenced);
}

function isText({ collation, labels }: ColumnDefinition): boolean {
  return collation !== null && labels === undefined;
}

function foldCase(column: ColumnDefinition, value: unknown): unknown {
  const ignoresCase = isText(column) && column.collation?.endsWith("_ci") && typeof value === "string";
  return ignoresCase ? value.toLowerCase() : value;
}

/** What the value has in common with all that may equal it, or undefined if that is not known. */
function foldText(column: ColumnDefinition, value: unknown): unknown {
  if (!isText(column)) {
    return value;
  }

  const text = String(value);
  const mayHaveLostBytes = text.includes(column.characterSet === "ascii" ? "?" : "\ufffd");
  if (mayHaveLostBytes) {
    return undefined;
  }

  const collation = column.collation ?? "";
  const isKnown = /^utf8.*_bin$/.test(collation) || (PRINTABLE_ASCII.test(text) && isPlain(collation));
  return isKnown ? foldCase(column, text.replace(/ +$/, "")) : undefined;
}

function isPlain(collation: string): boolean {
  return PLAIN_COLLATION.test(collation) || /^(latin1|ascii)_bin$/.test(collation);
}

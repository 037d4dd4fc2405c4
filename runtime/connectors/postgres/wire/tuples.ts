import { makeRoomFor } from "../../../connector.ts";
import type { Values } from "../../cdc/reader.ts";
import { fillGaps } from "../../cdc/table-schema.ts";
import { code, type MessageReader, malformed, type ValueParser } from "./message-reader.ts";
import type { RowMessage } from "./pgoutput.ts";

/** A changed row, in the columns of one stored table. An insert has no `before`, nor may an update that kept its key. */
export interface DecodedChange {
  readonly kind: RowMessage["kind"];
  readonly before: Values | null;
  /** Null for a delete. */
  readonly after: Values | null;
}

const TUPLE = { new: code("N"), oldKey: code("K"), oldRow: code("O") };
const VALUE = { null: code("n"), unchanged: code("u"), text: code("t") };

/** Maps the columns of a relation to indexes in a row's values. */
export interface TupleLayout {
  /** The template that is copied for each row. */
  readonly blank: Readonly<Values>;
  /** One for each column of the relation; undefined for those that are not read. */
  readonly fields: readonly (TupleField | undefined)[];
}

/** One column's index in the values, and its parser. */
export interface TupleField {
  readonly index: number;
  /** Whether the column is part of the row's key. */
  readonly key: boolean;
  readonly parse: ValueParser;
}

/** The old row of an update or a delete. An update that kept its key may have none. */
function readBefore({ reader, tuplesAt }: RowMessage, layout: TupleLayout): Values | null {
  reader.offset = tuplesAt;
  const tuple = reader.uint8();

  if (tuple === TUPLE.oldKey || tuple === TUPLE.oldRow) {
    return readTuple(reader, layout, tuple === TUPLE.oldKey);
  }
  reader.offset = tuplesAt;
  return null;
}

/** The new row of an insert or an update. Call `readBefore` first. */
function readAfter({ reader }: RowMessage, layout: TupleLayout): Values {
  if (reader.uint8() !== TUPLE.new) {
    throw malformed("a change has no new row");
  }

  return reader.finish(readTuple(reader, layout, false));
}

function readTuple(reader: MessageReader, { blank, fields }: TupleLayout, keyOnly: boolean): Values {
  makeRoomFor(reader.bytes.length);
  if (reader.uint16() !== fields.length) {
    throw malformed("a row does not have its table's columns");
  }

  // An update does not log an unchanged TOAST value, which therefore stays undefined.
  const values = blank.slice();
  for (const field of fields) {
    const form = reader.uint8();
    if (form === VALUE.text) {
      const start = reader.skip(reader.uint32());
      if (field !== undefined) {
        values[field.index] = field.parse(reader.bytes, start, reader.offset);
      }
    } else if (form === VALUE.null) {
      // In an old-key tuple, a null in a non-key column only means that the column was not logged.
      if (field !== undefined && (field.key || !keyOnly)) {
        values[field.index] = null;
      }
    } else if (form !== VALUE.unchanged) {
      throw malformed(`an unknown value of form ${form}`);
    }
  }
  return values;
}

/** Decodes a changed row. */
export function readChange(message: RowMessage, layout: TupleLayout): DecodedChange {
  const { kind, reader } = message;
  const before = readBefore(message, layout);

  if (kind === "update") {
    // The new row leaves out each large (TOAST) value that the update did not change.
    const after = readAfter(message, layout);
    return { kind, before, after: before === null ? after : fillGaps(after, before) };
  }
  if (kind === "insert" && before === null) {
    const after = readAfter(message, layout);
    if (after.includes(undefined)) {
      throw malformed("an insert leaves out a value");
    }
    return { kind, before, after };
  }
  if (kind === "delete" && before !== null) {
    return reader.finish({ kind, before, after: null });
  }
  throw malformed("an insert has an old row, or a delete has none");
}

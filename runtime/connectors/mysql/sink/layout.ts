// Chooses the types of the string columns in a suggested CREATE TABLE. InnoDB limits the bytes of a key and of a row, so
// those types depend on each other. The shortest strings get their declared length. When room runs out, a key column is
// shortened, and any other string becomes a TEXT or a BLOB, which is stored outside the row.

/** Text in utf8mb4, or bytes. */
export interface StringType {
  readonly holds: "text" | "binary";
  /** In characters for text. Absent if there is no limit. */
  readonly length?: number;
  readonly isPadded?: boolean;
  /** Set if it is to be a TEXT or a BLOB, of this many bytes. */
  readonly bytes?: number;
}

/** A column's type is either final SQL, or a `StringType` whose SQL is still to be chosen. */
export interface LayoutColumn {
  readonly type: string | StringType;
  readonly isKey: boolean;
}

const KEY_BYTES = 3072;
const ROW_BYTES = 65_535;
/** What a row may take of its page, less the server's own fields. Only strings up to `SHORT_BYTES` must be stored there. */
const PAGE_BYTES = 8000;
const SHORT_BYTES = 255;
/** An upper bound on the size of any column that is not a string, and of a string's length or off-page pointer. */
const COLUMN_BYTES = 32;
const MOST_PADDED = 255;

const FORMS = {
  text: { unit: 4, padded: "CHAR", varying: "VARCHAR", large: "TEXT" },
  binary: { unit: 1, padded: "BINARY", varying: "VARBINARY", large: "BLOB" },
} as const;
const LARGE_SIZES = { TINY: 2 ** 8, "": 2 ** 16, MEDIUM: 2 ** 24 } as const;

/** The SQL type of each column. A key's text gets `keyCollation`, which must tell trailing spaces apart. */
export function layOut(columns: readonly LayoutColumn[], keyCollation: string): string[] {
  const types = columns.map(({ type }) => (typeof type === "string" ? type : largeType(type)));
  const strings = columns
    .flatMap(({ type, isKey }, index) => (typeof type === "string" ? [] : [{ type, isKey, index }]))
    .toSorted((a, b) => Math.min(bytesOf(a.type), ROW_BYTES) - Math.min(bytesOf(b.type), ROW_BYTES));

  const keys = strings.filter(({ isKey }) => isKey);
  let keyRoom = KEY_BYTES - COLUMN_BYTES * (columns.filter(({ isKey }) => isKey).length - keys.length);
  for (const [place, { type, index }] of keys.entries()) {
    const { unit } = FORMS[type.holds];
    const length = Math.floor(Math.min(bytesOf(type), keyRoom / (keys.length - place)) / unit);
    const inline = inlineType({ ...type, length });
    types[index] = inline.startsWith("VARCHAR") ? `${inline} COLLATE ${keyCollation}` : inline;
    keyRoom -= length * unit;
  }

  const taken = KEY_BYTES - keyRoom + COLUMN_BYTES * columns.length;
  let [rowRoom, pageRoom] = [ROW_BYTES - taken, PAGE_BYTES - taken];
  for (const { type, index } of strings.filter(({ type, isKey }) => !isKey && type.bytes === undefined)) {
    const bytes = bytesOf(type);
    const inPage = bytes <= SHORT_BYTES ? bytes : 0;
    if (bytes <= rowRoom && inPage <= Math.max(pageRoom, 0)) {
      types[index] = inlineType(type);
      rowRoom -= bytes;
      pageRoom -= inPage;
    }
  }
  return types;
}

function bytesOf({ holds, length = Number.POSITIVE_INFINITY }: StringType): number {
  return length * FORMS[holds].unit;
}

function inlineType({ holds, length = 0, isPadded }: StringType): string {
  const { padded, varying } = FORMS[holds];
  return `${isPadded && length <= MOST_PADDED ? padded : varying}(${length})`;
}

function largeType(type: StringType): string {
  const bytes = type.bytes ?? bytesOf(type);
  const [size = "LONG"] = Object.entries(LARGE_SIZES).find(([, limit]) => bytes < limit) ?? [];
  return size + FORMS[type.holds].large;
}

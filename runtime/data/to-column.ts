// Turns a list of values into columns. msgpackr then copies a few typed arrays and long strings
// instead of visiting every value, which `bun run bench codec` shows to be much faster.
//
// Values are sorted by form: numbers, text, objects with the same keys, arrays of the same length. Objects
// and arrays are taken apart into a column for each field, and so on down. The result is part of the stored format.

import { isPlainObject } from "./row.ts";
import type { Row } from "./schema.ts";

/** A list of values. As a plain array, it is left to msgpackr. */
export type Column =
  | unknown[]
  | { readonly form: "nulls"; readonly length: number }
  | { readonly form: "numbers"; readonly numbers: Int32Array | Float64Array }
  | { readonly form: "text"; readonly runs: readonly string[]; readonly lengths: Int32Array }
  | { readonly form: "records"; readonly keys: readonly string[] | null; readonly fields: readonly Column[] }
  | { readonly form: "mixed"; readonly choices: Uint8Array; readonly variants: readonly Column[] };

/** A shorter list is not worth taking apart. */
const FEWEST_VALUES = 64;
/** Further forms of objects and arrays in one list are left to msgpackr. */
const MOST_RECORD_FORMS = 8;
const MOST_FIELDS = 256;
const DEEPEST = 6;
/** A value that is cut from a run of text keeps all of the run in memory, so runs are kept short. */
export const TEXTS_PER_RUN = 64;
const LONGEST_TEXT = 256;

const NULLS = 0;
const NUMBERS = 1;
const TEXT = 2;
const OTHERS = 3;
const FIRST_RECORD_FORM = 4;

/** The objects of one list that have the same keys, or its arrays that have the same length. */
interface Records {
  readonly keys: readonly string[] | null;
  readonly fields: unknown[][];
}

/** Takes values apart into columns. */
export function toColumn(values: unknown[], depth = 0): Column {
  if (values.length < FEWEST_VALUES || depth > DEEPEST) {
    return values;
  }

  const uniform = numberColumn(values) ?? textColumn(values);
  if (uniform !== undefined) {
    return uniform;
  }

  const choices = new Uint8Array(values.length);
  const plain: unknown[][] = [[], [], [], []];
  const records: Records[] = [];
  let mixed = false;
  for (let index = 0; index < values.length; index++) {
    const value = values[index];
    const choice =
      typeof value === "object" && value !== null ? addRecord(records, value) : plainChoice(value);
    choices[index] = choice;
    mixed ||= choice !== choices[0];
    if (choice < FIRST_RECORD_FORM) {
      plain[choice]?.push(value);
    }
  }

  const [nulls = [], numbers = [], texts = [], others = []] = plain;
  const variants: Column[] = [
    { form: "nulls", length: nulls.length },
    numberColumn(numbers) ?? numbers,
    textColumn(texts) ?? texts,
    others,
    ...records.map(
      ({ keys, fields }): Column => ({
        form: "records",
        keys,
        fields: fields.map((field) => toColumn(field, depth + 1)),
      }),
    ),
  ];
  return mixed ? { form: "mixed", choices, variants } : (variants[choices[0] as number] as Column);
}

function plainChoice(value: unknown): number {
  if (value === null) {
    return NULLS;
  }
  if (typeof value === "string") {
    return value.length <= LONGEST_TEXT ? TEXT : OTHERS;
  }
  return typeof value === "number" ? NUMBERS : OTHERS;
}

function numberColumn(values: readonly unknown[]): Column | undefined {
  let integers = true;
  for (let index = 0; index < values.length; index++) {
    const value = values[index];
    if (typeof value !== "number") {
      return undefined;
    }
    integers &&= (value | 0) === value;
  }
  return { form: "numbers", numbers: new (integers ? Int32Array : Float64Array)(values as number[]) };
}

function textColumn(values: readonly unknown[]): Column | undefined {
  if (typeof values[0] !== "string") {
    return undefined;
  }

  const lengths = new Int32Array(values.length);
  for (let index = 0; index < values.length; index++) {
    const value = values[index];
    if (typeof value !== "string" || value.length > LONGEST_TEXT) {
      return undefined;
    }
    lengths[index] = value.length;
  }

  const runs: string[] = [];
  for (let start = 0; start < values.length; start += TEXTS_PER_RUN) {
    runs.push(values.slice(start, start + TEXTS_PER_RUN).join(""));
  }
  return { form: "text", runs, lengths };
}

/** Adds an object's or array's fields to the records of its form, and gives that form's number. */
function addRecord(records: Records[], value: object): number {
  const isArray = Array.isArray(value);
  if (!isArray && !isPlainObject(value)) {
    return OTHERS;
  }

  for (let form = 0; form < records.length; form++) {
    const { keys, fields } = records[form] as Records;
    if (
      isArray
        ? keys === null && addItems(fields, value)
        : keys !== null && addFields(keys, fields, value as Row)
    ) {
      return FIRST_RECORD_FORM + form;
    }
  }

  const items: unknown[] = isArray ? Array.from(value) : Object.values(value);
  if (records.length === MOST_RECORD_FORMS || items.length === 0 || items.length > MOST_FIELDS) {
    return OTHERS;
  }
  records.push({ keys: isArray ? null : Object.keys(value), fields: items.map((item) => [item]) });
  return FIRST_RECORD_FORM + records.length - 1;
}

function addItems(fields: unknown[][], items: readonly unknown[]): boolean {
  if (items.length !== fields.length) {
    return false;
  }
  for (let index = 0; index < items.length; index++) {
    (fields[index] as unknown[]).push(items[index]);
  }
  return true;
}

/** Adds as it compares, in one pass, and takes back what it added if the keys turn out to differ. */
function addFields(keys: readonly string[], fields: unknown[][], row: Row): boolean {
  let added = 0;
  let fits = true;
  for (const key in row) {
    if (key !== keys[added]) {
      fits = false;
      break;
    }
    (fields[added++] as unknown[]).push(row[key]);
  }

  if (fits && added === keys.length) {
    return true;
  }
  while (added > 0) {
    fields[--added]?.pop();
  }
  return false;
}

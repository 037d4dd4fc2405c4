import { describe, expect, test } from "bun:test";
import * as fc from "fast-check";
import { propertySettings } from "../../support/random.ts";
import { fixture, serverWith } from "./fixture.ts";
import { CUSTOM_TYPES, TYPES, textOf } from "./random-values.ts";

/** Every encoding that a database can have, but MULE_INTERNAL, which has no conversion to UTF-8. */
const ENCODINGS = `
  SQL_ASCII EUC_JP EUC_CN EUC_KR EUC_TW EUC_JIS_2004 KOI8R KOI8U ISO_8859_5 ISO_8859_6 ISO_8859_7 ISO_8859_8
  LATIN1 LATIN2 LATIN3 LATIN4 LATIN5 LATIN6 LATIN7 LATIN8 LATIN9 LATIN10
  WIN866 WIN874 WIN1250 WIN1251 WIN1252 WIN1253 WIN1254 WIN1255 WIN1256 WIN1257 WIN1258`.match(/\w+/g);
const CHARACTERS = [..."éßñłőčğāþ€œЖяїΩλשاกơ中文篮球あア한"];

const literal = (value) => (value === null ? "NULL" : `'${String(value).replaceAll("'", "''")}'`);
/** A type's own output, which a cast to text is not. */
const output = (value) => `CASE WHEN num_nulls(${value}) = 0 THEN format('%s', ${value}) END`;

/** Half the rows go through the snapshot and half through the log, and then some of each are updated. */
async function capture(site, rows) {
  const insert = (offset) =>
    site.query(`INSERT INTO t VALUES ${rows.map((row, index) => `(${offset + index}, ${row})`)}`);

  await insert(0);
  const run = await site.start();
  await insert(rows.length);
  await site.query("UPDATE t SET id = -id WHERE id % 3 = 1");

  await run.until(() => expect(run.rows().some(({ id }) => id < 0)).toBe(true));
  expect(run.repairs).toEqual([]);
  return run.rows().toSorted((first, second) => first.id - second.id);
}

test("random values of every type, and arrays of them, equal SELECT by snapshot and by log", async () => {
  const types = Object.entries(TYPES);
  const columns = types.map(([type], index) => `v${index} ${type}, a${index} ${type}[]`);
  const cells = types.map(([type, [values]]) => {
    const value = fc.option(values).map(literal);
    return fc
      .tuple(value, fc.array(value, { maxLength: 3 }))
      .map(([one, some]) => `${one}, ARRAY[${some}]::${type}[]`);
  });
  await using site = await fixture(`${CUSTOM_TYPES}; CREATE TABLE t (id int PRIMARY KEY, ${columns})`);

  const captured = await capture(site, await fc.sample(fc.tuple(...cells), propertySettings(60)));

  // The server takes the arrays apart here, so that no parser of ours has a say in what is expected.
  const selected = types.map(
    (_, index) => `${output(`v${index}`)} AS v${index}, to_json(ARRAY(
      SELECT ${output(`a${index}[n]`)} FROM generate_subscripts(a${index}, 1) n)) AS a${index}`,
  );
  const expected = await site.query(`SELECT id, ${selected} FROM t ORDER BY id`);

  for (const [index, [type, [, convert = String]]] of types.entries()) {
    const read = (text) => (text === null ? null : convert(text));
    expect({ [type]: captured.map((row) => [row[`v${index}`], row[`a${index}`]]) }).toStrictEqual({
      [type]: expected.map((row) => [read(row[`v${index}`]), row[`a${index}`].map(read)]),
    });
  }
});

describe.concurrent("random text equals SELECT by snapshot and by log", () => {
  // The server does the converting, so a few encodings of each kind stand for all unless more runs are asked for.
  const encodings = process.env.RUNS ? ENCODINGS : ["SQL_ASCII", "LATIN1", "WIN1251", "EUC_JP"];

  test.each(encodings)("in a database encoded in %s", async (encoding) => {
    await using site = await fixture("CREATE TABLE t (id int PRIMARY KEY, v text, a text[])", {
      server: await serverWith(encoding),
    });
    const session = await site.database.session();
    const known = [];
    for (const character of CHARACTERS) {
      await session.query(`SELECT '${character}'`).then(
        () => known.push(character),
        () => {},
      );
    }
    const rows = await fc.sample(textOf(fc.constantFrom(...known)).map(literal), propertySettings(30));

    const captured = await capture(
      site,
      rows.map((text) => `${text}, ARRAY[${text}]`),
    );

    expect(captured).toEqual(await site.query("SELECT id, v, to_json(a) AS a FROM t ORDER BY id"));
    expect(captured.some(({ v }) => known.some((character) => v.includes(character)))).toBe(true);
  });
});

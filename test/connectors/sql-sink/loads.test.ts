import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { batchesOf } from "../../../runtime/connectors/sql-sink/statement-batch.ts";
import { propertySettings } from "../../support/random.ts";
import { RUNTIMES } from "../../support/runtimes.ts";
import { CAUGHT_UP, copying, fixture, succeed } from "./fixture.ts";
import { create, handSink, remove, update } from "./hand-sink.ts";

/** A column that tells which statement inserted its row. */
const HOW = "how text DEFAULT split_part(current_query(), ' ', 1)";
const TARGET = `CREATE TABLE target (id int PRIMARY KEY, name text, ${HOW})`;
/** Enough for a load. */
const ROWS = 2500;

const rowsOf = (rowAt = (id) => ({ name: `item ${id}` }), count = ROWS) =>
  Array.from({ length: count }, (_, id) => ({ id, ...rowAt(id) }));
const statementsIn = async (site, table = "target") => (await site.rows(table, "DISTINCT how")).flat();

test("COPY stores what INSERT stores, whatever the text holds", async () => {
  const columns = `(id int PRIMARY KEY, "a ""name""" text, tags text[], doc jsonb, data bytea, code char(3),
    price numeric(6, 2), at timestamptz(3), span interval, ${HOW})`;
  await using site = await fixture(
    "postgres",
    `CREATE TABLE target ${columns}; CREATE TABLE small ${columns}`,
  );
  const unit = fc.constantFrom(
    "\\",
    "\\N",
    "\\.",
    "\n",
    "\r",
    "\t",
    "\b",
    '"',
    "'",
    ",",
    " ",
    "N",
    "é",
    "😀",
  );
  const texts = await fc.sample(fc.option(fc.string({ unit, maxLength: 4 })), propertySettings(ROWS));
  const rows = rowsOf((id) => ({
    'a "name"': texts[id],
    tags: [texts[id], "x"],
    doc: { text: texts[id] },
    data: Buffer.from(texts[id] ?? ""),
    code: "ab",
    price: id / 100,
    at: new Date(id),
    span: "1:30",
  }));
  await using loaded = await handSink(site);
  await using inserted = await handSink(site, { table: "small" });

  await loaded.deliver(rows.map(create));
  await inserted.deliver(rows.slice(0, ROWS / 2).map(create));
  await inserted.deliver(rows.slice(ROWS / 2).map(create));

  expect([await statementsIn(site), await statementsIn(site, "small")]).toEqual([["COPY"], ["INSERT"]]);
  const all = "id, (to_jsonb(t) - 'how')::text";
  expect(await site.rows("target t", all)).toEqual(await site.rows("small t", all));
  expect(await site.rows("target", 'id, "a ""name"""')).toEqual([...texts.entries()]);
});

test("a load fills partitions, and identity, serial and generated columns", async () => {
  await using site = await fixture(
    "postgres",
    `CREATE TABLE target (id int GENERATED ALWAYS AS IDENTITY, place serial, name text,
        twice int GENERATED ALWAYS AS (2 * id) STORED, ${HOW}) PARTITION BY HASH (id);
      CREATE TABLE even PARTITION OF target FOR VALUES WITH (MODULUS 2, REMAINDER 0);
      CREATE TABLE odd PARTITION OF target FOR VALUES WITH (MODULUS 2, REMAINDER 1)`,
  );
  await using sink = await handSink(site, { input: "stream" });
  const rows = rowsOf((id) => (id === ROWS ? {} : { name: "a", twice: 0 }), 2 * ROWS);

  await sink.deliver(rows.map(create));

  expect(await site.rows("target", "id, place, twice, how")).toEqual(
    rows.map(({ id }) => [id, id + 1, 2 * id, id === ROWS ? "INSERT" : "COPY"]),
  );
});

test("inserts are loaded after the updates and deletes that free their unique values", async () => {
  await using site = await fixture(
    "postgres",
    `${TARGET}; CREATE UNIQUE INDEX ON target (name); CREATE TABLE notes (id int REFERENCES target ON DELETE CASCADE)`,
  );
  await using sink = await handSink(site);
  const [gone, renamed] = [
    { id: -2, name: "item 0" },
    { id: -1, name: "item 1" },
  ];
  await sink.deliver([create(gone), create(renamed)]);

  await sink.deliver([remove(gone), ...rowsOf().map(create), update(renamed, { id: -1, name: "new" })]);

  expect(await site.rows()).toEqual([
    [-1, "new", "INSERT"],
    ...rowsOf().map(({ id, name }) => [id, name, "COPY"]),
  ]);
});

test.each([
  [
    "a rule",
    `${TARGET}; CREATE TABLE seen (id int); CREATE RULE note AS ON INSERT TO target DO ALSO INSERT INTO seen VALUES (NEW.id)`,
    "SELECT count(*) = 2500 AS holds FROM seen",
  ],
  [
    "a trigger",
    `${TARGET}; CREATE FUNCTION mark() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.name = 7; RETURN NEW; END';
      CREATE TRIGGER mark BEFORE INSERT ON target FOR EACH ROW EXECUTE FUNCTION mark()`,
    "SELECT bool_and(name = '7') AS holds FROM target",
  ],
  [
    "an interval with fields",
    `CREATE DOMAIN lap AS interval minute to second; ${TARGET.replace("name text", "name lap")}`,
    "SELECT bool_and(name = interval '90 minutes') AS holds FROM target",
  ],
  [
    "a cast function",
    `CREATE TYPE size AS ENUM ('long'); CREATE FUNCTION size_of(text) RETURNS size RETURN 'long'::size;
      CREATE CAST (text AS size) WITH FUNCTION size_of; ${TARGET.replace("name text", "name size")}`,
    "SELECT bool_and(name = 'long') AS holds FROM target",
  ],
])("a table with %s is written by INSERT", async (_, setUp, outcome) => {
  await using site = await fixture("postgres", setUp);
  await using sink = await handSink(site);

  await sink.deliver(rowsOf(() => ({ name: "1:30" })).map(create));

  expect(await statementsIn(site)).toEqual(["INSERT"]);
  expect(await site.query(outcome)).toEqual([{ holds: true }]);
});

test.each([
  [
    "a duplicate",
    "CREATE UNIQUE INDEX ON target (name)",
    /the row with id = 9000 was refused: duplicate key/,
  ],
  ["a failed check", "ALTER TABLE target ADD CHECK (id <> 3)", /the row with id = 3 was refused.*check/],
  ["a malformed value", "ALTER TABLE target ALTER name TYPE inet USING NULL", /"name" \(inet\).*id = 0/],
  [
    "a missing parent",
    "CREATE TABLE ids (id int PRIMARY KEY); ALTER TABLE target ADD FOREIGN KEY (id) REFERENCES ids",
    /the row with id = 0 was refused.*foreign key/,
  ],
  [
    "a domain's missing value",
    "CREATE DOMAIN given AS int NOT NULL; ALTER TABLE target ADD n given",
    /the row with id = 0 was refused.*does not allow null/,
  ],
])("%s in a load is refused by its row, and nothing is written", async (_, setUp, message) => {
  await using site = await fixture("postgres", `${TARGET}; ${setUp}`);
  await using sink = await handSink(site);
  const rows = rowsOf((id) => ({ name: `${id % 9000} `.padEnd(200, "x") }), 12_000);

  expect(await sink.refusal(rows.map(create))).toMatch(message);
  expect(await site.rows()).toEqual([]);
});

test("a load whose session is ended is an outage, and is made again", async () => {
  await using site = await fixture(
    "postgres",
    `CREATE SEQUENCE calls; CREATE TABLE target (id int PRIMARY KEY, name text, ${HOW},
      ended boolean DEFAULT CASE nextval('calls') WHEN 100 THEN pg_terminate_backend(pg_backend_pid()) END)`,
  );
  await using sink = await handSink(site);
  const changes = rowsOf(() => ({ name: "x".repeat(700) })).map(create);

  expect(await sink.refusal(changes)).toMatch(/^transient/);
  await sink.deliver(changes);

  expect(await site.rows("target", "count(*)::int, min(how), max(how)")).toEqual([[ROWS, "COPY", "COPY"]]);
});

test.each(Object.keys(RUNTIMES))(
  "on %s, a first snapshot is loaded past triggers and foreign keys",
  async (runtime) => {
    await using site = await copying("postgres");
    await site.query(`ALTER TABLE source ADD parent int; ALTER TABLE target ADD parent int REFERENCES target, ADD ${HOW};
    INSERT INTO source SELECT n, 'é' || chr(n % 20 + 1), 20003 - n FROM generate_series(3, 20000) n;
    CREATE FUNCTION mark() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.name = 7; RETURN NEW; END';
    CREATE TRIGGER mark BEFORE INSERT ON target FOR EACH ROW EXECUTE FUNCTION mark()`);

    await succeed(site.copier(), { ...CAUGHT_UP, runtime });

    await site.expectCopied("id, name, parent");
    expect(await statementsIn(site)).toEqual(["COPY"]);
  },
);

test("packing keeps every row, the order of inserts, and the limits on size", async () => {
  const templates = [{ verb: "insert" }, { verb: "insert" }, { verb: "insert" }, { verb: "update" }];
  const run = fc.tuple(fc.constantFrom(...templates), fc.constantFrom(1, 30, 200), fc.nat(40));
  const isInsert = ({ template }) => template.verb === "insert";

  const property = fc.property(fc.array(run), (runs) => {
    const rows = runs
      .flatMap(([template, size, length]) => Array(length).fill({ template, cells: ["x".repeat(size)] }))
      .map((row, place) => ({ ...row, place }));
    const batches = [...batchesOf(rows, 100, (template) => templates.indexOf(template) < 2)];
    const sent = batches.flatMap((batch) => batch.rows);

    expect(sent.toSorted((a, b) => a.place - b.place)).toEqual(rows);
    expect(sent.filter(isInsert)).toEqual(rows.filter(isInsert));
    for (const { rows: packed, size, isLoad } of batches) {
      expect(size).toBeLessThanOrEqual(isLoad ? 400 : packed.length > 1 ? 100 : 208);
      expect(!isLoad || packed.every(({ template }) => template === packed[0].template)).toBe(true);
    }
  });
  await fc.assert(property, propertySettings(100));
});

// Tables that are large enough for sorted runs, prefetching and batches of several parts, against a model that computes
// each result from the inputs' current rows.

import { expect, test } from "bun:test";
import { count, max, min, postgres, print, sum, testJob } from "livejoin";
import { propertySettings, seededRandom } from "../support/random.ts";

const { seed, numRuns: SCALE } = propertySettings(1);
const ROWS = 4500 * SCALE;
/** One statement changes all rows of a bucket. */
const BUCKETS = 12;
const HOT_KEY = -1;
const EPOCHS = 3 * SCALE;

/** The model of a join. `select` gets null for a missing row. */
function joined(type, lefts, rights, select, key = "k") {
  const withKeys = (rows, name) => rows.filter((row) => row[name] !== null);
  const rightsByKey = Map.groupBy(withKeys(rights, "k"), ({ k }) => k);
  const leftKeys = new Set(withKeys(lefts, key).map((row) => row[key]));

  const results = lefts.flatMap((left) => {
    const matches = rightsByKey.get(left[key]) ?? [];
    if (type === "semi" || type === "anti") {
      return matches.length > 0 === (type === "semi") ? [left] : [];
    }
    const isPadded = matches.length === 0 && (type === "left" || type === "full");
    return (isPadded ? [null] : matches).map((right) => select(left, right));
  });
  const alone = type === "right" || type === "full" ? rights.filter(({ k }) => !leftKeys.has(k)) : [];
  return [...results, ...alone.map((right) => select(null, right))];
}

function grouped(rows) {
  return Array.from(
    Map.groupBy(rows, ({ v }) => v),
    ([v, members]) => {
      const ids = members.map(({ l }) => l);
      const total = ids.reduce((a, b) => a + b);
      return { v, n: ids.length, total, least: Math.min(...ids), most: Math.max(...ids) };
    },
  );
}

const copied = (l, r) => ({ l: l?.id ?? null, r: r?.id ?? null, v: l?.v ?? null, w: r?.v ?? null });
const computed = (l, r) => ({ ...copied(l, r) });
const chained = (l, r) => ({ l: l.l, r: l.r, w: l.w, other: r?.id ?? null, x: r?.v ?? null });
const on = ["k", "k"];
let ticks = 0;

/** Each query as a job and as a model, and then its sink's key, if it has one. */
const QUERIES = {
  ...Object.fromEntries(
    ["inner", "left", "right", "full"].map((type) => [
      `${type} join that copies columns`,
      [(a, b) => a.join(b, { type, on, select: copied }), (a, b) => joined(type, a, b, copied)],
    ]),
  ),
  ...Object.fromEntries(
    ["semi", "anti"].map((type) => [
      `${type} join`,
      [(a, b) => a.join(b, { type, on }), (a, b) => joined(type, a, b), "id"],
    ]),
  ),
  "full join that calls its select": [
    (a, b) => a.join(b, { type: "full", on, select: computed }),
    (a, b) => joined("full", a, b, computed),
    ["l", "r"],
  ],
  "chain of joins that reads one table twice": [
    (a, b) =>
      a
        .join(b, { type: "left", on, select: copied })
        .join(a, { type: "left", on: ["r", "k"], select: chained }),
    (a, b) => joined("left", joined("left", a, b, copied), a, chained, "r"),
  ],
  "join before an impure step": [
    (a, b) => a.join(b, { type: "full", on, select: copied }).filter(() => ++ticks > 0),
    (a, b) => joined("full", a, b, copied),
    ["l", "r"],
  ],
  "join before a groupBy": [
    (a, b) =>
      a
        .join(b, { type: "left", on, select: copied })
        .groupBy("v", { n: count(), total: sum("l"), least: min("l"), most: max("l") }),
    (a, b) => grouped(joined("left", a, b, copied)),
    "v",
  ],
};

/** Makes the same random changes to a job's table and to a list of its rows. */
function changer(job, name, random) {
  const below = (limit) => Math.floor(random() * limit);
  const table = { rows: [], made: 0 };

  // Most keys rise, as ids do.
  const keyOf = (id) => {
    const others = [null, `text ${below(ROWS / 10)}`, below(ROWS / 10) + 0.5, below(id)];
    const kind = below(10);
    return kind < others.length ? others[kind] : id + below(3);
  };
  const fresh = (length) => {
    const ids = Array.from({ length }, () => ++table.made);
    const rows = ids.map((id) => ({ id, k: keyOf(id), v: below(40), bucket: below(BUCKETS), lot: id >> 5 }));
    table.rows.push(...rows);
    return rows;
  };
  const matching = (where) => (row) => Object.keys(where).every((column) => row[column] === where[column]);
  const update = (where, changes) => {
    job.update(name, where, changes);
    table.rows = table.rows.map((row) => (matching(where)(row) ? { ...row, ...changes } : row));
  };
  const remove = (where) => {
    job.delete(name, where);
    table.rows = table.rows.filter((row) => !matching(where)(row));
  };

  const statements = [
    () => job.insert(name, ...fresh(ROWS / 9)),
    ({ bucket }) => update({ bucket }, { v: below(40) }),
    ({ bucket }) => update({ bucket }, { v: below(40) }),
    ({ lot }) => update({ lot }, { k: below(2) === 0 ? HOT_KEY : keyOf(table.made) }),
    ({ k }) => update({ k }, { v: below(40) }),
    ({ v }) => remove({ v }),
  ];
  job.snapshot(name, ...fresh(ROWS));
  return {
    rows: () => table.rows,
    change: () => statements[below(statements.length)](table.rows[below(table.rows.length)]),
  };
}

/** Applies a sink's changes to a count of each row. It throws if one removes a row that is not there. */
function apply(counts, changes) {
  for (const { before, after } of changes) {
    const [old, now] = [before, after].map((row) => JSON.stringify(row));
    if (before !== null && !(counts.get(old) > 0)) {
      throw new Error(`${old} was not there.`);
    }
    counts.set(old, (counts.get(old) ?? 0) - 1).set(now, (counts.get(now) ?? 0) + 1);
  }
  counts.delete("null");
  return [...counts].flatMap(([row, copies]) => Array(copies).fill(row)).sort();
}

test.each(Object.keys(QUERIES))("with large tables, the %s equals its model after every epoch", (name) => {
  const [build, model, key] = QUERIES[name];
  const random = seededRandom(seed + name.length);
  const job = testJob(
    () => {
      const database = postgres("");
      return build(database.table("a"), database.table("b")).to(print("out", key && { key }));
    },
    {},
    { random },
  );
  const [a, b] = ["a", "b"].map((table) => changer(job, table, random));
  const counts = new Map();
  let seen = 0;

  for (let epoch = 0; epoch <= EPOCHS; epoch++) {
    const changes = job.changes("out").slice(seen);
    seen += changes.length;
    const expected = model(a.rows(), b.rows()).map((row) => JSON.stringify(row));
    expect(apply(counts, changes)).toEqual(expected.sort());

    if (epoch % 3 === 1) {
      job.restart(1 + ((epoch + name.length) % 3));
    }
    for (let statement = 0; statement < 10 && epoch < EPOCHS; statement++) {
      (random() < 0.5 ? a : b).change();
    }
  }
});

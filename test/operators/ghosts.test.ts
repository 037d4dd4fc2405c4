// Functions that answer at random. Whatever they answered, no result may outlive a row that it was made from.

import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { list, postgres, print, testJob } from "livejoin";
import { propertySettings, seededRandom } from "../support/random.ts";

let chance = () => 0;
const coin = () => chance() < 0.5;
const die = () => (coin() ? null : Math.floor(chance() * 3));

/** Each result lists in `of` the stamps of its rows. A row gets a new stamp with each change. */
const own = (row) => ({ of: [row.stamp] });
const both = (l, r) => ({ of: [l, r].flatMap((row) => row?.stamp ?? []) });

const JOBS = {
  filter: (a) => a.filter(() => coin()).map(own),
  flatMap: (a) => a.flatMap((row) => Array.from({ length: die() ?? 0 }, () => own(row))),
  "a pure filter on an impure column": (a) =>
    a
      .map((row) => ({ ...row, keep: coin() }))
      .filter((row) => row.keep)
      .map(own),
  "a pure key on an impure column": (a) =>
    a.map((row) => ({ ...row, k: die() })).groupBy("k", { of: list("stamp") }),
  "a group's key": (a) => a.groupBy(() => die(), { of: list("stamp") }),
  "both keys of a full join": (a, b) =>
    a.join(b, { type: "full", on: [() => die(), () => die()], select: both }),
  ...Object.fromEntries(
    ["inner", "full", "semi", "anti"].map((type) => [
      `the where of a ${type} join`,
      (a, b) => a.join(b, { type, on: ["k", "k"], where: () => coin(), select: both }),
    ]),
  ),
  "a filter after a join": (a, b) =>
    a.join(b, { type: "full", on: ["k", "k"], select: both }).filter(() => coin()),
  "a filter on an impure select": (a, b) =>
    a
      .join(b, { type: "left", on: ["k", "k"], select: (l, r) => ({ ...both(l, r), keep: coin() }) })
      .filter((row) => row.keep),
  "a filter after a group": (a) => a.groupBy("k", { of: list("stamp") }).filter(() => coin()),
  "a filter on a table of events": (a) =>
    a
      .changes()
      .toTable({ key: "id" })
      .filter((row) => row.op !== "d" && coin())
      .map(own),
  "a union of a row with itself": (a, b) => {
    const some = a.filter(() => coin());
    return some.union(some, a, b).join(b, { type: "left", on: ["k", "k"], select: both });
  },
};

const step = fc.record({
  table: fc.constantFrom("a", "b"),
  id: fc.nat(5),
  k: fc.option(fc.nat(2)),
  isDelete: fc.boolean(),
  after: fc.constantFrom("nothing", "nothing", "commit", "commit", 1, 3),
});

test.each(Object.keys(JOBS))("%s leaves no ghost", async (name) => {
  let results = 0;

  await fc.assert(
    fc.property(fc.array(step, { minLength: 10, maxLength: 30 }), fc.nat(), (steps, seed) => {
      chance = seededRandom(seed);
      const job = testJob(
        () => {
          const [a, b] = ["a", "b"].map((table) => postgres("").table(table));
          return [JOBS[name](a, b).to(print("out")), a.union(b).to(print("all"))];
        },
        {},
        { parallelism: 2, random: seededRandom(seed + 1) },
      );
      const live = new Map();
      const ghosts = () =>
        job
          .rows("out")
          .flatMap(({ of }) => of)
          .filter((stamp) => ![...live.values()].includes(stamp));

      for (const [stamp, { table, id, k, isDelete, after }] of steps.entries()) {
        const place = `${table} ${id}`;
        if (!live.has(place)) {
          job.insert(table, { id, k, stamp });
        } else if (isDelete) {
          job.delete(table, { id });
        } else {
          job.update(table, { id }, { k, stamp });
        }

        if (live.has(place) && isDelete) {
          live.delete(place);
        } else {
          live.set(place, stamp);
        }
        if (typeof after === "number") {
          job.restart(after);
        }
        if (after !== "nothing") {
          expect(ghosts()).toEqual([]);
        }
      }

      results += job.rows("out").length;
      for (const [table, id] of live.keys().map((place) => place.split(" "))) {
        job.delete(table, { id: Number(id) });
      }
      expect(job.rows("out")).toEqual([]);
      if (name !== "a filter on a table of events") {
        expect(job.stateSize()).toBe(0);
      }
    }),
    propertySettings(8),
  );
  expect(results).toBeGreaterThan(0);
});

test("a row whose sink key is impure is deleted under the key that it was given", () => {
  let serial = 0;
  const job = testJob(() =>
    postgres("")
      .table("a")
      .map((row) => ({ ...row, n: serial++ }))
      .to(print("", { key: "n" })),
  );

  expect(job.insert("a", { id: 1 }).rows()).toEqual([{ id: 1, n: 0 }]);
  expect(job.restart().delete("a", { id: 1 }).rows()).toEqual([]);
});

test("a captured cutoff that has moved does not keep a deleted row, nor hide it from a lookup or an as-of join", () => {
  let cutoff = 0;
  const job = testJob(() => {
    const due = postgres("")
      .table("a")
      .filter((row) => row.due > cutoff);
    const probes = postgres("").table("probes").changes();
    const options = { on: ["id", "id"], select: (_, row) => ({ found: row !== null }) };
    return [
      due.to(print("due")),
      probes.lookup(due, options).to(print("now")),
      probes.asOfJoin(due, { ...options, type: "left" }).to(print("then")),
    ];
  });

  job.insert("a", { id: 1, due: 5 }).advance(10);
  cutoff = 9;
  job.delete("a", { id: 1 }).advance(10).insert("probes", { id: 1 }).advance(10);
  expect([job.rows("due"), job.rows("now"), job.rows("then")]).toEqual([
    [],
    [{ found: false }],
    [{ found: false }],
  ]);
});

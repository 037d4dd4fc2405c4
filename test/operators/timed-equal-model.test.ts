import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { count, list, max, print, session, sliding, sum, testJob } from "livejoin";
import { sorted } from "../support/job.ts";
import { propertySettings, seededRandom } from "../support/random.ts";
import { events } from "../support/streams.ts";
import { asOfJoinModel, intervalJoinModel, windowFirings, windowJoinModel } from "./timed-model.ts";

const between = (min, max) => fc.integer({ min, max });

/** Epochs of events whose times drift upwards from below zero, with enough disorder that some are late. */
const epochs = fc
  .array(
    fc.array(
      fc.record({
        side: fc.constantFrom("left", "right"),
        key: fc.constantFrom("x", "x", "y", null),
        jitter: between(-9, 9),
      }),
      { maxLength: 8 },
    ),
    { maxLength: 12, size: "max" },
  )
  .map((all) =>
    all.map((some, epoch) =>
      some.map(({ jitter, ...event }, index) => ({
        ...event,
        id: epoch * 10 + index,
        ts: epoch * 3 - 12 + jitter,
      })),
    ),
  );

const timing = {
  outOfOrder: between(0, 6),
  allowedLateness: fc.oneof(fc.constant(0), between(1, 10)),
  seed: fc.nat(),
};
const type = fc.constantFrom("inner", "left", "right", "full");
const windows = fc.oneof(
  fc.record({ gap: between(1, 5) }),
  fc.record({ size: between(1, 9), slide: between(1, 7), offset: between(-8, 8) }),
);

const windowOf = ({ gap, size, slide, offset }) => (gap ? session(gap) : sliding(size, slide, { offset }));
const pairOf = (l, r) => [l?.id ?? null, r?.id ?? null];

/** Runs the input through a job, with restarts at other parallelisms, and gives its results and late ids. */
function run(input, { outOfOrder, seed }, operator) {
  const random = seededRandom(seed);
  const build = () => {
    const [left, right] = ["left", "right"].map((name) => events(name).withEventTime("ts", { outOfOrder }));
    const results = operator(left, right);
    return [results.to(print("results")), results.late().to(print("late"))];
  };

  const job = testJob(build, {}, { parallelism: 1 + (seed % 3), random });
  for (const epoch of input) {
    for (const event of epoch) {
      job.push(event.side, event);
    }
    random() < 0.15 ? job.restart(1 + Math.floor(random() * 3)) : job.commit();
  }
  job.end();

  const late = job.rows("late").map(({ id }) => id);
  expect(sorted(job.rejected().map(({ row }) => row.id))).toEqual(sorted(late));
  return { results: sorted(job.rows("results")), late: sorted(late), stateSize: job.stateSize() };
}

/** The two sides of one epoch arrive in no set order, which matters once a row is behind the watermark. */
const oneSidePerEpoch = (input) =>
  input.flatMap((epoch) => Object.values(Object.groupBy(epoch, (event) => event.side)));

const expectation = ({ results, late }) => ({ results: sorted(results), late: sorted(late), stateSize: 0 });

test("window joins equal the model, late rows and allowed lateness included", async () => {
  const property = fc.property(
    epochs.map(oneSidePerEpoch),
    fc.record({ ...timing, type }),
    windows,
    (input, settings, shape) => {
      const { type, allowedLateness } = settings;
      const options = { on: ["key", "key"], type, allowedLateness, window: windowOf(shape), select: pairOf };

      expect(run(input, settings, (left, right) => left.windowJoin(right, options))).toEqual(
        expectation(windowJoinModel(input, { ...settings, ...shape })),
      );
    },
  );
  await fc.assert(property, propertySettings(300));
});

test("coGroup is called with each window's events, and again for each row within the allowed lateness", async () => {
  const idsOf = (some) => some.map(({ id }) => id).sort();

  const property = fc.property(
    epochs.map(oneSidePerEpoch),
    fc.record(timing),
    windows,
    (input, settings, shape) => {
      const apply = (lefts, rights, window) => [{ ...window, left: idsOf(lefts), right: idsOf(rights) }];
      const options = {
        on: ["key", "key"],
        allowedLateness: settings.allowedLateness,
        window: windowOf(shape),
        apply,
      };

      const { firings, late } = windowFirings(input, { ...settings, ...shape });
      const results = firings.flatMap(({ key, start, end, events }) => {
        const { left = [], right = [] } = Object.groupBy(events, (event) => event.side);
        return apply(left, right, { key, start, end });
      });
      expect(run(input, settings, (left, right) => left.coGroup(right, options))).toEqual(
        expectation({ results, late }),
      );
    },
  );
  await fc.assert(property, propertySettings(150));
});

test("windowed aggregates over a union equal the model", async () => {
  const property = fc.property(
    epochs.map(oneSidePerEpoch),
    fc.record(timing),
    windows,
    (input, settings, shape) => {
      const aggregates = {
        rows: count(),
        total: sum("id"),
        latest: max("ts"),
        ids: list("id", { orderBy: "id" }),
      };
      const options = { allowedLateness: settings.allowedLateness, window: windowOf(shape) };

      const { firings, late } = windowFirings(input, { ...settings, ...shape, groupsNulls: true });
      const results = firings.map(({ key, start, end, events }) => ({
        key,
        rows: events.length,
        total: events.reduce((total, { id }) => total + id, 0),
        latest: Math.max(...events.map(({ ts }) => ts)),
        ids: events.map(({ id }) => id).sort((a, b) => a - b),
        window_start: start,
        window_end: end,
      }));
      expect(
        run(input, settings, (left, right) => left.union(right).groupBy("key", aggregates, options)),
      ).toEqual(expectation({ results, late }));
    },
  );
  await fc.assert(property, propertySettings(150));
});

test("interval joins of all four types equal the model", async () => {
  const bounds = fc.record({
    lower: between(-6, 6),
    width: between(0, 8),
    lowerExclusive: fc.boolean(),
    upperExclusive: fc.boolean(),
  });

  const property = fc.property(
    epochs,
    fc.record({ ...timing, type }),
    bounds,
    (input, settings, { lower, width, ...exclusive }) => {
      const { type, allowedLateness } = settings;
      const options = {
        on: ["key", "key"],
        type,
        allowedLateness,
        between: [lower, lower + width],
        ...exclusive,
        select: pairOf,
      };
      const inclusive = {
        lower: lower + exclusive.lowerExclusive,
        upper: lower + width - exclusive.upperExclusive,
      };

      expect(run(input, settings, (left, right) => left.intervalJoin(right, options))).toEqual(
        expectation(intervalJoinModel(input, { ...settings, ...inclusive })),
      );
    },
  );
  await fc.assert(property, propertySettings(300));
});

test("no result of an outer interval join is late for a window that follows it", async () => {
  const property = fc.property(
    epochs,
    between(-6, 6),
    between(0, 8),
    fc.nat(),
    (input, lower, width, seed) => {
      const options = {
        on: ["key", "key"],
        type: "full",
        between: [lower, lower + width],
        select: () => ({ id: 1 }),
      };
      const settings = {
        outOfOrder: 18,
        seed,
        allowedLateness: 0,
        lower,
        upper: lower + width,
        type: "full",
      };

      const { results, late } = run(input, settings, (left, right) =>
        left.intervalJoin(right, options).groupBy("id", { rows: count() }, { window: sliding(1, 1) }),
      );
      expect(late).toEqual([]);
      expect(results.reduce((total, { rows }) => total + rows, 0)).toBe(
        intervalJoinModel(input, settings).results.length,
      );
    },
  );
  await fc.assert(property, propertySettings(80));
});

test("as-of joins equal the model when both sides are out of order, under any table key, filter and retain", async () => {
  const table = fc.record({ rows: between(1, 4), retain: fc.option(between(1, 12), { nil: undefined }) });

  const property = fc.property(
    epochs,
    fc.constantFrom("inner", "left"),
    table,
    fc.nat(),
    (input, type, { rows, retain }, seed) => {
      const [rowOf, kept] = [({ id }) => id % rows, ({ id }) => id % 7 > 0];
      const { results, late } = run(input, { outOfOrder: 18, seed }, (left, right) =>
        left.asOfJoin(right.toTable({ key: rowOf, retain }).filter(kept), {
          on: ["key", "key"],
          type,
          select: pairOf,
        }),
      );
      expect({ results, late }).toEqual({
        results: sorted(asOfJoinModel(input.flat(), { type, rowOf, kept, retain })),
        late: [],
      });
    },
  );
  await fc.assert(property, propertySettings(200));
});

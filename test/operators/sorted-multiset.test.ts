import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { NodeStore } from "../../runtime/operators/multiset/node-store.ts";
import { NODE_LIMITS, SortedMultiset } from "../../runtime/operators/multiset/sorted-multiset.ts";
import { propertySettings, seededRandom } from "../support/random.ts";

const ascending = (a, b) => Number(a > b) - Number(a < b);

/** One multiset over a map that stands in for the state, so that a test sees each read and write. */
class Subject {
  readonly entries = new Map();
  reads = 0;
  writtenValues = 0;
  nodes;
  set;
  readonly #options;

  constructor(limits, order = ascending) {
    let ids = 0;
    const collection = {
      get: (_key, id) => {
        this.reads++;
        return JSON.parse(this.entries.get(id));
      },
      set: (_key, id, node) => {
        this.writtenValues += node[0].length;
        this.entries.set(id, JSON.stringify(node));
      },
      delete: (_key, id) => this.entries.delete(id),
    };
    this.nodes = new NodeStore({ maps: () => collection, nextId: () => ids++ }, "nodes");
    this.#options = { nodes: this.nodes, order, limits };
    this.set = new SortedMultiset(this.#options, "key");
  }

  /** Writes everything and keeps nothing, as a full cache or a restart does. */
  evict() {
    this.nodes.writeBack();
    this.nodes.bytes = 0;
    this.set = new SortedMultiset(this.#options, "key", structuredClone(this.set.save()));
  }

  /** Every value that is stored anywhere, also as a pivot or an end. */
  storedValues() {
    const [least, greatest, head] = this.set.save();
    const nodes = [head, ...this.entries.values().map((text) => JSON.parse(text))];
    const values = nodes.flatMap(([own, , pivots]) => [...own, ...pivots]);
    return new Set([least, greatest, ...values].filter((value) => value !== null));
  }
}

test("the ends are a sorted array's, and the state holds no value that was removed", async () => {
  const limits = fc.record({
    values: fc.constantFrom(1, 2, 5, 16),
    bytes: fc.constantFrom(100, 1000, 1e6),
    children: fc.integer({ min: 3, max: 6 }),
  });
  const phase = fc.record({
    steps: fc.integer({ min: 1, max: 300 }),
    adding: fc.constantFrom(0.1, 0.5, 0.9, 1),
    adds: fc.constantFrom("any", "few", "rising", "falling"),
    removes: fc.constantFrom("any", "least", "greatest"),
  });

  const property = fc.property(limits, fc.array(phase, { minLength: 1 }), fc.nat(), (sizes, phases, seed) => {
    const random = seededRandom(seed);
    const below = (bound) => Math.floor(random() * bound);
    const order = seed % 2 === 0 ? ascending : (a, b) => ascending(b, a);
    const subject = new Subject(sizes, order);
    const model = [];
    let clock = 0;

    const add = (adds) => {
      clock++;
      const n = { any: below(10_000), few: 5000 + below(5), rising: 5000 + clock, falling: 5000 - clock }[
        adds
      ];
      const value = String(n).padStart(5, "0") + "x".repeat(n % 17 === 0 ? 200 : 0);
      subject.set.add(value);
      model.splice(model.findLastIndex((other) => order(other, value) < 0) + 1, 0, value);
    };
    const remove = (removes) => {
      const [value] = model.splice({ any: below(model.length), least: 0, greatest: -1 }[removes], 1);
      expect(subject.set.remove(value)).toBe(true);
    };
    const emptying = { steps: Number.POSITIVE_INFINITY, adding: 0, removes: "least" };

    for (const { steps, adding, adds, removes } of [...phases, emptying]) {
      for (let step = 0; step < steps && (adding > 0 || model.length > 0); step++) {
        model.length === 0 || random() < adding ? add(adds) : remove(removes);
        if (random() < 0.1) {
          random() < 0.5 ? subject.evict() : subject.nodes.writeBack();
        }
        expect([subject.set.least, subject.set.greatest]).toEqual([model[0] ?? null, model.at(-1) ?? null]);
      }

      expect(subject.set.remove(`0${below(10_000)} is absent`)).toBe(false);
      subject.nodes.writeBack();
      expect([...subject.storedValues()].sort()).toEqual([...new Set(model)].sort());
    }
    expect(subject.entries.size).toBe(0);
  });
  await fc.assert(property, propertySettings(100));
});

test("insertions in random order share their reads and writes, and a removal reads two paths at most", () => {
  const size = 100_000;
  const subject = new Subject(NODE_LIMITS);
  for (let n = 0; n < size; n++) {
    subject.set.add((n * 61_803) % size);
    if (subject.nodes.bytes > 256 * 1024) {
      subject.evict();
    }
  }
  subject.evict();
  // A plain B-tree would read a leaf for nearly every value, and write about 45 values.
  expect(subject.reads / size).toBeLessThan(0.3);
  expect(subject.writtenValues / size).toBeLessThan(15);

  for (let least = 0; least < 2000; least++) {
    subject.reads = 0;
    subject.set.remove(least);
    expect(subject.set.least).toBe(least + 1);
    expect(subject.reads).toBeLessThanOrEqual(12);
    subject.evict();
  }
});

test("a node of large values holds only a few of them", () => {
  const subject = new Subject(NODE_LIMITS);
  const length = 20_000;
  for (let n = 0; n < 200; n++) {
    subject.set.add(String((n * 77) % 200).padEnd(length));
  }
  subject.evict();
  expect(Math.max(...subject.entries.values().map((text) => text.length))).toBeLessThan(3 * length);
});

import { Words } from "../../runtime/data/words/words.ts";
import { hashWords } from "../../runtime/state/index/entry.ts";
import { writeName } from "../../runtime/state/stored-row.ts";
import { LISTS } from "./partitions.ts";

/** The collections of a partition, by their names in `Partitions`. */
export const KINDS = ["values", "maps", "shared", "lists", "timelines", "timers"];

/** Pairs of texts that the index cannot tell apart by their hashes. */
export const COLLISIONS = (() => {
  const seen = new Map();
  const words = new Words();
  const found = [];
  for (let n = 0; found.length < 12; n++) {
    const text = `${n.toString(36)}-${n}`;
    words.length = 0;
    writeName(words, text);
    const first = seen.getOrInsert(hashWords(words.array, 0, words.length), text);
    found.push(...(first === text ? [] : [first, text]));
  }
  return found;
})();

/** What `Partitions` should hold, in plain `Map`s. A change is `{ kind, key, id, value }`, and a null value deletes. */
export class StateModel {
  /** For each kind and key, the entries by the text of their ids. */
  kinds = Object.fromEntries(KINDS.map((kind) => [kind, new Map()]));

  clone() {
    const copy = new StateModel();
    for (const kind of KINDS) {
      copy.kinds[kind] = new Map(this.kinds[kind].entries().map(([key, held]) => [key, new Map(held)]));
    }
    return copy;
  }

  /** A key's `{ id, value }` entries. Those of a list are in order. */
  of(kind, key) {
    return [...(this.kinds[kind].get(key)?.values() ?? [])];
  }

  get(kind, key, id) {
    return this.kinds[kind].get(key)?.get(textOf(id))?.value;
  }

  apply({ kind, key, id, value }) {
    const held = this.kinds[kind].getOrInsert(key, new Map());
    if (kind !== "lists") {
      value === null ? held.delete(textOf(id)) : held.set(textOf(id), { id: id === 0 ? 0 : id, value });
    } else {
      value === null ? held.clear() : held.set(textOf(held.size), { id: held.size, value });
    }
    if (held.size === 0) {
      this.kinds[kind].delete(key);
    }
  }

  /** Makes a change here and in `state`. It uses `add` for half of the entries that it knows to be new. */
  applyTo(state, change, random) {
    const { kind, key, id, value } = change;
    const method = this.get(kind, key, id) === undefined && random() < 0.5 ? "add" : "set";
    const holders = kind === "shared" && state.isBroadcast ? state.partitions : [state.owner(key)];
    this.apply(change);

    for (const { [kind]: collection } of holders) {
      if (kind === "lists") {
        value === null ? collection.delete(key) : collection.append(key, value);
      } else if (kind === "timers") {
        collection[value === null ? "delete" : "add"](id, key);
      } else if (kind === "values") {
        value === null ? collection.delete(key) : collection[method](key, value);
      } else {
        value === null ? collection.delete(key, id) : collection[method](key, id, value);
      }
    }
  }

  /** Throws unless looking up one key in `state` gives what the model has. */
  checkKey(state, kind, key) {
    const collection = state.owner(key)[kind];
    const expected = this.of(kind, key);
    const check = (found, wanted) => checkSame(found, wanted, `${kind} of ${String(key).slice(0, 40)}`);

    if (kind === "values") {
      check(collection.get(key), expected[0]?.value);
    } else if (kind === "lists") {
      check(
        [collection.get(key), collection.has(key)],
        [expected.map(({ value }) => value), expected.length > 0],
      );
    } else if (kind !== "timers") {
      const found = Array.from(collection.of(key), ({ id, value }) => ({ id, value }));
      const isOrdered = kind === "timelines";
      check(isOrdered ? found : found.toSorted(byId), expected.toSorted(isOrdered ? byMoment : byId));
      check(collection.count(key, 3), Math.min(expected.length, 3));
      check(expected.length > 0 ? collection.get(key, expected[0].id) : undefined, expected[0]?.value);
    }
  }

  /** Throws unless listing a kind of collection in `state` gives exactly what the model has. */
  checkKind(state, kind) {
    const size = this.kinds[kind].values().reduce((sum, held) => sum + held.size, 0);
    const isCopied = kind === "shared" && state.isBroadcast;

    for (const holders of isCopied ? state.partitions.map((one) => [one]) : [state.partitions]) {
      const seen = new Set();
      for (const partition of holders) {
        for (const { key, id, value } of entriesOf(kind, partition[kind])) {
          const entry = this.kinds[kind].get(key)?.get(textOf(id));
          if (entry === undefined || seen.has(entry) || !(isCopied || state.owner(key) === partition)) {
            throw new Error(`${kind} has an entry too many: ${String(key).slice(0, 40)}, ${id}`);
          }
          checkSame(value, entry.value, kind);
          seen.add(entry);
        }
      }
      checkSame(
        [seen.size, holders.reduce((sum, one) => sum + one[kind].size, 0)],
        [size, size],
        `${kind}' size`,
      );
    }
  }

  check(state) {
    const scanned = state.partitions.flatMap(({ values }) => [...values.scan()]);
    const expected = new Map(this.kinds.values.keys().map((key) => [key, this.get("values", key)]));
    checkSame([scanned.length, new Map(scanned)], [expected.size, expected], "a scan of values");
    for (const kind of KINDS) {
      this.checkKind(state, kind);
    }
  }
}

/** Makes random changes. `key`, `id` and `value` are functions of a random number below `keys`, `ids` and 2^30. */
export function changeMaker(random, options = {}) {
  const { keys = 300, ids = 4, deletes = 0.3, kinds = KINDS } = options;
  const { key = (n) => (n % 2 === 0 ? n : `key ${n}`), id = (n) => n, value = rowOf } = options;
  const pick = (below) => Math.floor(random() * below);

  return () => {
    const kind = kinds[pick(kinds.length)];
    const n = pick(ids);
    const entryId = { maps: id(n), shared: id(n), timelines: [(n >> 1) - 1.5, n & 1], timers: n * 1000 }[
      kind
    ];
    const stored = kind === "timers" ? true : value(pick(2 ** 30));
    return { kind, key: key(pick(keys)), id: entryId, value: random() < deletes ? null : stored };
  };
}

/** The name under which a kind of collection is stored. */
export function storedNameOf(kind) {
  return kind === "lists" ? LISTS : kind;
}

function rowOf(n) {
  return { n, text: n.toString(36).repeat(n % 40) };
}

function entriesOf(kind, collection) {
  switch (kind) {
    case "values":
      return collection.entries().map(([key, value]) => ({ key, value }));
    case "lists":
      return collection.entries().flatMap(([key, list]) => list.map((value, id) => ({ key, id, value })));
    case "timers":
      // Timers can be listed only by taking them.
      return collection.rows().map(({ key, id }) => ({ key, id, value: true }));
    default:
      return collection.entries();
  }
}

function checkSame(found, expected, subject) {
  if (!Bun.deepEquals(found, expected, true)) {
    const show = (value) => Bun.inspect(value).slice(0, 400);
    throw new Error(`${subject}: found ${show(found)}, and not ${show(expected)}`);
  }
}

function textOf(id) {
  return `${typeof id} ${id}`;
}

function byId(a, b) {
  return textOf(a.id) < textOf(b.id) ? -1 : 1;
}

function byMoment({ id: a }, { id: b }) {
  return a[0] - b[0] || a[1] - b[1];
}

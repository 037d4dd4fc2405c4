/**
 * Makes the operator behind `table` count the entries that it reads and writes. `uses` gets `{ reads, writes }` for
 * each of its collections, by name. Gives `table`.
 */
export function countingUses(table, uses) {
  const { definition } = table.node;
  const { create } = definition;

  definition.create = (context) => {
    for (const kind of ["maps", "values"]) {
      const open = context.store[kind].bind(context.store);
      context.store[kind] = (name) => {
        uses[name] ??= { reads: 0, writes: 0 };
        return counting(open(name), uses[name]);
      };
    }
    return create(context);
  };
  return table;
}

function counting(collection, counts) {
  const listing = (method) =>
    function* (...key) {
      for (const entry of collection[method](...key)) {
        counts.reads++;
        yield entry;
      }
    };
  const single = (method, count) => {
    return (...entry) => {
      counts[count]++;
      return collection[method](...entry);
    };
  };

  return {
    get: single("get", "reads"),
    set: single("set", "writes"),
    add: single("add", "writes"),
    delete: single("delete", "writes"),
    of: listing("of"),
    entries: listing("entries"),
  };
}

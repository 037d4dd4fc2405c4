import { once } from "node:events";
import { customSource, type SourceItem, type Stream } from "livejoin";

/** A stream of `count` rows that is read exactly once. It prints the line at which the benchmark's clock starts. */
export function generated<T>(name: string, count: number, make: (index: number) => T): Stream<T> {
  return customSource<T, number>(name, (_signal, last) => rowsAfter(last, count, make));
}

/** A stream that waits after `count` rows until its job is killed. After a restart it has `more` rows, and then ends. */
export function interrupted<T>(
  name: string,
  count: number,
  more: number,
  make: (index: number) => T,
): Stream<T> {
  return customSource<T, number>(name, async function* (signal, last) {
    if (last !== undefined) {
      yield* rowsAfter(last, count + more, make);
      return;
    }

    const aborted = once(signal, "abort");
    yield* rowsAfter(last, count, make);
    await aborted;
  });
}

function* rowsAfter<T>(
  last: number | undefined,
  count: number,
  make: (index: number) => T,
): Generator<SourceItem<T, number>> {
  console.log("started");
  for (let index = (last ?? -1) + 1; index < count; index++) {
    yield { row: make(index), position: index };
  }
}

import { customSource, type SourceItem, type Stream } from "livejoin";

/** A stream of `count` rows that is read exactly once. It prints the line at which the benchmark's clock starts. */
export function generated<T>(name: string, count: number, make: (index: number) => T): Stream<T> {
  return customSource<T, number>(name, function* (_signal, last = -1): Generator<SourceItem<T, number>> {
    console.log("started");
    for (let index = last + 1; index < count; index++) {
      yield { row: make(index), position: index };
    }
  });
}

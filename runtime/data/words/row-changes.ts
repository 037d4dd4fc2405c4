import type { BatchWriter } from "../batch.ts";
import type { RowChange } from "../change.ts";
import { Layout } from "./layout.ts";
import { Encoded, writeValue } from "./value.ts";
import { Words } from "./words.ts";

const LAYOUT = Layout.of(["op", "before", "after"] satisfies (keyof RowChange)[]);
const INSERT = startOf("c");
const UPDATE = startOf("u");
const DELETE = startOf("d");

/**
 * Adds a `RowChange` to a batch, as the row of a change that has a key. A stream's events have none, by which an outbox
 * tells the two apart. It writes the same words as `writeValue` would, without making the object.
 */
export function addChange(batch: BatchWriter, before: unknown, after: unknown): void {
  const words = batch.begin(undefined, true, undefined);
  writeValue(words, before === null ? INSERT : after === null ? DELETE : UPDATE);
  writeValue(words, before, 1);
  writeValue(words, after, 1);
  batch.end(1);
}

/** The words of a `RowChange` up to its `before`. */
function startOf(op: RowChange["op"]): Encoded {
  const words = new Words();
  words.push(LAYOUT.lead);
  words.push(LAYOUT.check);
  writeValue(words, op);
  return new Encoded(words, 0, words.length);
}

import { fromJson } from "../../data/json.ts";
import { messageOf } from "../../errors.ts";
import type { KafkaRecord } from "./topic.ts";

/** A record cannot be read. The message is the reason, without a final stop. */
export class Unreadable extends Error {}

const UTF8 = new TextDecoder("utf-8", { fatal: true });
/** A row that is nested deeper could overflow the stack wherever it is encoded. */
const DEEPEST_ROW = 500;
/** A schema registry's serializers write this, and then the schema's number. */
const REGISTRY_MAGIC = 0;

/** Where a record is, for a message. */
export function placeOf({ partition, offset }: KafkaRecord): string {
  return `partition ${partition}, offset ${offset}`;
}

/** A key or value as text. */
export function textOf(bytes: Uint8Array): string {
  if (bytes[0] === REGISTRY_MAGIC) {
    throw new Unreadable(
      "it starts with a zero byte, as a schema registry's formats do. Have the producer write plain JSON",
    );
  }
  try {
    return UTF8.decode(bytes);
  } catch {
    throw new Unreadable("it is not UTF-8 text");
  }
}

/** The value of JSON text. An integer beyond 2^53 is a `bigint`. */
export function jsonOf(text: string): unknown {
  let value: unknown;
  try {
    value = fromJson(text);
  } catch (error) {
    throw new Unreadable(`it is not one JSON value (${messageOf(error)})`);
  }
  if (text.length > 2 * DEEPEST_ROW && !fitsIn(value, DEEPEST_ROW)) {
    throw new Unreadable(`it is nested deeper than the limit of ${DEEPEST_ROW} levels`);
  }
  return value;
}

function fitsIn(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) {
    return true;
  }
  return levels > 0 && Object.values(value).every((item) => fitsIn(item, levels - 1));
}

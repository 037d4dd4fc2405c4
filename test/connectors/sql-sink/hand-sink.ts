import { randomUUID } from "node:crypto";
import type { SinkHistory } from "../../../runtime/contracts/sink.ts";
import { createGroup } from "../../../runtime/contracts/sink-group.ts";
import { UNKNOWN_SCHEMA } from "../../../runtime/data/schema.ts";
import * as api from "../../../runtime/index.ts";

export const create = (after) => ({ op: "c", before: null, after });
export const update = (before, after) => ({ op: "u", before, after });
export const remove = (before) => ({ op: "d", before, after: null });

/**
 * An open sink on a real server, without the engine: for cases that need exact epochs, and for long lists of
 * cases, where a process each would be too slow. Like the engine, it reopens after a failure.
 */
export async function handSink(
  site,
  {
    table = "target",
    input = "table",
    url = site.url,
    schema = UNKNOWN_SCHEMA,
    leftOut = [],
    ...options
  } = {},
) {
  const { definition } = site.pick(api.postgres, api.mysql)(url).sink(table, options);
  const job = { name: "by-hand", stateId: randomUUID() };
  const context = { job, input, schema, leftOut, owner: randomUUID(), log: () => {} };
  let sink = await createGroup([{ definition, context }]);
  let delivered: SinkHistory["delivered"];
  let epoch = 0;
  let isOpen = false;

  const close = () => {
    isOpen = false;
    return sink.close();
  };

  /** Delivers one epoch for each list of changes, all in one transaction. */
  const deliver = async (...lists) => {
    const pending = lists.map((changes) => ({
      epoch: ++epoch,
      token: randomUUID(),
      batches: () => [changes],
      size: () => changes.length * 100,
    }));
    try {
      if (!isOpen) {
        await sink.open([{ delivered, pending, rebuilt: false }]);
      }
      isOpen = true;
      const [receipt] = await sink.deliver([pending]);
      delivered = { ...pending.at(-1), receipt };
    } catch (error) {
      await close();
      throw error;
    }
  };

  return {
    deliver,
    /** The failure of a delivery, as "kind: message". */
    refusal: (...lists) =>
      deliver(...lists).then(
        () => "accepted",
        (error) => `${error.kind}: ${error.message}`,
      ),
    close,
    /** Goes on as a new process would, from the job's state. `stored` replaces parts of the last delivery's record. */
    async restart(stored = {}) {
      await close();
      sink = await createGroup([{ definition, context }]);
      delivered = { ...delivered, ...stored };
    },
    /** Connects and disconnects, without a delivery. */
    async reconnect() {
      await close();
      await sink.open([{ delivered, pending: [], rebuilt: false }]).finally(close);
    },
    /** The problems that `livejoin check` reports. */
    inspect: async () => (await sink.inspect([{ delivered, pending: [], rebuilt: false }]))[0],
    [Symbol.asyncDispose]: close,
  };
}

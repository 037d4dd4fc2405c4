// Gives each event the table's rows of its key, or null. Events wait for the end of their epoch, so they see
// the table as of that moment on every partition, and never a part of a transaction.

import { Batch } from "../data/batch.ts";
import type { Coroutine } from "../data/change.ts";
import type { Bytes } from "../data/codec.ts";
import type { Cursor } from "../state/cursor.ts";
import type { MapState } from "../state/map-state.ts";
import { Spool } from "../state/spool.ts";
import { LEFT, RIGHT, type Side } from "./context.ts";
import { strayRetraction } from "./guard.ts";
import type { Operator, OperatorContext, OperatorDefinition } from "./operator.ts";
import { type Combine, combinerOf, type Pairing, pairingDefinition } from "./pairing.ts";
import { type PreviousState, rekey } from "./previous-state.ts";

/** The operator behind `stream.lookup`. A broadcast table is held whole by every partition. */
export function lookup(pairing: Pairing, broadcast: boolean): OperatorDefinition {
  // `broadcast` is no part of the settings, since the store can copy a table from either form into the other.
  const definition = pairingDefinition(pairing, {});

  return {
    ...definition,
    label: "lookup",
    follows: LEFT,
    awaits: RIGHT,
    isRecomputable: true,
    route(side, context) {
      const route = definition.route(side, context);
      return broadcast ? { ...route, to: side === LEFT ? "any" : "all" } : route;
    },
    create(context) {
      const table = context.store.maps("table", { isBroadcast: broadcast });
      const owner = broadcast ? { ...context, owns: () => true } : context;
      return new Lookup(owner, table, combinerOf(pairing, context));
    },
  };
}

class Lookup implements Operator {
  readonly #context: OperatorContext;
  readonly #table: MapState<unknown>;
  readonly #matches: Cursor;
  readonly #combine: Combine;
  readonly #events: Spool;

  constructor(context: OperatorContext, table: MapState<unknown>, combine: Combine) {
    this.#context = context;
    this.#table = table;
    this.#matches = table.cursor();
    this.#combine = combine;
    this.#events = new Spool(context.store.storage);
  }

  receive(side: Side, batch: Batch): Coroutine {
    if (side === LEFT) {
      this.#events.push(batch.bytes as Bytes);
    } else {
      this.#update(batch);
    }
    return [];
  }

  *close(): Coroutine {
    const { emit, scheduler } = this.#context;
    const matches = this.#matches;

    for (const batch of this.#events.take().flatMap(([bytes]) => Batch.from(bytes).parts())) {
      this.#table.prefetchKeys(batch);
      while (batch.next()) {
        const { key, time } = batch;
        const event = batch.row();
        matches.seek(key);
        let isMatch = matches.next();
        do {
          emit(this.#combine(LEFT, event, isMatch ? matches.row.value() : null), time);
          if (scheduler.shouldYield()) {
            yield;
          }
          isMatch &&= matches.next();
        } while (isMatch);
      }
    }
  }

  *migrate({ store, isRecomputed, keyOf }: PreviousState): Coroutine {
    if (!isRecomputed) {
      yield* rekey(this.#context, store.maps("table"), this.#table, (row, key) => keyOf(RIGHT, row, key));
    }
  }

  #update(batch: Batch): void {
    while (batch.next()) {
      const { key, version } = batch;
      if (key === null) {
        continue;
      }

      if (batch.weight === 1) {
        this.#table.add(key, version, batch.encoded());
      } else if (!this.#table.delete(key, version)) {
        throw strayRetraction(this.#context.name, batch.row());
      }
    }
  }
}

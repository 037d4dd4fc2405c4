// Gives each event the table's rows of its key, or null. Events wait for the end of their epoch, so they see
// the table as of that moment on every partition, and never a part of a transaction.

import type { Batch } from "../data/batch.ts";
import type { Version, Work } from "../data/change.ts";
import type { Key } from "../data/key.ts";
import type { MapState } from "../state/map-state.ts";
import { strayRetraction } from "./guard.ts";
import {
  LEFT,
  type Operator,
  type OperatorContext,
  type OperatorDefinition,
  RIGHT,
  type Side,
} from "./operator.ts";
import { type Combine, combinerOf, type Pairing, pairingDefinition } from "./pairing.ts";

/** The operator behind `stream.lookup`. A broadcast table is held whole by every partition. */
export function lookup(pairing: Pairing, broadcast: boolean): OperatorDefinition {
  // Both ways store a row under its key's group, so `broadcast` may change over the same state.
  const definition = pairingDefinition(pairing, {});

  return {
    ...definition,
    label: "lookup",
    follows: LEFT,
    awaits: RIGHT,
    route(side, context) {
      const route = definition.route(side, context);
      return broadcast ? { ...route, to: side === LEFT ? "any" : "all" } : route;
    },
    create(context) {
      const table = broadcast ? context.store.broadcastMaps("table") : context.store.maps("table");
      return new Lookup(context, table, combinerOf(pairing, context));
    },
  };
}

class Lookup implements Operator {
  readonly #context: OperatorContext;
  readonly #table: MapState<unknown>;
  readonly #combine: Combine;
  readonly #events: Batch[] = [];

  constructor(context: OperatorContext, table: MapState<unknown>, combine: Combine) {
    this.#context = context;
    this.#table = table;
    this.#combine = combine;
  }

  receive(side: Side, batch: Batch): Work {
    if (side === LEFT) {
      this.#events.push(batch);
    } else {
      this.#update(batch);
    }
    return [];
  }

  *close(): Work {
    const { emit, pace } = this.#context;

    for (const batch of this.#events.splice(0)) {
      for (const [index, event] of batch.rows.entries()) {
        for (const row of this.#table.get(batch.keys[index] as Key)?.values() ?? [null]) {
          emit(this.#combine(LEFT, event, row), batch.times[index] as number);
          if (pace.due()) {
            yield;
          }
        }
      }
    }
  }

  #update(batch: Batch): void {
    for (const [index, row] of batch.rows.entries()) {
      const key = batch.keys[index] as Key;
      const version = batch.versions[index] as Version;
      if (key === null) {
        continue;
      }

      if (batch.weights[index] === 1) {
        this.#table.set(key, version, row);
      } else if (this.#table.get(key)?.has(version)) {
        this.#table.delete(key, version);
      } else {
        throw strayRetraction(this.#context.name, row);
      }
    }
  }
}

import type { Key } from "../../../data/key.ts";
import type { Row } from "../../../data/schema.ts";
import type { Store } from "../../../state/store.ts";
import type { ValueState } from "../../../state/value-state.ts";
import type { Provenance, Removal } from "./change.ts";
import type { LogPlace } from "./order.ts";

/** The values of a row that goes on under another key. */
interface Moved {
  readonly row: Row;
  readonly unavailable: readonly string[];
}

/** A key's last delete. */
interface Departure extends Pick<Provenance, "time" | "place"> {
  readonly moved: Moved | undefined;
}

/** Debezium sends again only what followed its last saved offset, and by default saves one every minute. */
const KEPT_MS = 3_600_000;
const FEWEST_BETWEEN_SWEEPS = 1000;

/** A table's recent deletes and its last truncate, so that a change which comes again revives no row. */
export class Departures {
  readonly #deletes: ValueState<Departure>;
  readonly #truncates: ValueState<LogPlace>;
  #truncatedAt: LogPlace | undefined;
  /** Each run's first delete sweeps, or a job that runs briefly never would. */
  #untilSweep = 1;

  constructor(store: Store) {
    this.#deletes = store.values("deletes");
    this.#truncates = store.values("truncates");
    this.#truncatedAt = this.#truncates.get("last");
  }

  get truncatedAt(): LogPlace | undefined {
    return this.#truncatedAt;
  }

  set truncatedAt(place: LogPlace | undefined) {
    if (place !== undefined) {
      this.#truncatedAt = place;
      this.#truncates.set("last", place);
    }
  }

  get(key: Key): Departure | undefined {
    return this.#deletes.get(key);
  }

  add({ key, time, place, isMove }: Removal, last: Moved | undefined): void {
    if (place === undefined && !isMove) {
      return;
    }
    const moved = last && { row: last.row, unavailable: last.unavailable };
    // A delete that comes again finds no row, but the insert that follows it may still need the values.
    this.#deletes.set(key, { time, place, moved: isMove ? (moved ?? this.get(key)?.moved) : undefined });
    if (--this.#untilSweep === 0) {
      this.#sweep(time - KEPT_MS);
    }
  }

  /** The next sweep is as many deletes away as this one left, so that each delete pays for a few steps. */
  #sweep(before: number): void {
    this.#untilSweep = FEWEST_BETWEEN_SWEEPS;
    for (const [key, { time }] of this.#deletes.entries()) {
      if (time < before) {
        this.#deletes.delete(key);
      } else {
        this.#untilSweep++;
      }
    }
  }
}

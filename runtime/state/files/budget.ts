/** Memory is taken and given back in chunks of this size. */
export const CHUNK_BYTES = 256 * 1024;

const WANTED = 0;
const HELD = 1;
const FIELDS = 2;

/** The memory that a job's threads may fill with state. It is plain data, which each thread is sent. */
export interface Budget {
  readonly chunks: number;
  /** For each thread: the chunks that all its state would fill, and those that it holds. */
  readonly ledger: SharedArrayBuffer;
}

/** A new budget, of which no thread holds any yet. */
export function budgetOf(bytes: number, threads: number): Budget {
  return {
    chunks: Math.floor(bytes / CHUNK_BYTES),
    ledger: new SharedArrayBuffer(threads * FIELDS * Int32Array.BYTES_PER_ELEMENT),
  };
}

/**
 * One thread's part of a budget. Threads that want less than an equal share get all that they want, and the
 * others split the rest. So the memory follows the state, whichever thread that is in.
 */
export class BudgetShare {
  readonly #chunks: number;
  readonly #ledger: Int32Array;
  readonly #own: number;

  constructor({ chunks, ledger }: Budget, thread: number) {
    this.#chunks = chunks;
    this.#ledger = new Int32Array(ledger);
    this.#own = thread * FIELDS;
  }

  /** Publishes how many chunks this thread wants and holds. */
  declare(wanted: number, held: number): void {
    Atomics.store(this.#ledger, this.#own + WANTED, wanted);
    Atomics.store(this.#ledger, this.#own + HELD, held);
  }

  /**
   * The most chunks that this thread should keep: its fair share, less any that it leaves empty while others want
   * them.
   */
  get kept(): number {
    return Math.min(
      this.fair,
      Math.max(Atomics.load(this.#ledger, this.#own + WANTED), this.#leftBy(WANTED)),
    );
  }

  /**
   * The most chunks that this thread may grow to. It is below the fair share while others still hold more than theirs.
   */
  get available(): number {
    return Math.min(this.fair, this.#leftBy(HELD));
  }

  /** The chunks that this thread is entitled to, given what the others want. */
  get fair(): number {
    const others = this.#ofOthers(WANTED).sort((a, b) => a - b);
    const serve = (left: number, wanted: number, served: number): number =>
      left - Math.min(wanted, left / (others.length + 1 - served));
    return Math.floor(others.reduce(serve, this.#chunks));
  }

  #leftBy(field: number): number {
    return this.#ofOthers(field).reduce((left, chunks) => left - chunks, this.#chunks);
  }

  #ofOthers(field: number): number[] {
    const values: number[] = [];
    for (let thread = 0; thread < this.#ledger.length; thread += FIELDS) {
      if (thread !== this.#own) {
        values.push(Atomics.load(this.#ledger, thread + field));
      }
    }
    return values;
  }
}

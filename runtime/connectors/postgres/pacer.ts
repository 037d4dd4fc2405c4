/** A batch this large has paid for its wake-up. */
const LARGE_BATCH = 1024;
/** Messages a millisecond. Such a rate is a backlog or a bulk write, where latency no longer counts. */
const BULK_RATE = 40;
const BUSY_PAUSE_MS = 1;
const BULK_PAUSE_MS = 4;

const NEVER_SIGNALLED = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));

/**
 * Lets a busy log gather in the socket between reads. A quiet log is never paused for.
 *
 * The server writes each message on its own, and a reader that keeps up wakes for nearly every one. On a
 * backlog of five-column rows, those wake-ups took over two thirds of the reader's CPU time.
 */
export class Pacer {
  #pause = 0;
  #askedAt = 0;
  #answeredAt = 0;

  /** Call it before a read. It blocks the source's thread, since the driver would read on during a timer. */
  pause(): void {
    if (this.#pause > 0) {
      Atomics.wait(NEVER_SIGNALLED, 0, 0, this.#pause);
    }
    this.#askedAt = performance.now();
  }

  /** Call it after the read, with the number of messages that it gave. */
  observe(messages: number): void {
    const now = performance.now();
    const rate = messages / Math.max(now - this.#answeredAt, BUSY_PAUSE_MS);
    this.#answeredAt = now;

    if (messages >= LARGE_BATCH || now - this.#askedAt > BUSY_PAUSE_MS) {
      this.#pause = 0;
    } else {
      this.#pause = rate >= BULK_RATE ? BULK_PAUSE_MS : BUSY_PAUSE_MS;
    }
  }
}

import { isBefore, type Mark } from "../position.ts";
import type { Source } from "../source.ts";

/** Just under the heartbeat's period, so that every heartbeat of an idle log brings a probe. */
const PROBE_INTERVAL_MS = 900;

/**
 * Tells the runtime how far the log has been read. A heartbeat carries no time and may have waited in a buffer,
 * so it proves nothing. We ask for the server's clock and then for the end of its log, and wait to get there.
 */
export class Progress {
  readonly #source: Source;
  #backlogEnd: Mark | undefined;
  #probe: { readonly time: number; readonly end: Mark } | undefined;
  #probedAt = Number.NEGATIVE_INFINITY;

  constructor(source: Source, backlogEnd: Mark) {
    this.#source = source;
    this.#backlogEnd = backlogEnd;
  }

  /** Asks the server, unless the last answer is recent or has not been reached. */
  async probe(): Promise<void> {
    if (this.#probe !== undefined || performance.now() - this.#probedAt < PROBE_INTERVAL_MS) return;

    const { server } = this.#source;
    this.#probedAt = performance.now();
    this.#probe = { time: await server.now(), end: await server.logEnd() };
  }

  /** All before `mark` has been emitted and checkpointed. */
  reach(mark: Mark): void {
    const { capture } = this.#source;

    if (this.#backlogEnd !== undefined && !isBefore(mark, this.#backlogEnd)) {
      this.#backlogEnd = undefined;
      capture.caughtUp();
    }
    if (this.#probe !== undefined && !isBefore(mark, this.#probe.end)) {
      capture.quiet(this.#probe.time);
      this.#probe = undefined;
    }
  }
}

import type { Backlog } from "../status/describe-nodes.ts";
import type { ThreadMessage } from "../tasks/protocol.ts";
import { deliveryRecord } from "../tasks/records.ts";
import type { JobState } from "./deployment.ts";

/** Past this much undelivered output, the sources pause. */
const FULL_BYTES = 64 * 1024 * 1024;
/** Each waiting epoch counts for this much more, since even a small one takes memory in every thread that lists it. */
const BYTES_PER_EPOCH = 1024;

/** One epoch's output for one sink. */
interface PendingOutput {
  readonly bytes: number;
  readonly committedAt: number;
  /** When its oldest row arose. Not known for a snapshot, or for output that an earlier run left. */
  readonly origin: number | undefined;
}

/** Tracks the output that is committed and not yet delivered, for back-pressure and for the sinks' lag. */
export class Outboxes {
  /** What waits for all sinks together. */
  bytes = 0;
  readonly #state: JobState;
  /** By sink, then by epoch in order. */
  readonly #outputs = new Map<string, Map<number, PendingOutput>>();

  constructor(state: JobState) {
    this.#state = state;
    this.committed();
  }

  get full(): boolean {
    return this.bytes > FULL_BYTES;
  }

  /** Adds the output of an epoch that has been committed, or without one, all that an earlier attempt left. */
  committed(committed?: number, origin?: number): void {
    for (const { sink, epoch, bytes } of this.#state.manifest.outputSizes(committed)) {
      this.#outputs.getOrInsert(sink, new Map()).set(epoch, { bytes, committedAt: Date.now(), origin });
      this.bytes += bytes + BYTES_PER_EPOCH;
    }
  }

  /**
   * Records a delivery with the next sync. If a crash comes first, the sink learns of the delivery from its target.
   * Gives the time at which each delivered epoch's oldest row arose.
   */
  delivered({ sink, delivery }: Extract<ThreadMessage, { type: "delivered" }>): number[] {
    this.#state.log.setRecord(deliveryRecord(sink), delivery);
    this.#state.manifest.trimOutbox(sink, delivery.epoch);

    const outputs = this.#outputs.get(sink) ?? new Map<number, PendingOutput>();
    const origins: number[] = [];
    for (const [epoch, { bytes, origin }] of outputs) {
      if (epoch > delivery.epoch) {
        break;
      }
      outputs.delete(epoch);
      this.bytes -= bytes + BYTES_PER_EPOCH;
      if (origin !== undefined) {
        origins.push(origin);
      }
    }
    return origins;
  }

  /** What waits for one sink, and since when. */
  backlog(sink: string): Backlog {
    const waiting = [...(this.#outputs.get(sink)?.values() ?? [])];
    return {
      bytes: waiting.reduce((sum, { bytes }) => sum + bytes, 0),
      since: waiting[0]?.committedAt,
      origin: waiting[0]?.origin,
    };
  }
}

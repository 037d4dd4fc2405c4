import type { CommitLog } from "../state/commit-log.ts";
import { deliveryRecord } from "../state/records.ts";
import type { Notice } from "../threads/protocol.ts";

/** Past this much undelivered output, the sources pause. */
const FULL_BYTES = 64 * 1024 * 1024;
/** Small epochs cost memory too, in every thread that lists them. */
const BYTES_PER_EPOCH = 1024;

/** Keeps count of the committed output that has not been delivered. */
export class Outboxes {
  readonly #log: CommitLog;
  /** By sink, then by epoch in order. */
  readonly #sizes = new Map<string, Map<number, number>>();
  /** Of the epochs that are not committed yet. */
  readonly #staged = new Map<number, number>();
  #bytes = 0;

  constructor(log: CommitLog) {
    this.#log = log;
    for (const { sink, epoch, bytes } of log.outboxSizes()) {
      this.staged(sink, epoch, bytes);
      this.committed(epoch);
    }
  }

  get bytes(): number {
    return this.#bytes;
  }

  get full(): boolean {
    return this.#bytes > FULL_BYTES;
  }

  staged(sink: string, epoch: number, bytes: number): void {
    const sizes = this.#sizes.get(sink) ?? new Map<number, number>();
    const cost = bytes + (sizes.has(epoch) ? 0 : BYTES_PER_EPOCH);

    this.#sizes.set(sink, sizes.set(epoch, (sizes.get(epoch) ?? 0) + cost));
    this.#staged.set(epoch, (this.#staged.get(epoch) ?? 0) + cost);
  }

  committed(epoch: number): void {
    this.#bytes += this.#staged.get(epoch) ?? 0;
    this.#staged.delete(epoch);
  }

  /** Records a delivery with the next sync. If a crash comes first, the sink finds out from its target. */
  delivered({ sink, delivery }: Extract<Notice, { type: "delivered" }>): void {
    this.#log.setRecord(deliveryRecord(sink), delivery);
    this.#log.trimOutbox(sink, delivery.epoch);

    const sizes = this.#sizes.get(sink) ?? new Map<number, number>();
    for (const [epoch, bytes] of sizes) {
      if (epoch > delivery.epoch) {
        break;
      }
      sizes.delete(epoch);
      this.#bytes -= bytes;
    }
  }
}

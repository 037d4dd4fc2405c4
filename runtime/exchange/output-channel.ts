import { BatchWriter } from "../data/batch.ts";
import type { Weight } from "../data/change.ts";
import type { Key } from "../data/key.ts";
import type { ChannelVersion } from "../operators/operator.ts";
import type { Barrier } from "./barrier.ts";
import { isBatch, type Network, type Payload } from "./network.ts";
import type { Channel } from "./topology.ts";

/** How many batches may be on their way down one channel, however large they are. */
const CREDITS = 4;

/**
 * The sending end of a channel, with credit-based flow control. A batch needs a credit, which the receiver returns
 * when it starts to process the batch. A barrier stays in order with the batches but needs no credit, so an epoch can
 * always be closed.
 */
export class OutputChannel {
  readonly #channel: Channel;
  readonly #network: Network;
  readonly #onBlocked: (change: 1 | -1) => void;
  readonly #batch = new BatchWriter();
  readonly #waiting: Payload[] = [];
  readonly #maxBytes: number;
  /** The size of each batch whose credit has not come back. */
  readonly #inFlight: number[] = [];
  #bytesInFlight = 0;
  #blocked = false;

  /**
   * More than `CREDITS` batches may be in flight as long as they total at most `maxBytes`. `onBlocked` is called with
   * 1 when batches begin to wait for credit, and with −1 when none waits any more.
   */
  constructor(channel: Channel, maxBytes: number, network: Network, onBlocked: (change: 1 | -1) => void) {
    this.#maxBytes = maxBytes;
    this.#channel = channel;
    this.#network = network;
    this.#onBlocked = onBlocked;

    network.onCredit(channel.id, () => {
      this.#bytesInFlight -= this.#inFlight.shift() ?? 0;
      this.#send();
    });
  }

  add(
    key: Key | undefined,
    row: unknown,
    time: number | undefined,
    version: ChannelVersion | undefined,
    weight: Weight | undefined,
  ): void {
    if (this.#batch.add(row, time, key, version, weight).isFull) {
      this.#seal();
      this.#send();
    }
  }

  /** Sends the rest of the epoch's rows, then its barrier. */
  close(barrier: Barrier): void {
    if (this.#batch.length > 0) {
      this.#seal();
    }
    this.#waiting.push(barrier);
    this.#send();
  }

  #seal(): void {
    const rows = this.#batch.length;
    this.#waiting.push({ bytes: this.#batch.take(), rows });
  }

  #takeCredit(bytes: number): boolean {
    if (this.#inFlight.length >= CREDITS && this.#bytesInFlight + bytes > this.#maxBytes) {
      return false;
    }
    this.#inFlight.push(bytes);
    this.#bytesInFlight += bytes;
    return true;
  }

  #send(): void {
    for (let payload = this.#waiting[0]; payload !== undefined; payload = this.#waiting[0]) {
      if (isBatch(payload) && !this.#takeCredit(payload.bytes.length)) {
        break;
      }
      this.#waiting.shift();
      this.#network.send(this.#channel.to, { channel: this.#channel.id, payload });
    }

    if (this.#blocked !== this.#waiting.length > 0) {
      this.#blocked = !this.#blocked;
      this.#onBlocked(this.#blocked ? 1 : -1);
    }
  }
}

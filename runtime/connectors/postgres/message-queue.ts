import { addAbortListener } from "node:events";
import type { Readable } from "node:stream";
import type { JobError } from "../../connector.ts";
import { awaitBackend, type PostgresConnection } from "./connection.ts";
import { explainFailure } from "./errors.ts";

/** Past this much unread data the socket is paused, and the server waits. */
const PAUSE_AT_BYTES = 256 * 1024;

/**
 * The messages of a `COPY` or replication stream, in batches: one promise serves all that has arrived.
 * Memory stays bounded however slowly they are taken.
 */
export class MessageQueue {
  readonly #stream: Readable;
  readonly #connection: PostgresConnection;

  #messages: Buffer[] = [];
  #bytes = 0;
  #ended = false;
  #failure: JobError | undefined;
  #wake: (() => void) | undefined;

  constructor(stream: Readable, connection: PostgresConnection) {
    this.#stream = stream;
    this.#connection = connection;

    stream.on("data", this.#receive);
    stream.on("error", (error) => {
      this.#failure ??= explainFailure(error, connection.settings);
      this.#wake?.();
    });
    stream.on("end", () => {
      this.#ended = true;
      this.#wake?.();
    });
  }

  /** The next messages, or none once the stream has ended. Throws when it fails or the signal aborts. */
  async take(): Promise<Buffer[]> {
    this.#connection.signal.throwIfAborted();
    if (this.#messages.length === 0 && !this.#ended && this.#failure === undefined) {
      await this.#arrival();
      this.#connection.signal.throwIfAborted();
    }

    const messages = this.#messages;
    if (messages.length === 0 && this.#failure !== undefined) {
      throw this.#failure;
    }

    this.#messages = [];
    this.#bytes = 0;
    this.#stream.resume();
    return messages;
  }

  /** Drops all further messages, so that the server gets to read what we sent. */
  discard(): void {
    this.#stream.off("data", this.#receive);
    this.#stream.resume();
  }

  readonly #receive = (message: Buffer): void => {
    this.#bytes += message.length;
    if (this.#messages.push(message) === 1) {
      this.#wake?.();
    }
    if (this.#bytes >= PAUSE_AT_BYTES) {
      this.#stream.pause();
    }
  };

  /**
   * Waits for a message. The server's silence is timed only here, because it says nothing about the server while the
   * stream is paused.
   */
  async #arrival(): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>();

    using _listener = addAbortListener(this.#connection.signal, () => resolve());
    this.#wake = resolve;

    await awaitBackend(this.#connection, promise);
    this.#wake = undefined;
  }
}

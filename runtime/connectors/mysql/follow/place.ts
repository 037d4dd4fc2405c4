import { EVENT, type Event, readRotation } from "../binlog/event.ts";
import type { GtidSet } from "../gtids.ts";
import type { LogPosition, Mark } from "../position.ts";

/** The reader's place in the log: just after the last event. */
export class Place implements Mark {
  readonly gtids: GtidSet;
  readonly #server: string;
  file: string;
  offset: number;
  /** Unknown from a rotation until the new file's first event. */
  #fileCreated: number | undefined;

  constructor(server: string, start: Mark, gtids: GtidSet) {
    this.#server = server;
    this.file = start.file;
    this.offset = start.offset;
    this.gtids = gtids;
  }

  /** Steps over an event of the file. */
  advance(event: Event, inTransaction: boolean): void {
    if (event.type === EVENT.rotate) {
      ({ file: this.file, offset: this.offset } = readRotation(event));
      this.#fileCreated = undefined;
      return;
    }
    if (event.type === EVENT.formatDescription) this.#fileCreated = event.timestamp;

    // Offsets wrap at 4 GiB, so only the distance counts. A dump repeats the file's first events with an
    // offset of 0 or an old one, and MariaDB 11.4 writes 0 inside transactions.
    if (event.nextOffset !== 0) this.offset += Math.max((event.nextOffset - this.offset) | 0, 0);
    else if (inTransaction) this.offset += event.size;
  }

  /** The place as it is stored, or undefined between two files. Call it only between transactions. */
  position(prepared: Mark | undefined): LogPosition | undefined {
    const { file, offset } = this;
    const fileCreated = this.#fileCreated;
    if (fileCreated === undefined) return undefined;

    const gtids = this.gtids.toString();
    const position = { phase: "log", server: this.#server, file, offset, fileCreated, gtids } as const;
    return prepared === undefined ? position : { ...position, prepared };
  }
}

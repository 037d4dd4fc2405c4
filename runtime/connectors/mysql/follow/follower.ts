import { EVENT, EventReader } from "../binlog/event.ts";
import { streamLog } from "../binlog/stream.ts";
import { type Cursor, Malformed } from "../cursor.ts";
import { failure } from "../errors.ts";
import { MariaDbGtids, MySqlGtids } from "../gtids.ts";
import { formatMark, type LogPosition, type Mark, type Position } from "../position.ts";
import { locate } from "../resume.ts";
import type { Source } from "../source.ts";
import { Place } from "./place.ts";
import { Progress } from "./progress.ts";
import { FollowedTables } from "./tables.ts";
import { Transactions } from "./transactions.ts";

/** What stays the same over the runs of one reader. */
export interface FollowOptions {
  readonly serverId: number;
  readonly backlogEnd: Mark;
}

/** Takes the snapshots that the position calls for, then follows the log. It ends only by throwing. */
export async function follow(
  source: Source,
  position: Position | undefined,
  options: FollowOptions,
): Promise<void> {
  const { server, capture } = source;
  const stored = position?.phase === "log" ? position : undefined;
  const resumption = stored ? await locate(server, stored, capture.signal) : { gap: "the job starts" };
  const tables = new FollowedTables(source, stored ?? options.backlogEnd);

  const { from, gtids } =
    "gap" in resumption
      ? await startOver(tables, resumption.gap)
      : { ...resumption, gtids: stored?.gtids ?? "" };
  const place = new Place(
    server.identity,
    from,
    server.isMariaDb ? new MariaDbGtids(gtids) : new MySqlGtids(gtids),
  );

  try {
    await new Follower(source, tables, place, options).run();
  } catch (error) {
    if (!(error instanceof Malformed)) throw error;
    throw failure(
      "fatal",
      server.settings,
      `the binlog of ${server.settings.server} cannot be read after ${formatMark(place)}: ${error.message}. ` +
        "Run the job with --rebuild to start past that place.",
      error,
    );
  }
}

/** The log from the low mark to the first checkpoint adds the GTIDs that the snapshot's set lacks. */
async function startOver(tables: FollowedTables, reason: string): Promise<{ from: Mark; gtids: string }> {
  tables.startOver(reason);
  const { view, gtids } = await tables.snapshot();
  return { from: view.low, gtids };
}

/** The loop over the log. Between two transactions it checkpoints, or repairs the tables that need it. */
class Follower {
  readonly #source: Source;
  readonly #tables: FollowedTables;
  readonly #log: AsyncIterable<Cursor[]>;
  readonly #events = new EventReader();
  readonly #transactions: Transactions;
  readonly #progress: Progress;

  constructor(source: Source, tables: FollowedTables, place: Place, { serverId, backlogEnd }: FollowOptions) {
    const from = { file: place.file, offset: place.offset };

    this.#source = source;
    this.#tables = tables;
    this.#log = streamLog(source.server.settings, from, serverId, source.capture.signal);
    this.#transactions = new Transactions(source, tables, place);
    this.#progress = new Progress(source, backlogEnd);
  }

  async run(): Promise<void> {
    for await (const packets of this.#log) {
      for (const packet of packets) {
        const work = this.#read(packet);
        if (work !== undefined) {
          await work;
          this.#source.capture.signal.throwIfAborted();
        }
      }

      await this.#progress.probe();
      const position = this.#tables.isSettled ? this.#transactions.position() : undefined;
      if (position !== undefined) this.#progress.reach(position);
    }
  }

  /** The plain path makes no promise: it is taken for every event. */
  #read(packet: Cursor): Promise<void> | undefined {
    const event = this.#events.read(packet);
    if (event.type === EVENT.heartbeat || event.type === EVENT.heartbeatV2) return undefined;

    const work = this.#transactions.read(event);
    return work === undefined ? this.#afterEvent() : this.#finish(work);
  }

  async #finish(work: Promise<void>): Promise<void> {
    await work;
    await this.#afterEvent();
  }

  #afterEvent(): Promise<void> | undefined {
    const { capture } = this.#source;
    const position = this.#transactions.position();

    if (position === undefined) return capture.ready();
    if (this.#tables.needsSnapshot) return this.#finish(this.#repair());
    if (!this.#tables.isSettled)
      return this.#tables.reach(position) ? this.#publish(position) : capture.ready();

    // Other tables' transactions move the position too, so a quiet table does not fall off the log.
    capture.checkpoint(position);
    this.#progress.reach(position);
    return capture.ready();
  }

  async #repair(): Promise<void> {
    await this.#tables.snapshot();
  }

  async #publish(position: LogPosition): Promise<void> {
    const { capture } = this.#source;

    capture.checkpoint(position);
    await capture.publish();
    this.#progress.reach(position);
  }
}

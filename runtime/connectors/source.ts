import type { Output, Work } from "../data/change.ts";
import type { Shape } from "../data/schema.ts";
import type { Store } from "../state/store.ts";

/** Who is connecting. Defaults such as slot names derive from it, so that jobs never collide. */
export interface JobIdentity {
  readonly name: string;
  /** 32 random hex digits, made with the state folder and kept through rebuilds. */
  readonly stateId: string;
}

/** A source as the plan holds it. Making one opens nothing. */
export interface SourceDefinition<Request = unknown> {
  /** Names the source in messages and in stored state. Holds no host and no password. */
  readonly name: string;
  /** Definitions with one address are one source, with one thread. It is never shown or stored. */
  readonly address: string;
  /** Whether the source runs the job's own code, which may read any parameter. */
  readonly custom?: boolean;
  /** Called in the source's thread, with one request for each table or stream that the job reads. */
  create(requests: readonly Request[], job: JobIdentity): Promise<Source>;
}

/**
 * A running source. Positions are plain data that the source alone understands.
 *
 * Failures are `JobError`s. After a `transient` one, `run` is called again with the last checkpoint.
 */
export interface Source<Position = unknown> {
  /** Tests settings and changes nothing. Gives the shape of each request's rows, where it knows them. */
  check?(position: Position | undefined): Promise<readonly Shape[]>;
  /** Reads until the context's signal aborts. Returning before that means that the source has ended. */
  run(context: SourceContext<Position>, position: Position | undefined): Promise<void>;
  /** The position is durable, so the server may discard what lies before it. */
  acknowledge?(position: Position): void;
  /** Removes what the source keeps on its server for this job. */
  drop?(): Promise<void>;
}

/**
 * The runtime, as a source sees it.
 *
 * A source calls `start` before it emits anything, and `begin` before it touches an output or its state.
 * All from there to the next `checkpoint` is one transaction, and lands in one epoch.
 */
export interface SourceContext<Position = unknown> {
  readonly signal: AbortSignal;
  /** One for each request. */
  readonly outputs: readonly Output[];
  /** State that commits together with the position. */
  readonly store: Store;
  /** Whether the job's first rows have been emitted. */
  readonly started: boolean;

  /**
   * Waits until every source of the job has loaded its snapshots, then emits this one's with `publish`.
   * They all land in one epoch and share `time`. Returns at once when the job has already started.
   */
  start(publish?: (time: number) => Work): Promise<void>;
  begin(): void;
  /** Ends the transaction, if one is open. A restart resumes from `position`, which must not change later. */
  checkpoint(position: Position): void;
  /** A promise while the source must stop reading. Call it often, inside long transactions too. */
  ready(): Promise<void> | undefined;

  /** Promises that no later row has an event time at or before `watermark`. */
  advance(watermark: number): void;
  /** All that the source held when the job was launched has been emitted. */
  caughtUp(): void;
  /** The source can be read. Until this call, silence does not count as being idle. */
  connected(): void;
  /** Counts and keeps input that cannot be read. Call it inside a transaction. */
  reject(input: unknown, reason: string): void;
  log(message: string): void;
}

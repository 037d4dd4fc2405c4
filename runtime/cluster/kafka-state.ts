import { Buffer } from "node:buffer";
import { Producer } from "@platformatic/kafka";
import { transactionalOptions } from "../connectors/kafka/client.ts";
import type { JobState } from "../coordinator/deployment.ts";
import type { RunSettings } from "../coordinator/settings.ts";
import { excerpt, toJson } from "../data/json.ts";
import { JobError } from "../failures/errors.ts";
import { Manifest } from "../state/commit/manifest.ts";
import type { Rejected } from "../tasks/environment.ts";
import { COMMIT_RECORD, type CommitRecord, NO_COMMIT } from "../tasks/records.ts";
import { keysOf, stateLost } from "./blobs.ts";
import { type CatalogUpdate, ClusterCatalog } from "./catalog.ts";
import { type Clients, release } from "./clients.ts";
import { readersOf } from "./partition-reader.ts";
import { PART_BYTES, type RecordToWrite, RecordWriter } from "./record-writer.ts";
import { CATALOG_TOMBSTONE_MS } from "./topics.ts";

/** A transaction holds no rows but rejected ones, so it is short however large its epoch is. */
const TRANSACTION_TIMEOUT_MS = 60_000;

type PartitionWrite = readonly [topic: string, partition: number, records: readonly RecordToWrite[]];

export interface KafkaStateOptions {
  readonly clients: Clients;
  /** The folder of this process's cache. */
  readonly path: string;
  /** Called when an epoch's transaction has been committed. */
  onCommitted?(epoch: number): void;
  fail?(error: unknown): void;
}

/**
 * A job's state in Kafka, as the coordinator holds it. Each sync of the catalog is one Kafka transaction. All
 * coordinators of a job use the same transactional id, so opening the state fences the previous one, and only then is
 * the catalog read.
 */
export class KafkaState implements JobState, AsyncDisposable {
  readonly path: string;
  readonly name: string;
  readonly isShared = true;
  readonly log: ClusterCatalog;
  readonly rejected: JobState["rejected"];
  /** `recover` makes it. */
  manifest!: Manifest;

  readonly #options: KafkaStateOptions;
  readonly #producer: Producer;
  /** What goes into the next transaction, besides the catalog's own changes. */
  readonly #extraWrites: PartitionWrite[] = [];
  #durable = Promise.resolve();

  /** Fences the previous coordinator, by beginning a transaction, and reads the catalog. */
  static async open(options: KafkaStateOptions): Promise<KafkaState> {
    const { kafka, id } = options.clients.cluster;
    const producer = new Producer(transactionalOptions(kafka, id, TRANSACTION_TIMEOUT_MS));
    try {
      await (await producer.beginTransaction()).cancel();
      return new KafkaState(options, producer, await readCatalog(options.clients));
    } catch (error) {
      release(producer);
      throw error;
    }
  }

  private constructor(options: KafkaStateOptions, producer: Producer, rows: ReadonlyMap<string, Uint8Array>) {
    const topic = options.clients.cluster.topics.rejected;
    this.#options = options;
    this.#producer = producer;
    this.path = options.path;
    this.name = `the topics ${options.clients.cluster.id}.*`;
    this.log = new ClusterCatalog(rows, (update) => this.#publish(update));
    this.rejected = {
      path: `the topic ${topic}`,
      append: (rejected): number => {
        this.#extraWrites.push([topic, 0, rejected.map(rejectedRecord)]);
        return 0;
      },
    };
  }

  get commit(): CommitRecord {
    return this.log.record<CommitRecord>(COMMIT_RECORD) ?? NO_COMMIT;
  }

  /** Resolves once every sync so far is durable. After one failure it always rejects, and nothing is written. */
  get durable(): Promise<void> {
    return this.#durable;
  }

  /**
   * Discards all that is not committed. That includes orphans: blobs that a process wrote to the state topic and that
   * never reached the catalog. Only the records after `swept` need to be searched for those.
   */
  async recover({ rebuild }: Pick<RunSettings, "rebuild">): Promise<void> {
    await this.#requireCompleteCatalog();

    const { clients } = this.#options;
    const topic = clients.cluster.topics.state;
    const named = new Set(this.log.blobs().flatMap(({ location }) => keysOf(location)));
    using blobs = clients.open("state");

    for (const [partition, reader] of (await readersOf(blobs)).entries()) {
      const swept = this.log.swept[partition] ?? 0;
      if (swept > reader.end && !rebuild) {
        throw stateLost(topic);
      }

      const orphans: RecordToWrite[] = [];
      reader.skipTo(swept);
      for await (const { key, value } of reader.records()) {
        if (value !== undefined && !named.has(key)) {
          orphans.push({ key });
        }
      }
      this.#extraWrites.push([topic, partition, orphans]);
      this.log.swept[partition] = reader.end;
    }

    this.manifest = new Manifest(this.log, this.commit.barrier.epoch);
    this.log.syncSwept();
    await this.#durable;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#durable.catch(() => undefined);
    release(this.#producer);
  }

  async #requireCompleteCatalog(): Promise<void> {
    if (this.log.isComplete) {
      return;
    }

    // A coordinator that was fenced while it read may have seen half of its successor's commit, and then nothing is
    // lost. This write fails in that case, so the error below is reported only by the current coordinator.
    const topic = this.#options.clients.cluster.topics.catalog;
    await this.#transact([[topic, 0, [{ key: "probe" }]]]);
    const advice = "Run livejoin drop with --cluster, and start the job anew.";
    throw new JobError("fatal", `The topic ${topic} has lost some of the job's state. ${advice}`);
  }

  #publish({ rows, garbage, epoch }: CatalogUpdate): void {
    const { clients, onCommitted, fail } = this.#options;
    const { catalog, state } = clients.cluster.topics;
    const writes: PartitionWrite[] = [
      [catalog, 0, rows],
      ...garbage.map((blob): PartitionWrite => [state, blob.partition, keysOf(blob).map((key) => ({ key }))]),
      ...this.#extraWrites.splice(0),
    ];

    this.#durable = this.#durable.then(async () => {
      await this.#transact(writes);
      if (epoch !== undefined) {
        onCommitted?.(epoch);
      }
    });
    this.#durable.catch((error: unknown) => fail?.(error));
  }

  async #transact(writes: readonly PartitionWrite[]): Promise<void> {
    const transaction = await this.#producer.beginTransaction();
    const writer = new RecordWriter(transaction);
    await Promise.all(writes.map((write) => writer.write(...write)));
    await transaction.commit();
  }
}

async function readCatalog(clients: Clients): Promise<Map<string, Uint8Array>> {
  using topic = clients.open("catalog");
  const deadline = Date.now() + CATALOG_TOMBSTONE_MS;
  const rows = new Map<string, Uint8Array>();

  const [only] = await readersOf(topic);
  for await (const { key, value } of only?.records() ?? []) {
    if (value === undefined) {
      rows.delete(key);
    } else {
      rows.set(key, new Uint8Array(value));
    }
  }

  if (Date.now() > deadline) {
    throw new JobError(
      "transient",
      `--cluster: reading ${topic.name} took too long to be sure of its content.`,
    );
  }
  return rows;
}

/** Makes the record for a rejected row, which is cut short if it is too large for one. */
function rejectedRecord(rejected: Rejected): RecordToWrite {
  const whole = Buffer.from(toJson(rejected));
  if (whole.length <= PART_BYTES) {
    return { key: rejected.at, value: whole };
  }
  const shortened = { ...rejected, reason: excerpt(rejected.reason), row: excerpt(rejected.row) };
  return { key: rejected.at, value: Buffer.from(toJson(shortened)) };
}

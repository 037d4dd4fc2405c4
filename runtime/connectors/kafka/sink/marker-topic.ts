// A Kafka sink stores its marker in a small compacted topic of its own. Each delivery's transaction appends a marker, so
// the last committed record there names the last epoch that the output topic holds.

import { Buffer } from "node:buffer";
import { hash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Admin } from "@platformatic/kafka";
import * as v from "valibot";
import { JobError, type Marker } from "../../../connector.ts";
import { clientOptions } from "../client.ts";
import { hasCode, kafkaError } from "../errors.ts";
import type { TopicAddress } from "../settings.ts";
import { Topic } from "../topic.ts";
import type { ProducerMessage } from "./producer.ts";

/** A marker as it is stored. It omits the job's name, which is part of the marker topic's name. */
const MARKER = v.object({
  stateId: v.string(),
  owner: v.string(),
  topicId: v.string(),
  commit: v.nullable(v.object({ epoch: v.number(), token: v.string() })),
});

/** The last committed marker, if there is one. */
export interface LatestMarker {
  /** `topicId` is the brokers' id of the output topic, which changes if that is deleted and created again. */
  readonly marker: (Marker & { readonly topicId: string }) | undefined;
  /** False while a transaction that may hold a later marker is undecided. */
  readonly isFinal: boolean;
}

const KEY = Buffer.from("marker");
const LONGEST_STEM = 200;
const SEGMENT_BYTES = 64 * 1024 * 1024;
const POLL_MS = 20;
const TIMEOUT_MS = 10_000;

/** The name of a sink's marker topic, and its transactional id. */
export function markerName(job: string, topic: string): string {
  const digest = hash("sha256", JSON.stringify([job, topic]), "hex").slice(0, 8);
  return `livejoin-${`${job}-${topic}`.replace(/[^a-z\d-]/gi, "-").slice(0, LONGEST_STEM)}-${digest}`;
}

/** One sink's marker topic. Failures are `JobError`s. */
export class MarkerTopic implements Disposable {
  readonly #job: string;
  readonly #topic: Topic;

  constructor(target: TopicAddress, job: string) {
    this.#job = job;
    this.#topic = new Topic({ ...target, name: markerName(job, target.name) });
  }

  /** Creates the marker topic if it is missing. */
  async ensure(replicas: number): Promise<void> {
    if ((await this.#topic.find()) !== undefined) {
      return;
    }
    const configs = [
      { name: "cleanup.policy", value: "compact" },
      { name: "segment.bytes", value: String(SEGMENT_BYTES) },
    ];
    const options = { topics: [this.#topic.name], partitions: 1, replicas, configs };
    await this.#administer((admin) => admin.createTopics(options), "TOPIC_ALREADY_EXISTS");
    await this.#poll("has not appeared", () => this.#topic.find());
  }

  async read(): Promise<LatestMarker> {
    const topic = this.#topic;
    const layout = await topic.find();
    if (layout === undefined) {
      return { marker: undefined, isFinal: true };
    }

    const [[end = 0], [stable = 0]] = [await topic.offsets("end"), await topic.offsets("stable")];
    const record = await topic.last(layout, 0, () => true);
    const parsed = record && v.safeParse(v.pipe(v.string(), v.parseJson(), MARKER), record.value?.toString());
    if (parsed?.success === false) {
      const advice =
        "Let nothing else write there. To go on, delete that topic and start once with --rebuild.";
      throw new JobError(
        "fatal",
        `${topic.subject}: the last record of ${topic.name} is not a marker. ${advice}`,
      );
    }
    return { marker: parsed && { ...parsed.output, job: this.#job }, isFinal: stable >= end };
  }

  /** Waits until no transaction is undecided. Call it only after fencing, which makes the brokers end those of others. */
  async readFinal(): Promise<LatestMarker> {
    return await this.#poll("has a transaction that does not end", async () => {
      const latest = await this.read();
      return latest.isFinal ? latest : undefined;
    });
  }

  /** The record that stores a marker, for the producer to send. */
  record({ stateId, owner, commit }: Marker, topicId: string): ProducerMessage {
    const marker: v.InferOutput<typeof MARKER> = { stateId, owner, topicId, commit };
    return { topic: this.#topic.name, partition: 0, key: KEY, value: Buffer.from(JSON.stringify(marker)) };
  }

  async delete(): Promise<void> {
    await this.#administer(
      (admin) => admin.deleteTopics({ topics: [this.#topic.name] }),
      "UNKNOWN_TOPIC_OR_PARTITION",
    );
  }

  [Symbol.dispose](): void {
    this.#topic[Symbol.dispose]();
  }

  async #administer(action: (admin: Admin) => Promise<unknown>, ignoredCode: string): Promise<void> {
    const { settings, name, subject } = this.#topic;
    const admin = new Admin(clientOptions(settings));
    try {
      await action(admin);
    } catch (error) {
      if (!hasCode(error, ignoredCode)) {
        throw kafkaError(error, `${subject}, marker topic ${name}`, settings);
      }
    } finally {
      await admin.close();
    }
  }

  async #poll<T>(problem: string, attempt: () => Promise<T | undefined>): Promise<T> {
    for (const deadline = Date.now() + TIMEOUT_MS; Date.now() < deadline; await sleep(POLL_MS)) {
      const result = await attempt();
      if (result !== undefined) {
        return result;
      }
    }
    throw new JobError(
      "transient",
      `${this.#topic.subject}: the marker topic ${this.#topic.name} ${problem}.`,
    );
  }
}

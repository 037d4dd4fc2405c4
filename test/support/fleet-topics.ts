import { Admin } from "@platformatic/kafka";
import { readersOf } from "../../runtime/cluster/partition-reader.ts";
import { Topic } from "../../runtime/connectors/kafka/topic.ts";
import { decode } from "../../runtime/data/codec.ts";
import type { Fleet } from "./fleet.ts";

/** The committed records of one of a cluster's topics, partition by partition. */
export async function recordsOf(fleet: Fleet, kind: string) {
  using topic = new Topic({
    settings: { brokers: [fleet.broker.address] },
    name: fleet.topic(kind),
    subject: kind,
  });
  const records = [];
  for (const reader of await readersOf(topic)) {
    records.push(...(await Array.fromAsync(reader.records())));
  }
  return records;
}

/** What compaction will leave of a topic: the last value of each key that has no tombstone. */
export async function latestOf(fleet: Fleet, kind: string) {
  const latest = new Map((await recordsOf(fleet, kind)).map(({ key, value }) => [key, value]));
  return new Map([...latest].filter(([, value]) => value !== undefined));
}

/** The blobs that a cluster's catalog names, each with its `location`. */
export async function catalogedBlobs(fleet: Fleet) {
  const rows = [...(await latestOf(fleet, "catalog"))].filter(([key]) => !key.startsWith("records/"));
  return rows
    .map(([, row]) => decode(row))
    .map(({ bytes, ...header }) => ({ ...header, location: decode(bytes) }));
}

/** Does something as the brokers' administrator. */
export async function asAdmin<T>(fleet: Fleet, action: (admin: Admin) => Promise<T>) {
  const admin = new Admin({ clientId: "test", bootstrapBrokers: fleet.broker.address.split(",") });
  return await action(admin).finally(() => admin.close());
}

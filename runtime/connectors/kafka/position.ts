import { JobError } from "../../connector.ts";
import type { Topic, TopicMetadata } from "./topic.ts";

/** How far a topic has been read. */
export interface TopicPosition {
  /** The topic's id, by which a topic that was deleted and created again is noticed. */
  readonly id: string;
  /** The next offset of each partition. */
  readonly offsets: readonly number[];
}

/** Where a new job starts. */
export async function firstPosition(topic: Topic, from: "earliest" | "latest"): Promise<TopicPosition> {
  const { id } = await topic.metadata();
  return { id, offsets: await topic.offsets(from === "earliest" ? "start" : "stable") };
}

/** The offsets of all partitions. One that was added since is read from its very beginning. */
export function offsetsIn(topic: Topic, metadata: TopicMetadata, position: TopicPosition): number[] {
  if (metadata.id !== position.id) {
    const problem =
      "it is not the topic that this job was reading. It was deleted and created again, or these are other brokers.";
    throw cannotResume(topic, problem);
  }
  // The broker that answered may not yet know of a new partition that another broker has already reported.
  const count = Math.max(metadata.leaders.length, position.offsets.length);
  return Array.from({ length: count }, (_, partition) => position.offsets[partition] ?? 0);
}

/** Throws unless the topic can be read, and still holds all that follows `last`. Gives the end of each partition. */
export async function checkPosition(topic: Topic, last: TopicPosition | undefined): Promise<number[]> {
  const position = last ?? (await firstPosition(topic, "latest"));
  const offsets = offsetsIn(topic, await topic.metadata(), position);
  const [starts, ends] = [await topic.offsets("start"), await topic.offsets("end")];

  for (const [partition, offset] of offsets.entries()) {
    const [start = 0, end = offset] = [starts[partition], ends[partition]];
    if (offset < start) {
      const lost = `offsets ${offset} to ${start - 1} of partition ${partition}`;
      throw cannotResume(
        topic,
        `${lost} were deleted before the job read them. Raise the topic's retention.`,
      );
    }
    if (offset > end) {
      const problem = `partition ${partition} ends at offset ${end}, though the job has read up to ${offset}`;
      throw cannotResume(topic, `${problem}. The brokers have lost records.`);
    }
  }
  return ends;
}

function cannotResume({ subject }: Topic, problem: string): JobError {
  const advice = "To start again from what the topic now holds, start once with --rebuild.";
  return new JobError("fatal", `${subject}: ${problem} ${advice}`);
}

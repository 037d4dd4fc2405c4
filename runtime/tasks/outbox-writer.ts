import { randomUUID } from "node:crypto";
import type { Commit } from "../contracts/sink.ts";
import { BatchWriter } from "../data/batch.ts";
import type { Bytes } from "../data/codec.ts";
import { discardLarge } from "../data/large.ts";
import type { EpochProgress } from "../operators/operator.ts";
import { outputRecord } from "../state/commit/commit-log.ts";
import { appendBatch } from "../state/files/batch-file.ts";
import { StateFile } from "../state/files/state-file.ts";
import type { Task } from "./task.ts";

/** This much of an epoch's output is stored in the commit itself, which needs no sync of its own. The rest goes to a file. */
const MOST_BLOB_BYTES = 128 * 1024;

/** Stages a sink's output, one epoch after another. */
export class OutboxWriter {
  readonly #task: Task;
  readonly #onStaged: (commit: Commit) => void;
  #token: string | undefined;
  #bytes = 0;
  #file: StateFile | undefined;

  /** `onStaged` is called for each epoch that has output, before that epoch is committed. */
  constructor(task: Task, onStaged: (commit: Commit) => void) {
    this.#task = task;
    this.#onStaged = onStaged;
  }

  /** Takes a batch, which the caller must not use again. */
  write(bytes: Bytes): void {
    this.#bytes += bytes.length;
    if (this.#bytes <= MOST_BLOB_BYTES) {
      this.#stageBlob(bytes);
      return;
    }

    this.#file ??= new StateFile(this.#task.store.storage, "output");
    appendBatch(this.#file, bytes);
    discardLarge(bytes);
  }

  /** The first epoch is staged even if it is empty, because its delivery is what claims the target for this job. */
  finishEpoch({ phase }: EpochProgress): void {
    const task = this.#task;
    const file = this.#file;

    // An epoch is in the outbox only if it has a blob, which carries its token.
    if (this.#token === undefined && (phase === "first" || file !== undefined)) {
      this.#stageBlob(new BatchWriter().take());
    }
    if (file !== undefined) {
      file.seal();
      const files = [file.stage((staged) => task.stage(staged))];
      task.stage({ type: "files", record: outputRecord(task.name, task.epoch), value: { files } });
      file.close();
    }

    this.#token = undefined;
    this.#bytes = 0;
    this.#file = undefined;
  }

  #stageBlob(bytes: Bytes): void {
    if (this.#token === undefined) {
      this.#token = randomUUID();
      this.#onStaged({ epoch: this.#task.epoch, token: this.#token });
    }
    this.#task.stage({ type: "output", sink: this.#task.name, token: this.#token, bytes });
  }
}

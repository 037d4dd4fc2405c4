import * as fs from "node:fs";
import { dirname, join } from "node:path";
import * as v from "valibot";
import { type JobRecord, recordIn } from "../coordinator/compatibility.ts";
import { StateView } from "../launch/state-view.ts";
import { databasePath } from "../state/paths.ts";
import { type CommitRecord, NO_COMMIT } from "../tasks/records.ts";

const SUBMISSION = v.object({
  file: v.string(),
  params: v.record(v.string(), v.string()),
  parallelism: v.optional(v.number()),
  memory: v.optional(v.number()),
  /** The state that the job should be in when the server starts. */
  state: v.picklist(["running", "stopped", "failed"]),
  failure: v.optional(v.object({ error: v.string(), time: v.number() })),
});

/** What the server stores about a submitted job. */
export type Submission = Readonly<v.InferOutput<typeof SUBMISSION>>;

/** The folder in which the server keeps one job's submission and state. Only its owner can read it. */
export class SubmissionFolder {
  readonly path: string;
  readonly state: string;
  /** Locked by the job's process. */
  readonly lock: string;
  readonly #submission: string;

  constructor(path: string) {
    this.path = path;
    this.state = join(path, "state");
    this.lock = join(path, "lock");
    this.#submission = join(path, "job.json");
  }

  get hasSubmission(): boolean {
    return fs.existsSync(this.#submission);
  }

  get hasState(): boolean {
    return fs.existsSync(databasePath(this.state));
  }

  /** Reads the last commit. Call it only while the job has no process. */
  lastCommit(): CommitRecord {
    return this.#inState(({ commit }) => commit) ?? NO_COMMIT;
  }

  /** Reads the job's record from its state, if there is one. */
  jobRecord(): JobRecord | undefined {
    return this.#inState(recordIn);
  }

  #inState<Result>(read: (state: StateView) => Result): Result | undefined {
    try {
      using state = new StateView(this.state);
      return read(state);
    } catch {
      // Unreadable state must not stop the server. The job reports the problem when it is started.
      return undefined;
    }
  }

  /** Undefined if the file is damaged. The parser's error is dropped, since it may quote a password. */
  read(): Submission | undefined {
    const text = fs.readFileSync(this.#submission, "utf8");
    const result = v.safeParse(v.pipe(v.string(), v.parseJson(), SUBMISSION), text);
    return result.success ? result.output : undefined;
  }

  /** Replaces the submission atomically and durably. */
  write(submission: Submission): void {
    const draft = `${this.#submission}.new`;
    fs.mkdirSync(this.path, { recursive: true, mode: 0o700 });
    fs.writeFileSync(draft, `${JSON.stringify(submission, null, 2)}\n`, { mode: 0o600 });
    sync(draft);

    fs.renameSync(draft, this.#submission);
    sync(this.path);
    sync(dirname(this.path));
  }

  /** Removes the state first, so that after a crash a new job with this id cannot inherit it. */
  remove(): void {
    fs.rmSync(this.state, { recursive: true, force: true });
    fs.rmSync(this.path, { recursive: true, force: true });
  }
}

function sync(path: string): void {
  const descriptor = fs.openSync(path, "r");
  try {
    fs.fsyncSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

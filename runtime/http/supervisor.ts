import { mkdirSync, readdirSync } from "node:fs";
import { join, parse, resolve } from "node:path";
import { JobError } from "../failures/errors.ts";
import { unwritable } from "../state/errors.ts";
import { tryLock } from "../state/lock.ts";
import { inJobProcess } from "./child/job-process.ts";
import { JobFiles } from "./job-files.ts";
import type { JobParameter } from "./job-metadata.ts";
import { JobLog } from "./log.ts";
import { type Fields, HttpError, JOB_ID, type SUBMIT } from "./requests.ts";
import { watchSlots } from "./slot-watch.ts";
import { type Submission, SubmissionFolder } from "./submission-folder.ts";
import { SupervisedJob } from "./supervised-job.ts";

/** Leaves room in an id for a number after the name. */
const LONGEST_DEFAULT_ID = 56;
const PARAMETERS_TIMEOUT_MS = 30_000;

/** All jobs of a server. It holds the lock on their folder. */
export class Supervisor {
  readonly files: JobFiles;
  readonly jobs = new Map<string, SupervisedJob>();
  readonly #folder: string;
  readonly #unlock: () => void;
  readonly #closer = new AbortController();

  /** Reads the stored jobs, and starts none of them yet. */
  constructor(folders: { readonly jobs: string; readonly state: string }) {
    this.files = new JobFiles(folders.jobs);
    this.#folder = resolve(folders.state, "jobs");
    try {
      mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    } catch (cause) {
      throw unwritable(this.#folder, cause);
    }

    const unlock = tryLock(resolve(folders.state, "lock"));
    if (unlock === undefined) {
      throw new JobError(
        "fatal",
        `Another server is running on ${folders.state}. Stop it, or give another --state.`,
      );
    }
    this.#unlock = unlock;

    for (const id of readdirSync(this.#folder).sort()) {
      this.#load(id);
    }
  }

  /** Starts the jobs that were running when the last server ended, and from then on watches all jobs' slots. */
  resume(): void {
    for (const job of this.jobs.values()) {
      job.resume();
    }
    void watchSlots(this.jobs, this.#closer.signal);
  }

  /** Stores and starts a new job. It is synchronous, so of two requests for one id exactly one wins. */
  submit({ job: name, id: chosen, params = {}, ...resources }: Fields<typeof SUBMIT>): SupervisedJob {
    const { file } = this.files.find(name);
    const id = chosen ?? this.#freeId(file);
    const folder = this.#folderOf(id);
    if (folder.hasSubmission) {
      throw new HttpError("conflict", `There is a job ${id} already. Delete it, or give another id.`);
    }

    const submission: Submission = { file, params, ...resources, state: "running" };
    folder.write(submission);
    const job = this.#add(id, folder, submission);
    job.resume();
    return job;
  }

  /** The parameters that a job's file reads. Finding them runs the job's code, so it is done in a separate process. */
  async parametersOf(name: string): Promise<JobParameter[]> {
    const { file, path } = this.files.find(name);
    const log = new JobLog(file);
    const signal = AbortSignal.any([AbortSignal.timeout(PARAMETERS_TIMEOUT_MS), this.#closer.signal]);
    const outcome = await inJobProcess({ type: "parameters", path, options: {} }, { log, signal });

    if (outcome.type !== "done") {
      const cause = signal.aborted ? "Its code did not end in time." : outcome.error;
      throw new HttpError("conflict", `The parameters of ${file} cannot be listed: ${cause}`);
    }
    return outcome.answer as JobParameter[];
  }

  /** Stops all jobs, and leaves them to be resumed. */
  async close(): Promise<void> {
    this.#closer.abort();
    await Promise.all([...this.jobs.values()].map((job) => job.ended));
    this.#unlock();
  }

  #load(id: string): void {
    const folder = this.#folderOf(id);
    if (!JOB_ID.test(id) || !folder.hasSubmission) {
      return;
    }

    const submission = folder.read();
    if (submission === undefined) {
      const problem = `The job is left out, because job.json in ${folder.path} is damaged.`;
      new JobLog(id).write("error", `${problem} Mend or remove that file.`);
    } else {
      this.#add(id, folder, submission);
    }
  }

  #add(id: string, folder: SubmissionFolder, submission: Submission): SupervisedJob {
    const job = new SupervisedJob(id, submission, {
      folder,
      files: this.files,
      log: new JobLog(id),
      closing: this.#closer.signal,
      onDeleted: () => void this.jobs.delete(id),
    });
    this.jobs.set(id, job);
    return job;
  }

  /** The first unused id: the file's name, or that name followed by -2, -3 and so on. */
  #freeId(file: string): string {
    const words = parse(file).name.match(/[A-Za-z0-9][\w.-]*/g) ?? ["job"];
    const name = words.join("-").slice(0, LONGEST_DEFAULT_ID);
    let id = name;
    for (let number = 2; this.#folderOf(id).hasSubmission; number++) {
      id = `${name}-${number}`;
    }
    return id;
  }

  #folderOf(id: string): SubmissionFolder {
    return new SubmissionFolder(join(this.#folder, id));
  }
}

import { runJob } from "../../runtime/index.ts";
import { eventually } from "./eventually.ts";
import { FEED } from "./feed.ts";
import { JobFile } from "./job.ts";

/** Runs a job in this process until it is disposed. `feed` is in scope, and so is `folder`, the job's own. */
export function watchJob(body: string, options = {}) {
  const file = new JobFile();
  const feed = FEED.replace('"feed.jsonl"', 'folder + "/feed.jsonl"');
  file.write(`const folder = ${JSON.stringify(file.folder)};\n${feed}\n${body}`);

  const log = [];
  const handle = runJob(file.path, { state: file.state, onLog: (entry) => log.push(entry), ...options });
  return {
    ...handle,
    file,
    log,
    /** Waits for a status that passes `assertion`, and gives it. */
    until: (assertion) =>
      eventually(() => {
        const status = handle.status();
        assertion(status);
        return status;
      }),
    [Symbol.asyncDispose]: () => handle.stop().catch(() => undefined),
  };
}

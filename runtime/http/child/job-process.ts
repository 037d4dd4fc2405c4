import { type ChildProcess, fork } from "node:child_process";
import process from "node:process";
import type { Readable } from "node:stream";
import { fileURLToPath } from "node:url";
import { messageOf } from "../../failures/errors.ts";
import type { LogLevel } from "../../launch/diagnostics.ts";
import type { JobLog } from "../log.ts";
import { Secrets } from "../secrets.ts";
import { TOKEN_VARIABLE } from "../token.ts";
import type { ChildMessage, ProcessRequest, ProgressMessage, ServerMessage } from "./protocol.ts";

const ENTRY_POINT = fileURLToPath(new URL("./main.ts", import.meta.url));
/** How long a job may take to commit and stop before it is killed. It then resumes from its last commit. */
const STOP_TIMEOUT_MS = 10_000;
/** How long to wait for a process's last output lines after it has exited. */
const LOG_TIMEOUT_MS = 1000;
const DROP_ADVICE = /\b(r)un:? livejoin drop(?: JOB_FILE| \S+\.m?[jt]s\b)?(,? and start the job)?/gi;

/** How a process ended. `signalled` is separate because the cause may be outside the job, such as the OOM killer. */
export type ProcessResult =
  | { readonly type: "done"; readonly answer: unknown }
  | { readonly type: "failed" | "signalled"; readonly error: string };

/** The server's side of a job's process: where its output and reports go. */
export interface ProcessObserver {
  readonly log: JobLog;
  /** Asks the process to stop. */
  readonly signal: AbortSignal;
  onProgress?(progress: ProgressMessage): void;
  /** Takes the job's log entries in place of `log`. */
  onLog?(level: LogLevel, message: string): void;
}

/** Runs a request in a new process, and resolves when that has exited. Secrets are hidden in all text from it. */
export async function inJobProcess(
  request: ProcessRequest,
  observer: ProcessObserver,
): Promise<ProcessResult> {
  const { log, signal, onProgress, onLog = log.write.bind(log) } = observer;
  const secrets = new Secrets(request.options.params ?? {});
  const forUser = (message: string): string => withServerAdvice(secrets.hideInMessage(message), log.id);
  const child = fork(ENTRY_POINT, [log.id], {
    // In its own process group, it does not get the terminal's Ctrl-C, and can be killed along with its children.
    detached: true,
    // The token is blanked, not removed, because Bun would load a missing variable from a .env file.
    env: { ...process.env, [TOKEN_VARIABLE]: "" },
    execArgv: [],
    serialization: "advanced",
    stdio: ["ignore", "pipe", "pipe", "ipc"],
  });
  const ending = Promise.withResolvers<ProcessResult>();
  let reported: ProcessResult | undefined;
  let running = false;
  let deadline: ReturnType<typeof setTimeout> | undefined;

  // A failed send is ignored: it means that the process is gone, and its exit event will follow.
  const send = (message: ServerMessage): void => void child.send(message, () => undefined);
  const stop = (): void => {
    // Before its first report a job has nothing to commit, and may be stuck in its own code.
    if (!running) {
      kill(child);
      return;
    }

    send({ type: "stop" });
    deadline = setTimeout(() => {
      const problem = `The job did not stop within ${STOP_TIMEOUT_MS / 1000} s, and is killed.`;
      onLog("warn", `${problem} Its last commit stands.`);
      kill(child);
    }, STOP_TIMEOUT_MS);
  };

  child.on("error", (error) =>
    ending.resolve({ type: "failed", error: `The job's process cannot start: ${messageOf(error)}` }),
  );
  child.on("exit", (status, cause) => ending.resolve(reported ?? unreported(status, cause)));
  child.on("message", (report: ChildMessage) => {
    if (report?.type === "progress") {
      running = true;
      const output = report.output.map((change) => secrets.hideInChange(change));
      onProgress?.({ ...report, status: secrets.hideInStatus(report.status), output });
    } else if (report?.type === "log") {
      onLog(report.level, forUser(report.message));
    } else if (report?.type === "ended") {
      reported ??=
        report.error === null
          ? { type: "done", answer: report.answer }
          : { type: "failed", error: forUser(report.error) };
      kill(child);
    }
  });

  const relayed = Promise.allSettled([
    log.relayOutput(child.stdout as Readable, (line) => secrets.hideInRow(line)),
    log.relayErrors(child.stderr as Readable, (line) => secrets.hideInMessage(line)),
  ]);
  send({ ...request, server: process.pid });
  signal.addEventListener("abort", stop);

  const outcome = await ending.promise;
  signal.removeEventListener("abort", stop);
  clearTimeout(deadline);
  kill(child);
  await Promise.race([relayed, new Promise((resolve) => setTimeout(resolve, LOG_TIMEOUT_MS))]);
  return outcome;
}

function unreported(status: number | null, signal: string | null): ProcessResult {
  if (signal === null) {
    const error = `The job's process exited with status ${status}. Does its code call process.exit?`;
    return { type: "failed", error };
  }
  const error = `The job's process was ended by ${signal}. It may have run out of memory.`;
  return { type: "signalled", error };
}

/** Kills a process and its group, if any of it is left. */
function kill(child: ChildProcess): void {
  // Kill the process directly too, since it may not have created its group yet.
  child.kill("SIGKILL");
  try {
    process.kill(-Number(child.pid), "SIGKILL");
  } catch {
    // The group is empty.
  }
}

/**
 * Rewrites a job's message for a user of `livejoin serve`. Connectors advise running `livejoin drop`, but
 * that command knows neither a submitted job's parameters nor its state folder, so this advises deleting the
 * job.
 */
export function withServerAdvice(message: string, id: string): string {
  return message.replace(DROP_ADVICE, (_advice, initial: string, andStart: string | undefined) => {
    const deletion = `${initial === "R" ? "Press" : "press"} Delete on its page (or send DELETE /jobs/${id})`;
    return andStart === undefined ? deletion : `${deletion} and submit it again`;
  });
}

/** @import { Job } from "./api.js" */

import { formatSeconds, formatTime } from "./format.js";
import { html } from "./html.js";

const VERDICTS = {
  starting: {
    tone: "busy",
    word: "Starting",
    why: "The job checks its sources and sinks, and opens its state.",
  },
  loading: {
    tone: "busy",
    word: "Loading",
    why: "Results begin when every snapshot has been read and joined.",
  },
  running: { tone: "good", word: "Healthy", why: "No source or sink is failing, and nothing is held up." },
  restarting: { tone: "error", word: "Restarting", why: "The job starts again from its last commit." },
  stopped: {
    tone: "idle",
    word: "Stopped",
    why: "Its state is kept, and it goes on from there at the next start.",
  },
  failed: { tone: "error", word: "Failed", why: "Its state is kept. Remove the cause, then start it again." },
};

/**
 * A job's health in a word.
 * @param {Job} job
 */
export function verdictOf({ status, problems, sources }) {
  if (status === "stopped" && sources.length > 0 && sources.every(({ state }) => state === "ended")) {
    return { tone: "idle", word: "Finished", why: "All of its sources have ended." };
  }
  if (problems.length === 0 || VERDICTS[status].tone === "error") {
    return VERDICTS[status];
  }
  return problems.some(({ severity }) => severity === "error")
    ? { tone: "error", word: "Unhealthy", why: "" }
    : { tone: "warning", word: "Needs attention", why: "" };
}

/**
 * Whether the job is healthy, and if not, why.
 * @param {{ job: Job }} props
 */
export function Health({ job }) {
  const { tone, word, why } = verdictOf(job);
  const { problems, lastError, lastErrorAt, time } = job;
  const isPast = lastError !== null && !problems.some(({ message }) => message.includes(lastError));
  const when =
    lastErrorAt === null ? "" : `, ${formatSeconds(Math.max(time - lastErrorAt, 1000) / 1000)} ago`;

  return html`
    <section class="health notice ${tone}" aria-label="Health">
      <p><strong role="status">${word}</strong> ${why}</p>
      ${problems.length > 0 && html`<ul>${problems.map(({ node, message }) => html`<li>${node && html`<code>${node}</code> `}${message}</li>`)}</ul>`}
      ${isPast && html`<p class="past"><span title=${formatTime(lastErrorAt)}>Last error${when}:</span> ${lastError}</p>`}
    </section>`;
}

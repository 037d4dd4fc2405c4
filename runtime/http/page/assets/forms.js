import { useRef, useState } from "preact/hooks";
import { commandJob, hasToken, listFiles, setToken, submitJob } from "./api.js";
import { html } from "./html.js";

const LIST_LIMIT_MS = 10_000;

/**
 * Keeps a form from being sent, and gives a reader of its fields.
 * @param {SubmitEvent} event
 */
function fieldsOf(event) {
  event.preventDefault();
  const data = new FormData(/** @type {HTMLFormElement} */ (event.target));
  return (/** @type {string} */ name) => String(data.get(name) ?? "").trim();
}

/** Asks for the token, which the next poll then tries. */
export function TokenForm() {
  return html`
    <main class="gate">
      <form class="card" onSubmit=${(/** @type {SubmitEvent} */ event) => setToken(fieldsOf(event)("token"))}>
        <h1 class="brand"><img src="page/icon.svg" alt="" />livejoin</h1>
        <label>Token<input name="token" type="password" required autofocus /></label>
        <p class="hint">The server printed it when it started, unless it was given one in LIVEJOIN_TOKEN.</p>
        ${hasToken() && html`<p class="notice error" role="alert">The server does not accept this token.</p>`}
        <button class="primary" type="submit">Open</button>
      </form>
    </main>`;
}

/**
 * Reads lines of NAME=VALUE. The error does not repeat a line, which may hold a password.
 * @param {string} text
 */
function parseParams(text) {
  const entries = text.split("\n").flatMap((line, index) => {
    const [, name, value] = /^([^=\s]+)\s*=\s*(.*)$/.exec(line.trim()) ?? [];
    if (name === undefined && line.trim() !== "") {
      throw new Error(`Line ${index + 1} of the parameters is not NAME=VALUE.`);
    }
    return name === undefined ? [] : [[name, value]];
  });
  return Object.fromEntries(entries);
}

/**
 * A button, and the dialog that it opens. What `onOpen` or `onSend` throws is shown in the dialog.
 * @param {object} props
 * @param {string} props.title
 * @param {string} props.verb On the button that sends the form.
 * @param {boolean} [props.isPrimary]
 * @param {() => Promise<void>} [props.onOpen]
 * @param {(field: (name: string) => string) => Promise<void>} props.onSend
 * @param {unknown} props.children
 */
function FormDialog({ title, verb, isPrimary, onOpen, onSend, children }) {
  const dialog = useRef(/** @type {HTMLDialogElement | null} */ (null));
  const [problem, setProblem] = useState("");

  async function open() {
    setProblem("");
    await onOpen?.().catch((error) => setProblem(error.message));
    dialog.current?.showModal();
  }

  /** @param {SubmitEvent} event */
  async function send(event) {
    try {
      await onSend(fieldsOf(event));
      dialog.current?.querySelector("form")?.reset();
      dialog.current?.close();
    } catch (error) {
      setProblem(/** @type {Error} */ (error).message);
    }
  }

  return html`
    <button class=${isPrimary ? "primary" : undefined} type="button" onClick=${open}>${title}</button>
    <dialog class="card" ref=${dialog} aria-label=${title}>
      <form onSubmit=${send} autocomplete="off">
        <h2>${title}</h2>
        ${children}
        ${problem && html`<p class="notice error" role="alert">${problem}</p>`}
        <div class="actions">
          <button type="button" onClick=${() => dialog.current?.close()}>Cancel</button>
          <button class="primary" type="submit">${verb}</button>
        </div>
      </form>
    </dialog>`;
}

/** @param {{ label: string }} props */
function ParamsField({ label }) {
  return html`<label>${label}<textarea name="params" rows="4" spellcheck=${false} placeholder="NAME=VALUE, one a line" /></label>`;
}

/**
 * Submits a new job.
 * @param {{ onSubmitted: (id: string) => void }} props
 */
export function SubmitButton({ onSubmitted }) {
  const [files, setFiles] = useState(/** @type {string[]} */ ([]));

  async function open() {
    const found = (await listFiles(AbortSignal.timeout(LIST_LIMIT_MS))) ?? [];
    setFiles(found);
    if (found.length === 0) {
      throw new Error("The server's jobs folder holds no job file.");
    }
  }

  /** @param {(name: string) => string} field */
  async function submit(field) {
    const { id } = await submitJob({
      job: field("job"),
      id: field("id") || undefined,
      params: parseParams(field("params")),
      parallelism: Number(field("parallelism")) || undefined,
    });
    onSubmitted(id);
  }

  return html`
    <${FormDialog} title="Submit a job" verb="Submit" isPrimary onOpen=${open} onSend=${submit}>
      <label>File<select name="job" required>${files.map((file) => html`<option>${file}</option>`)}</select></label>
      <div class="pair">
        <label>Id<input name="id" placeholder="optional" /></label>
        <label>Parallelism<input name="parallelism" type="number" min="1" placeholder="follows the cores" /></label>
      </div>
      <${ParamsField} label="Parameters" />
    <//>`;
}

/**
 * Starts a job that has ended, with other parameters or over changed code.
 * @param {{ id: string }} props
 */
export function ChangeButton({ id }) {
  /** @param {(name: string) => string} field */
  const start = async (field) =>
    commandJob(id, "start", {
      params: parseParams(field("params")),
      rebuild: field("state") === "rebuild",
      keepState: field("state") === "keep",
    });

  return html`
    <${FormDialog} title="Start with changes" verb="Apply and start" onSend=${start}>
      <${ParamsField} label="Parameters to add or replace" />
      <label>State<select name="state">
        <option value="resume">Resume, unless the job has changed</option>
        <option value="keep">Keep it under the changed job (--keep-state)</option>
        <option value="rebuild">Discard it, and take fresh snapshots (--rebuild)</option>
      </select></label>
    <//>`;
}

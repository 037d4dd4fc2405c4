import { useRef, useState } from "preact/hooks";
import { hasToken, listFiles, setToken, submitJob } from "./api.js";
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
 * A button, and the dialog that it opens.
 * @param {{ onSubmitted: (id: string) => void }} props
 */
export function SubmitButton({ onSubmitted }) {
  const dialog = useRef(/** @type {HTMLDialogElement | null} */ (null));
  const [files, setFiles] = useState(/** @type {string[]} */ ([]));
  const [problem, setProblem] = useState("");

  async function open() {
    try {
      const found = (await listFiles(AbortSignal.timeout(LIST_LIMIT_MS))) ?? [];
      setFiles(found);
      setProblem(found.length === 0 ? "The server's jobs folder holds no job file." : "");
    } catch (error) {
      setProblem(/** @type {Error} */ (error).message);
    }
    dialog.current?.showModal();
  }

  /** @param {SubmitEvent} event */
  async function submit(event) {
    const field = fieldsOf(event);
    try {
      const { id } = await submitJob({
        job: field("job"),
        id: field("id") || undefined,
        params: parseParams(field("params")),
        parallelism: Number(field("parallelism")) || undefined,
      });
      dialog.current?.querySelector("form")?.reset();
      dialog.current?.close();
      onSubmitted(id);
    } catch (error) {
      setProblem(/** @type {Error} */ (error).message);
    }
  }

  return html`
    <button class="primary" type="button" onClick=${open}>Submit a job</button>
    <dialog class="card" ref=${dialog} aria-labelledby="submit-title">
      <form onSubmit=${submit} autocomplete="off">
        <h2 id="submit-title">Submit a job</h2>
        <label>File<select name="job" required>${files.map((file) => html`<option>${file}</option>`)}</select></label>
        <div class="pair">
          <label>Id<input name="id" placeholder="optional" /></label>
          <label>Parallelism<input name="parallelism" type="number" min="1" placeholder="follows the cores" /></label>
        </div>
        <label>Parameters<textarea name="params" rows="4" spellcheck=${false} placeholder="NAME=VALUE, one a line" /></label>
        ${problem && html`<p class="notice error" role="alert">${problem}</p>`}
        <div class="actions">
          <button type="button" onClick=${() => dialog.current?.close()}>Cancel</button>
          <button class="primary" type="submit">Submit</button>
        </div>
      </form>
    </dialog>`;
}

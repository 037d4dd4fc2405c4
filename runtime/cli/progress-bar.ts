import process from "node:process";
import cliProgress from "cli-progress";
import type { JobStatus } from "../status/status.ts";

const COUNT = new Intl.NumberFormat("en");

/**
 * A progress bar for the initial snapshots and for a state's conversion, on the terminal's last line. The `print` sink writes from another
 * thread and cannot erase it, so the bar is shown only before sinks receive any
 * rows.
 */
export class ProgressBar {
  readonly #bar = new cliProgress.SingleBar(
    {
      stream: process.stderr,
      format: "{task} {bar} {summary}",
      barsize: 20,
      clearOnComplete: true,
      // Truncates the line to the terminal's width. The default turns off line wrapping, and a killed job
      // would leave it off.
      linewrap: true,
    },
    cliProgress.Presets.shades_classic,
  );

  /** Draws, updates or erases the bar. */
  show({ state, sources, converted }: JobStatus): void {
    if (converted !== null) {
      this.#draw("converting the state", converted, 1, `${Math.floor(100 * converted)}%`);
      return;
    }

    const snapshots = state === "loading" ? sources.flatMap((source) => source.snapshots) : [];
    const loading = snapshots.filter(({ done }) => !done);
    if (loading.length === 0) {
      this.erase();
      return;
    }

    const rows = Math.sumPrecise(snapshots.map((snapshot) => snapshot.rows));
    const left = Math.sumPrecise(
      loading.map((snapshot) => Math.max((snapshot.estimatedRows ?? 0) - snapshot.rows, 0)),
    );
    // If the estimates are missing or already exceeded, show only the row count, with an empty bar.
    const [value, total] = left > 0 ? [rows, rows + left] : [0, 1];
    const count =
      left > 0 ? `${Math.floor((100 * value) / total)}% of about ${COUNT.format(total)}` : COUNT.format(rows);
    const summary = `${count} rows: ${loading.map(({ table }) => printable(table)).join(", ")}`;
    this.#draw("snapshot", value, total, summary);
  }

  /** Leaves the line empty, until the next `show`. */
  erase(): void {
    this.#bar.stop();
  }

  #draw(task: string, value: number, total: number, summary: string): void {
    if (this.#bar.isActive) {
      this.#bar.setTotal(total);
      this.#bar.update(value, { task, summary });
    } else {
      this.#bar.start(total, value, { task, summary });
    }
  }
}

/** Replaces wide and control characters, since the line is truncated by length and goes to a terminal. */
function printable(name: string): string {
  return name.replace(/[^ -~\p{Script=Latin}\p{Script=Greek}\p{Script=Cyrillic}]/gu, "?");
}

import process from "node:process";
import cliProgress from "cli-progress";
import type { JobStatus } from "../status/status.ts";

const COUNT = new Intl.NumberFormat("en");

/**
 * A progress bar for the initial snapshots, on the terminal's last line. The `print` sink writes from another
 * thread and cannot erase it, so the bar is shown only while the job is loading, before sinks receive any
 * rows.
 */
export class SnapshotBar {
  readonly #bar = new cliProgress.SingleBar(
    {
      stream: process.stderr,
      format: "snapshot {bar} {summary}",
      barsize: 20,
      clearOnComplete: true,
      // Truncates the line to the terminal's width. The default turns off line wrapping, and a killed job
      // would leave it off.
      linewrap: true,
    },
    cliProgress.Presets.shades_classic,
  );

  /** Draws, updates or erases the bar. */
  show({ state, sources }: JobStatus): void {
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

    if (this.#bar.isActive) {
      this.#bar.setTotal(total);
      this.#bar.update(value, { summary });
    } else {
      this.#bar.start(total, value, { summary });
    }
  }

  /** Leaves the line empty, until the next `show`. */
  erase(): void {
    this.#bar.stop();
  }
}

/** Replaces wide and control characters, since the line is truncated by length and goes to a terminal. */
function printable(name: string): string {
  return name.replace(/[^ -~\p{Script=Latin}\p{Script=Greek}\p{Script=Cyrillic}]/gu, "?");
}

import type { Emit } from "../data/change.ts";
import { isRevised } from "../data/version.ts";
import { Encoded } from "../data/words/value.ts";
import { hasDot } from "../data/words/versions.ts";
import type { ChannelVersion } from "../operators/operator.ts";

/** What a task has done since its meter was last read. */
export interface MeterReading {
  readonly rowsIn: number;
  /** Events that were dated too far ahead to move a watermark. */
  readonly aheadRows: number;
  /** By the name of each table and stream that is made in this task. */
  readonly rowsOut: Readonly<Record<string, number>>;
  /** How long some of its output has waited for credit. */
  readonly blockedMs: number;
}

/**
 * One task's counters for the job's status. They can be read at any time, while a `TaskReport` comes only at a
 * barrier.
 */
export class Meter {
  rowsIn = 0;
  aheadRows = 0;

  readonly #outputs = new Map<string, { rows: number }>();
  #blockedMs = 0;
  #blockedSince: number | undefined;

  /**
   * Gives `emit` back, counting the changes as those of `name`. An update is emitted as the retraction of the old
   * row and then the insertion of a revised one, and counts once.
   */
  counting(name: string, emit: Emit<ChannelVersion>): Emit<ChannelVersion> {
    const output = this.#outputs.get(name) ?? { rows: 0 };
    this.#outputs.set(name, output);
    /** The retractions that were just emitted, and that no insertion has been matched with. */
    let unpaired = 0;
    let wasRetraction = false;

    return (row, time, version, weight) => {
      if (weight === -1) {
        unpaired = wasRetraction ? unpaired + 1 : 1;
        output.rows++;
      } else if (unpaired > 0 && (version instanceof Encoded ? hasDot(version) : isRevised(version))) {
        unpaired--;
      } else {
        unpaired = 0;
        output.rows++;
      }
      wasRetraction = weight === -1;
      emit(row, time, version, weight);
    };
  }

  setBlocked(blocked: boolean): void {
    const now = performance.now();
    this.#blockedMs += now - (this.#blockedSince ?? now);
    this.#blockedSince = blocked ? now : undefined;
  }

  /** Reads the counts and starts them again. */
  take(): MeterReading {
    this.setBlocked(this.#blockedSince !== undefined);
    const rowsOut: Record<string, number> = {};
    for (const [name, output] of this.#outputs) {
      rowsOut[name] = output.rows;
      output.rows = 0;
    }

    const reading = { rowsIn: this.rowsIn, aheadRows: this.aheadRows, rowsOut, blockedMs: this.#blockedMs };
    this.rowsIn = 0;
    this.aheadRows = 0;
    this.#blockedMs = 0;
    return reading;
  }
}

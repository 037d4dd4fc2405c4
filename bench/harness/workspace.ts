import { mkdirSync, mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";

/** A folder for one job's state and output, which lasts until it is disposed. */
export class Workspace implements Disposable {
  readonly #folder: string;
  readonly state: string;
  readonly output: string;
  /** Where the JVM unpacks its libraries. */
  readonly temporary: string;

  constructor(parent: string) {
    this.#folder = mkdtempSync(join(parent, "job-"));
    this.state = join(this.#folder, "state");
    this.output = join(this.#folder, "output");
    this.temporary = join(this.#folder, "temporary");
    mkdirSync(this.state, { mode: 0o700 });
    mkdirSync(this.temporary);
  }

  /** The disk space under `state`, where a file with several names counts once. */
  stateBytes(): number {
    const sizes = new Map<number, number>();
    addSizes(this.state, sizes);
    return sizes.values().reduce((sum, size) => sum + size, 0);
  }

  [Symbol.dispose](): void {
    rmSync(this.#folder, { recursive: true, force: true });
  }
}

const BLOCK_BYTES = 512;

function addSizes(path: string, sizes: Map<number, number>): void {
  try {
    const stats = statSync(path);
    sizes.set(stats.ino, stats.blocks * BLOCK_BYTES);
    for (const name of stats.isDirectory() ? readdirSync(path) : []) {
      addSizes(join(path, name), sizes);
    }
  } catch (error) {
    // The job deletes files while they are being counted.
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
  }
}

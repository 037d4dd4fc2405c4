import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fromJson, toJson } from "../../runtime/data/json.ts";
import type { JobFile } from "./job.ts";

/**
 * Code for a job: `feed`, a stream that follows the file `feed.jsonl` as it grows and can replay it.
 * It lets a test drive a job across restarts without a database.
 */
export const FEED = `
  const feed = customSource("feed", async function* (signal, read = 0, caughtUp) {
    const { readFile } = await import("node:fs/promises");
    while (!signal.aborted) {
      const lines = (await readFile("feed.jsonl", "utf8").catch(() => "")).split("\\n").slice(read, -1);
      for (const line of lines) yield { row: JSON.parse(line), position: ++read };
      caughtUp();
      await new Promise((resolve) => setTimeout(resolve, 5));
    }
  });
`;

/** Adds rows to a job's `feed`. */
export function append(file: JobFile, ...rows: unknown[]) {
  appendFileSync(join(file.folder, "feed.jsonl"), rows.map((row) => `${toJson(row)}\n`).join(""));
}

/** The lines of a JSON Lines file in a job's folder. */
export function readLines(file: JobFile, name = "out.jsonl") {
  const path = join(file.folder, name);
  return existsSync(path) ? readFileSync(path, "utf8").split("\n").slice(0, -1).map(fromJson) : [];
}

/** Runs a job until it has caught up. */
export function catchUp(file: JobFile, ...flags: string[]) {
  return file.run({ flags: ["--until-caught-up", ...flags] });
}

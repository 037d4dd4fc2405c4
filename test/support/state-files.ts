import { Database } from "bun:sqlite";
import { readdirSync, readFileSync, readlinkSync, statSync } from "node:fs";
import { join } from "node:path";
import { decode } from "../../runtime/data/codec.ts";

/** The paths of all files in a folder and its subfolders. */
export function filesUnder(folder: string) {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true });
  return entries.filter((entry) => entry.isFile()).map(({ parentPath, name }) => join(parentPath, name));
}

/** The size of all files in a folder and its subfolders. */
export function bytesUnder(folder: string) {
  return filesUnder(folder).reduce((sum, path) => sum + statSync(path).size, 0);
}

/** The files in a folder and its subfolders that hold `text`. */
export function filesHolding(folder: string, text: string) {
  return filesUnder(folder).filter((path) => readFileSync(path).includes(text));
}

/** By name, the records that list the files of a stopped job's state, or of its cache. */
export function listingsIn(folder: string) {
  using database = new Database(join(folder, "state.db"));
  const rows = database
    .query("SELECT name, bytes FROM records WHERE name GLOB 'shard/*' OR name GLOB 'output/*'")
    .all();
  return new Map(rows.map(({ name, bytes }) => [name, decode(bytes)]));
}

/** The state files of a stopped job that its last commit does not list. */
export function unlistedFiles(folder: string) {
  const listed = [...listingsIn(folder).values()].flatMap(({ files }) => files.map(({ name }) => name));
  return readdirSync(join(folder, "state.files")).filter((name) => !listed.includes(name));
}

/** The deleted state files whose space a process keeps by holding them open. Only Linux tells, so elsewhere it is none. */
export function deletedButOpen(pid: number) {
  const descriptors = process.platform === "linux" ? readdirSync(`/proc/${pid}/fd`) : [];
  const paths = descriptors.map((descriptor) => readlinkSync(`/proc/${pid}/fd/${descriptor}`));
  return paths.filter((path) => /state\.files\/.* \(deleted\)$/.test(path));
}

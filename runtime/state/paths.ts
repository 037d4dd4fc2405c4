import { join } from "node:path";

/** The path of the commit log in a state folder. */
export function databasePath(folder: string): string {
  return join(folder, "state.db");
}

/** The path of the subfolder that holds the row logs and the indexes. */
export function filesPath(folder: string): string {
  return join(folder, "state.files");
}

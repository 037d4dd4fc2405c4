import { homedir } from "node:os";
import { join } from "node:path";
import process from "node:process";

/** A folder in the user's cache, for what takes long to make and does not belong in the repository. */
export function cacheFolder(name: string): string {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "livejoin", name);
}

// An earlier commit of livejoin as a contender, for `--against`. It runs today's jobs on its own code and packages.

import { cpSync, existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { $ } from "bun";
import { cacheFolder } from "./cache.ts";

const ROOT = join(import.meta.dir, "../..");

/** A commit's files, with its packages installed. */
export interface Checkout {
  /** The start of its hash. */
  readonly commit: string;
  readonly folder: string;
}

/** Unpacks a commit into the user's cache and installs the packages of its lock file, unless that has been done. */
export async function checkOut(revision: string): Promise<Checkout> {
  const found = await $`git rev-parse --verify --quiet --end-of-options ${`${revision}^{commit}`}`
    .cwd(ROOT)
    .nothrow()
    .text();
  const hash = found.trim();
  if (!/^[0-9a-f]+$/.test(hash)) {
    throw new Error(`"${revision}" is not a commit of this repository. Give a hash, a tag or a branch.`);
  }

  const cache = cacheFolder("commits");
  const folder = join(cache, hash);
  if (!existsSync(folder)) {
    mkdirSync(cache, { recursive: true });
    await install(hash, folder);
  }
  return { commit: hash.slice(0, 7), folder };
}

/** The folder gets its name last, so an install that was cut short is never taken for a whole one. */
async function install(hash: string, folder: string): Promise<void> {
  const partial = mkdtempSync(`${folder}-`);
  try {
    const archive = await $`git archive ${hash}`.cwd(ROOT).blob();
    await $`tar --extract --directory ${partial} < ${archive}`.quiet();
    await $`${process.execPath} install --frozen-lockfile --production --ignore-scripts`.cwd(partial).quiet();
    renameSync(partial, folder);
  } catch (cause) {
    // Another run may have finished the same install first.
    if (!existsSync(folder)) {
      const reason = cause instanceof $.ShellError ? cause.stderr : cause;
      throw new Error(`${hash} could not be installed: ${reason}`, { cause });
    }
  } finally {
    rmSync(partial, { recursive: true, force: true });
  }
}

/**
 * Copies today's jobs into `parent`, where "livejoin" means the checkout, and gives their folder. Where they stand,
 * this repository's `tsconfig.json` would lead that name to today's code.
 */
export function copyJobs(checkout: Checkout, parent: string): string {
  const project = mkdtempSync(join(parent, "earlier-"));
  for (const name of ["jobs", "inputs"]) {
    cpSync(join(ROOT, "bench", name), join(project, name), { recursive: true });
  }

  mkdirSync(join(project, "node_modules"));
  symlinkSync(checkout.folder, join(project, "node_modules/livejoin"));
  return join(project, "jobs");
}

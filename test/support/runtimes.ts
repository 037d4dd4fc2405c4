import { createRequire } from "node:module";

// The `deno` command of the npm package is a Node program that passes no signal on, so take the binary itself.
const deno: string = createRequire(import.meta.url)("deno/install_api.cjs").runInstall();

/** The words that run a TypeScript file on each runtime. */
export const RUNTIMES = {
  bun: [process.execPath],
  deno: [deno, "run", "-A"],
};

export type Runtime = keyof typeof RUNTIMES;

/** What runs the jobs of a test that names no runtime. `LIVEJOIN_TEST_RUNTIME=deno` moves them all to Deno. */
export const DEFAULT_RUNTIME = (process.env.LIVEJOIN_TEST_RUNTIME ?? "bun") as Runtime;

/**
 * Writes `dist/`, the copy in JavaScript that Deno loads from an installed package. It runs on Deno itself,
 * which as a dev dependency is also there when npm installs from a git URL on a machine without Bun.
 */
import { cpSync, globSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { stripTypeScriptTypes } from "node:module";
import { join } from "node:path";
import manifest from "../package.json" with { type: "json" };

const ROOT = join(import.meta.dirname, "..");
const DIST = join(ROOT, "dist");

/** A relative path in quotes, as in an import or a thread's URL, up to its `.ts`. */
const OWN_MODULE = /(["`]\.\.?\/[^"`\s]+)\.ts(?=["`])/g;

rmSync(DIST, { recursive: true, force: true });
for (const folder of ["runtime", "workers"]) {
  cpSync(join(ROOT, folder), join(DIST, folder), { recursive: true });
}
// The command reads its version from here.
writeFileSync(join(DIST, "package.json"), JSON.stringify({ type: manifest.type, version: manifest.version }));

for (const name of globSync("**/*.ts", { cwd: DIST })) {
  const path = join(DIST, name);
  const code = stripTypeScriptTypes(readFileSync(path, "utf8")).replace(OWN_MODULE, "$1.js");
  writeFileSync(path.replace(/\.ts$/, ".js"), code);
  rmSync(path);
}

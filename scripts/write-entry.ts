/**
 * Derives from `runtime/index.ts` the package's type declarations, and its entry for Deno. With `--check` it
 * only compares. They are committed, because Bun runs no script when it installs from a git URL.
 */
import { join } from "node:path";
import { build } from "rolldown";
import { dts } from "rolldown-plugin-dts";
import * as api from "../runtime/index.ts";

const ROOT = join(import.meta.dirname, "..");
const HEADER = "// Written by `bun run format` from runtime/index.ts.";
const QUIET = { info: (): void => undefined, warn: (): void => undefined, error: console.error };

/** One file, which a user's compiler reads whatever its settings. It would check our sources under them. */
async function declarations(): Promise<string> {
  const { output } = await build({
    cwd: ROOT,
    input: "./runtime/index.ts",
    external: /^[^./]/,
    plugins: [dts({ cwd: ROOT, dtsOnly: true, logger: QUIET })],
    experimental: { attachDebugInfo: "none" },
    checks: { bundlerTimings: false },
    write: false,
  });
  return output[0].code;
}

/** `export *` cannot be used, since the module is chosen as the program runs. */
function denoEntry(): string {
  const names = Object.keys(api).map((name) => `  ${name},\n`);
  return `import { load } from "./load.js";\n\nexport const {\n${names.join("")}} = await load("index");\n`;
}

const files = { "entry/index.d.ts": await declarations(), "entry/deno.js": denoEntry() };

for (const [name, code] of Object.entries(files)) {
  const file = Bun.file(join(ROOT, name));
  const text = `${HEADER}\n${code}`;

  if (!process.argv.includes("--check")) {
    await file.write(text);
  } else if ((await file.text()) !== text) {
    console.error(`${name} is out of date. Run: bun run format`);
    process.exitCode = 1;
  }
}

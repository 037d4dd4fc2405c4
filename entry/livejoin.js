#!/bin/sh
// 2>/dev/null; command -v bun >/dev/null && exec bun "$0" "$@"
// 2>/dev/null; command -v deno >/dev/null && exec deno run -A "$0" "$@"
// 2>/dev/null; echo "livejoin needs Bun or Deno, and neither is on PATH. To add Bun, run: npm install bun" >&2; exit 2

// The `livejoin` command. The shell runs the lines above, which are comments to JavaScript, and replaces itself
// with a runtime. So no process stands between the job and its signals.

import { load } from "./load.js";

await load("cli/main");

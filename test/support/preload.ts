import { afterAll, afterEach, setDefaultTimeout } from "bun:test";
import { cleanUpJobs } from "./job.ts";
import { removeSharedServers } from "./servers.ts";

/** Tests start real servers and threads, often on a busy machine. The limit only has to catch a hang. */
const TEST_TIMEOUT_MS = 60_000;

// Bun resets the default after each file and bunfig.toml has no such setting, so set it as each file loads.
Bun.plugin({
  name: "default test timeout",
  setup(build) {
    build.onLoad({ filter: /\.test\.ts$/ }, async ({ path }) => {
      setDefaultTimeout(TEST_TIMEOUT_MS);
      return { contents: await Bun.file(path).text(), loader: "ts" };
    });
  },
});

afterEach(cleanUpJobs, TEST_TIMEOUT_MS);
afterAll(removeSharedServers, TEST_TIMEOUT_MS);

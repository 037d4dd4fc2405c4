/** Installs what the slow tests check the page and the metrics with, if it is missing. */
import { ensureInstalled } from "../jobs/demo/servers/install/ensure.ts";
import { CHROMIUM, PROMTOOL } from "../test/support/tools.ts";

ensureInstalled(CHROMIUM);
ensureInstalled(PROMTOOL);

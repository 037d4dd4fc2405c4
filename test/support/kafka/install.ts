/** Fetches the broker ahead of the tests, so that no test's time limit has to cover that. */
import { BROKER_POM } from "./broker.ts";
import { ensureJars } from "./jars.ts";

ensureJars(BROKER_POM);

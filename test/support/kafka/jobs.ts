import { beforeAll, expect, setDefaultTimeout } from "bun:test";
import type { JobFile, StartOptions } from "../job.ts";
import { sharedKafka } from "./broker.ts";

/** Past the broker's own limit, so that a failure shows its log. */
const START_TIMEOUT_MS = 300_000;
/** Most of these tests run a job several times. */
const TEST_TIMEOUT_MS = 180_000;

export const CATCH_UP = { flags: ["--until-caught-up"] };

/** Starts the shared broker before a file's tests, so that a slow start counts against none of their limits. */
export function startKafkaFirst() {
  setDefaultTimeout(TEST_TIMEOUT_MS);
  beforeAll(sharedKafka, START_TIMEOUT_MS);
}

/** Runs a job until it has caught up, which it must do without a failure. */
export async function catchUp(file: JobFile, options: StartOptions = {}) {
  const job = await file.run({ ...CATCH_UP, ...options });
  expect({ status: job.status, messages: job.stderr }).toMatchObject({ status: 0 });
  return job;
}

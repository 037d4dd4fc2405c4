import { test } from "bun:test";
import { propertySettings } from "../../support/random.ts";
import { killRepeatedly } from "./killed-job.ts";

const KILLS_PER_JOB = 25;
const { seed, numRuns: KILLS } = propertySettings(500);

test.each(Array.from({ length: KILLS / KILLS_PER_JOB }, (_, job) => job + 1))(
  `job %d gives the right output after ${KILLS_PER_JOB} kills at random moments`,
  async (job) => {
    await killRepeatedly(seed + job * 7919, KILLS_PER_JOB, { isOld: job % 2 === 0 });
  },
  600_000,
);

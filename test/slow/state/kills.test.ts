import { test } from "bun:test";
import { propertySettings } from "../../support/random.ts";
import { killRepeatedly } from "./killed-job.ts";

test("a job that is killed a few times, first while it converts a state of format 2, gives the right output", async () => {
  await killRepeatedly(propertySettings(1).seed, 6, { isOld: true });
}, 240_000);

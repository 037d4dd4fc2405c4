import { expect, spyOn, test } from "bun:test";
import { join } from "node:path";
import { PURGE_AFTER_MS } from "../../runtime/state/log/cleaner.ts";
import { eventually } from "../support/eventually.ts";
import { append } from "../support/feed.ts";
import { filesHolding } from "../support/state-files.ts";
import { watchJob } from "../support/watched-job.ts";

const SECRET = "a text that must not stay on the disk";

/** The second source gives no rows. It shows that the job is running, by adding a byte to a file again and again. */
const JOB = `
  const pulse = customSource("pulse", async function* (signal) {
    while (!signal.aborted) {
      process.getBuiltinModule("node:fs").appendFileSync(folder + "/pulses", ".");
      await new Promise((resolve) => setTimeout(resolve, 5));
    }
  });
  return feed.union(pulse).toTable({ key: "id" }).to(customSink("nowhere", { write() {} }));`;

test("a quiet job closes epochs by itself when a replaced row is due to be erased, and at no other time", async () => {
  // The coordinator runs in this thread, so this is the clock that gives each epoch its time.
  let now = Date.now();
  using _clock = spyOn(Date, "now").mockImplementation(() => now);
  await using job = watchJob(JOB, { parallelism: 1 });
  const holders = () => filesHolding(join(job.file.state, "state.files"), SECRET);
  const pulses = () => Bun.file(join(job.file.folder, "pulses")).size;

  let count = 0;
  async function commit(...rows) {
    append(job.file, ...rows);
    count += rows.length;
    await job.until(({ nodes }) => expect(nodes["toTable-1"]?.rows).toBe(count));
  }

  async function expectNoEpochs() {
    const [{ epoch }, start] = [job.status(), pulses()];
    await eventually(() => expect(pulses()).toBeGreaterThan(start + 60));
    expect(job.status().epoch).toBe(epoch);
  }

  // The other rows make the files large enough to be written, and to need several epochs of cleaning.
  const others = Array.from({ length: 600 }, (_, id) => ({ id, text: crypto.randomUUID().repeat(14) }));
  await commit({ id: "secret", text: SECRET }, ...others);
  await commit({ id: "secret", text: "" });
  await expectNoEpochs();

  // The commit makes the coordinator set its timer by the new time.
  now += PURGE_AFTER_MS - 50;
  await commit({ id: "another", text: "" });
  await expectNoEpochs();
  expect(holders()).not.toEqual([]);

  now += 50;
  await eventually(() => expect(holders()).toEqual([]));
  await expectNoEpochs();
});

import { expect, spyOn, test } from "bun:test";
import { totalmem } from "node:os";
import { settingsOf } from "../../runtime/launch/options.ts";

const MEGABYTE = 1024 * 1024;
const memoryOf = (memory) => settingsOf("file:///job.ts", { memory }).memory;

test.each(["256MB", "256mb", "256Mb", "256m", "256Mi", "256 MiB", " 0.25GB ", "262144k", 256 * MEGABYTE])(
  "%p is 256 megabytes",
  (size) => expect(memoryOf(size)).toBe(256 * MEGABYTE),
);

test.each(["256", "1MB", "lots", "", "-1GB", "1,024MB", "25%", "1GB2"])(
  "%p is refused, with an example",
  (size) => {
    expect(() => memoryOf(size)).toThrow("memory must be a size of at least 4MB, such as 512MB or 2GB");
  },
);

// Without a limit, Deno gives 2^63 on Linux, and runtimes give 0 elsewhere.
test.each([
  [16 * MEGABYTE, 4 * MEGABYTE],
  [512 * MEGABYTE, 64 * MEGABYTE],
  [4096 * MEGABYTE, Math.floor(Math.min(totalmem(), 4096 * MEGABYTE) / 8)],
  [2 ** 63, Math.floor(totalmem() / 8)],
  [0, Math.floor(totalmem() / 8)],
])("in a container limited to %p bytes, the default is %p", (limit, budget) => {
  using _ = spyOn(process, "constrainedMemory").mockReturnValue(limit);
  expect(memoryOf(undefined)).toBe(budget);
});

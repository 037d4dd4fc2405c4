import { expect, test } from "bun:test";
import { settingsOf } from "../../runtime/coordinator/settings.ts";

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

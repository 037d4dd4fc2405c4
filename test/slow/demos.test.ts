import { expect, test } from "bun:test";
import { exampleJob } from "../support/job.ts";

test.each([
  ["product-orders", {}, "Window Inner Join By Process Time> "],
  ["orders-changes", {}, '"op":"d"'],
  ["order-details", {}, "Revenue> "],
  ["student-classes", { INTERVAL: "20" }, "实验班"],
  ["socket-join", {}, "1001---88---1652461702000---1001---2---1652461704000"],
])("%s runs with no set-up, shows its results and exits", async (name, params, expected) => {
  const job = await exampleJob(name).run({ params });
  expect({ status: job.status, messages: job.stderr }).toMatchObject({ status: 0 });
  expect(job.stdout).toContain(expected);
});

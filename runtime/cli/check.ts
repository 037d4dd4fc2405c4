import type { Job } from "../api/define.ts";
import { JobError } from "../failures/errors.ts";
import { withoutPasswords } from "../failures/redaction.ts";
import { type CheckResult, checkJob } from "../launch/check.ts";
import type { RunOptions } from "../launch/options.ts";
import { writeResult } from "./program.ts";

const INDENT = " ".repeat("FAIL  ".length);

/** Checks a job and prints the findings, then an SQL script of fixes for each database. Throws on any problem. */
export async function printCheck(job: Job, options: RunOptions): Promise<void> {
  const findings = await checkJob(job, options);
  const report = [findings.map(describe).join("\n"), ...scriptsOf(findings)];
  await writeResult(withoutPasswords(`${report.join("\n\n")}\n`));

  const count = findings.flatMap(({ problems }) => problems).length;
  if (count > 0) {
    const found = count === 1 ? "1 problem. Mend it" : `${count} problems. Mend them`;
    throw new JobError("settings", `Found ${found}, then check again. Nothing was changed.`);
  }
}

function describe({ subject, place, problems, notes = [], skipped }: CheckResult): string {
  const title = place === undefined ? subject : `${subject} at ${place}`;
  const verdict =
    problems.length > 0
      ? `FAIL  ${title}`
      : skipped === undefined
        ? `ok    ${title}`
        : `skip  ${title}: ${skipped}`;

  const items = [...problems.map(({ message }) => message), ...notes.map((note) => `note: ${note}`)];
  const lines = items.flatMap((item) => `- ${item.trim().replace(/\n+/g, "\n  ")}`.split("\n"));
  return [verdict, ...lines.map((line) => INDENT + line)].join("\n");
}

function scriptsOf(findings: readonly CheckResult[]): string[] {
  return [...Map.groupBy(findings, ({ place }) => place)].flatMap(([place, found]) => {
    const statements = new Set(found.flatMap(({ problems }) => problems).flatMap(({ sql }) => sql));
    const lines = [...statements].map((statement) => `${statement};`);
    return lines.length === 0 ? [] : [`-- Run as an administrator at ${place}\n${lines.join("\n")}`];
  });
}

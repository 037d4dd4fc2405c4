import { expect } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { fromJson } from "../../../runtime/data/json.ts";
import { replay, sorted, writeJob } from "../../support/job.ts";

/** A job that writes `read`, an expression over `database`, to a file. */
export function copyJob(site, read = 'database.table("t")', options = {}) {
  const bodyOf = (expression) => `
    const database = postgres(param("URL"), ${JSON.stringify(options)});
    return ${expression}.to(jsonLines("out.jsonl").sink());`;
  const file = writeJob(bodyOf(read));
  const path = `${file.folder}/out.jsonl`;
  const settings = { params: { URL: site.database.url }, parallelism: 1 };

  const lines = () =>
    (existsSync(path) ? readFileSync(path, "utf8") : "").split("\n").slice(0, -1).map(fromJson);
  const rows = () => replay(lines());

  return {
    rewrite: (expression) => file.write(bodyOf(expression)),
    lines,
    rows,
    start: (more = {}) => file.start({ ...settings, ...more }),
    run: (more = {}) => file.run({ ...settings, flags: ["--until-caught-up"], ...more }),

    /** Runs until caught up, which must succeed, and gives the job's messages. */
    async catchUp() {
      const { status, stderr } = await this.run();
      expect({ status, stderr }).toMatchObject({ status: 0 });
      return stderr;
    },

    async expectRows(select = "TABLE t") {
      const expected = sorted(await site.query(select));
      expect(rows()).toEqual(expected);
    },
  };
}

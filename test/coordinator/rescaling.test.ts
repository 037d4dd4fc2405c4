import { expect, test } from "bun:test";
import { append, FEED, readLines } from "../support/feed.ts";
import { JobFile, sorted } from "../support/job.ts";
import { listingsIn } from "../support/state-files.ts";

const IDS = Array.from({ length: 20 }, (_, id) => id);

test("a table that is copied for another parallelism, or for a broadcast, leaves no earlier copy behind", async () => {
  const file = new JobFile();
  const runs = [
    { parallelism: 2, broadcast: true },
    { parallelism: 3, broadcast: false },
    { parallelism: 2, broadcast: true },
  ];

  for (const [run, { parallelism, broadcast }] of runs.entries()) {
    file.write(`${FEED}
      const pages = feed.filter((row) => "edition" in row).toTable({ key: "id" });
      return feed.filter((row) => "visit" in row)
        .lookup(pages, { on: ["id", "id"], broadcast: ${broadcast}, select: (visit, page) => ({ ...visit, edition: page?.edition }) })
        .to(jsonLines("out.jsonl").sink());`);
    append(file, ...IDS.map((id) => ({ id, edition: run })), ...IDS.map((id) => ({ id, visit: run })));
    const job = await file.run({ parallelism, flags: ["--until-caught-up", "--keep-state"] });
    expect(job).toMatchObject({ status: 0 });

    const seen = readLines(file).filter(({ visit }) => visit === run);
    expect(sorted(seen)).toEqual(sorted(IDS.map((id) => ({ id, visit: run, edition: run }))));
    const copies = [...listingsIn(file.state).keys()].filter((name) =>
      name.startsWith("shard/lookup-1/table/"),
    );
    expect(copies).toHaveLength(parallelism);
  }
});

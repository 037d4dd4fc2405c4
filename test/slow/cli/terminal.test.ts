import { expect, test } from "bun:test";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream/promises";
import { eventually } from "../../support/eventually.ts";
import { writeJob } from "../../support/job.ts";
import { sharedPostgres } from "../../support/servers.ts";
import { onTerminal } from "../../support/terminal.ts";
import { databaseOn } from "./command.ts";

test("a snapshot shows a bar, which log lines and printed rows leave no trace of", async () => {
  await using database = await databaseOn(
    sharedPostgres(),
    `CREATE TABLE a_table_with_a_name_that_does_not_fit (id int PRIMARY KEY, body text);
      INSERT INTO a_table_with_a_name_that_does_not_fit SELECT id, repeat('x', 100) FROM generate_series(1, 40000) id; ANALYZE`,
  );

  // The relay holds the snapshot back part of the way, for as long as the test needs.
  const gate = Promise.withResolvers();
  await using relay = await gatedRelay(database.url, 2_000_000, gate.promise);
  const file =
    writeJob(`return postgres(${JSON.stringify(relay.url)}).table("a_table_with_a_name_that_does_not_fit")
    .changes().filter(({ id }) => id <= 3).map(({ id }) => id).to(print("Row"));`);

  await using job = onTerminal(file);
  await eventually(() =>
    expect(job.lines().at(-1)).toMatch(/^snapshot █+░+ \d+% of about 40,000 rows: \S+$/),
  );
  relay.cut();
  await eventually(() => expect(job.lines().join()).toContain("Retrying."));
  gate.resolve();

  const rows = () => job.lines().filter((line) => !line.startsWith("job: "));
  await eventually(() => expect(rows().sort()).toEqual(["Row> 1", "Row> 2", "Row> 3"]));
  expect(job.lines().join()).not.toMatch(/[█░]/);
  job.child.kill("SIGINT");
  expect(await job.child.exited).toBe(0);
});

/** Passes connections on to a server, until `limit` bytes have come back. The rest waits for `gate`. */
async function gatedRelay(url, limit, gate) {
  const target = new URL(url);
  const sockets = [];
  let passed = 0;

  const server = createServer((client) => {
    const upstream = connect(Number(target.port), target.hostname);
    sockets.push(client, upstream);
    const hold = async function* (chunks) {
      for await (const chunk of chunks) {
        passed += chunk.length;
        if (passed > limit) {
          await gate;
        }
        yield chunk;
      }
    };
    pipeline(client, upstream).catch(() => {});
    pipeline(upstream, hold, client).catch(() => {});
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const cut = () => {
    for (const socket of sockets.splice(0)) {
      socket.destroy();
    }
  };
  return {
    url: url.replace(`:${target.port}/`, `:${server.address().port}/`),
    cut,
    [Symbol.asyncDispose]: async () => {
      cut();
      server.close();
    },
  };
}

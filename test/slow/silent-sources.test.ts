import { expect, test } from "bun:test";
import { parseSettings } from "../../runtime/connectors/connection/settings.ts";
import { PostgresConnection } from "../../runtime/connectors/postgres/connection.ts";
import { LogStream } from "../../runtime/connectors/postgres/log-stream.ts";
import { openSender } from "../../runtime/connectors/postgres/server.ts";
import { readMessage } from "../../runtime/connectors/postgres/wire/pgoutput.ts";
import { startPostgres } from "../../scripts/servers/postgres.ts";
import * as mysql from "../connectors/mysql/fixture.ts";
import { startServer } from "../connectors/mysql/servers.ts";
import { fixture, TABLE } from "../connectors/postgres/fixture.ts";
import { eventually } from "../support/eventually.ts";
import { silentRelay } from "../support/silent-relay.ts";

const LOST = { kind: "transient", message: expect.stringContaining("has sent nothing") };

test.each([
  "pg_backend_pid() AS watched",
  "IDENTIFY_SYSTEM",
  "CREATE_REPLICATION_SLOT",
  "SET TRANSACTION SNAPSHOT",
  "LIMIT 0",
  "COPY (",
  "START_REPLICATION",
])("a PostgreSQL connection that falls silent at %s counts as lost", async (text) => {
  await using site = await fixture();
  using relay = await silentRelay(site.database.url);
  relay.silenceAt(text);

  expect(await site.launch({ url: relay.url, readTimeoutMs: 300 }).outcome).toMatchObject(LOST);
});

test("a WAL sender that is silent because it is at work is waited for", async () => {
  await using site = await fixture(TABLE, { options: { slot: "busy_sender", publication: "busy" } });
  const { position } = await (await site.start()).stop();
  await eventually(async () => expect(await site.slots()).toMatchObject([{ active: false }]));
  const settings = { ...parseSettings("postgres", site.database.url, {}), readTimeoutMs: 1000 };
  await using control = await PostgresConnection.open(settings);
  await using sender = await openSender(control);
  const names = { slot: "busy_sender", publication: "busy" };
  await using stream = await LogStream.start(sender, names, position.lsn);

  // A sender that waits for a lock reads no status and sends nothing, as in a long rewrite.
  const [writer, locker] = [await site.database.session(), await site.database.session()];
  await writer.query("BEGIN; INSERT INTO t VALUES (3, 'c')");
  await locker.query("BEGIN; LOCK pg_publication");
  await writer.query("COMMIT");
  const isWorking = sender.isWorking.bind(sender);
  const answers = [];
  sender.isWorking = async () => {
    const answer = await isWorking();
    answers.push(answer);
    await locker.query("COMMIT");
    return answer;
  };

  const kinds = [];
  while (!kinds.includes("commit")) {
    kinds.push(...(await stream.take()).map((bytes) => readMessage(bytes).kind));
  }
  expect(kinds).toContain("insert");
  expect(answers).toContain(true);
  await Promise.all([writer.close(), locker.close()]);
});

test.each([
  ["the binlog", "master_heartbeat_period"],
  ["the queries beside the binlog", "sql_quote_show_create"],
])("a MySQL connection for %s that falls silent counts as lost", async (_, text) => {
  await using job = await mysql.fixture();
  using relay = await silentRelay(job.database.url);
  await job.start({ url: relay.url, readTimeoutMs: 2000 });

  relay.silenceAfter(text);

  expect(await job.outcome).toMatchObject(LOST);
});

test("a paused job does not keep PostgreSQL from shutting down, and then goes on with no snapshot", async () => {
  const server = await startPostgres({ settings: { fsync: false } });
  await using _ = { [Symbol.asyncDispose]: () => server.remove() };
  await using site = await fixture(TABLE, { server });
  const paused = await site.start();
  const { promise, resolve } = Promise.withResolvers();
  paused.pause = promise;
  await site.query("INSERT INTO t SELECT generate_series(3, 12), repeat('x', 1000000)");

  await server.stop();
  const log = await Bun.file(`${server.folder}/server.log`).text();
  resolve();
  expect(await paused.outcome).toMatchObject({ kind: "transient" });
  await server.start();
  const run = await site.start({ saved: paused.saved });

  expect(log).toContain("database system is shut down");
  expect(log).not.toContain("immediate shutdown");
  expect([run.rows().length, run.repairs]).toEqual([12, []]);
});

test("a paused job does not keep MySQL from shutting down", async () => {
  const server = await startServer();
  await using _ = { [Symbol.asyncDispose]: () => server.remove() };
  await using job = await mysql.started("CREATE TABLE t (id INT PRIMARY KEY, v LONGTEXT)", { server });
  job.hold();
  await job.execute(...[1, 2, 3, 4].map((id) => `INSERT INTO t VALUES (${id}, REPEAT('x', 5000000))`));

  await server.stop();

  expect(await Bun.file(`${server.folder}/server.log`).text()).toContain("Shutdown complete");
  await server.start();
});

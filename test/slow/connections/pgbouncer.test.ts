import { expect, test } from "bun:test";
import { findAccount, isRoot } from "../../../scripts/servers/account.ts";
import { ensureInstalled } from "../../../scripts/servers/install/ensure.ts";
import { findFreePort } from "../../../scripts/servers/ports.ts";
import { Sandbox } from "../../../scripts/servers/sandbox.ts";
import { copying, fail, fixture, ITEMS, succeed } from "../../connectors/sql-sink/fixture.ts";
import { eventually } from "../../support/eventually.ts";
import { PGBOUNCER } from "../../support/tools.ts";
import { ask } from "./site.ts";

/** PgBouncer in front of a site's database, with its default settings apart from `settings`. */
async function pooler(site, settings) {
  const port = await findFreePort();
  // PgBouncer refuses to run as root.
  const sandbox = new Sandbox("pgbouncer", "SIGKILL", isRoot() ? findAccount(["nobody"]) : undefined);
  const lines = [
    "[databases]",
    `${site.name} = host=127.0.0.1 port=${site.server.port}`,
    "[pgbouncer]",
    "listen_addr = 127.0.0.1",
    `listen_port = ${port}`,
    "unix_socket_dir =",
    "auth_type = scram-sha-256",
    "auth_file = users.txt",
    ...settings,
  ];
  sandbox.writeFiles(sandbox.folder, {
    "pgbouncer.ini": `${lines.join("\n")}\n`,
    "users.txt": `"postgres" "${new URL(site.url).password}"\n`,
  });

  void sandbox.run(ensureInstalled(PGBOUNCER).command("pgbouncer", ["pgbouncer.ini"]));
  await eventually(() => expect(sandbox.recentLog()).toContain("process up"));
  return {
    url: site.url.replace(`:${site.server.port}/`, `:${port}/`),
    [Symbol.asyncDispose]: () => sandbox.remove(),
  };
}

test("a sink writes through session mode, under its URL's schema, and goes on after a restart", async () => {
  await using site = await copying("postgres");
  await site.query(`CREATE SCHEMA sales; CREATE TABLE sales.target ${ITEMS}`);
  await using pool = await pooler(site, ["pool_mode = session"]);
  const job = site.copier("{}", `${pool.url}?options=-c%20search_path=sales`);

  await succeed(job);
  await site.query("UPDATE source SET name = 'c' WHERE id = 1; DELETE FROM source WHERE id = 2");
  await succeed(job);

  expect(await site.rows("sales.target")).toEqual([[1, "c"]]);
  expect(await site.rows("public.target")).toEqual([]);
});

test("a sink loads with COPY through session mode", async () => {
  await using site = await copying("postgres");
  await site.query(`INSERT INTO source SELECT n, 'item ' || n FROM generate_series(3, 20000) n;
    ALTER TABLE target ADD how text DEFAULT left(current_query(), 4)`);
  await using pool = await pooler(site, ["pool_mode = session"]);

  await succeed(site.copier("{}", pool.url));

  await site.expectCopied("id, name");
  expect(await site.rows("target", "DISTINCT how")).toContainEqual(["COPY"]);
});

test("a session is pinned through the pooler, also in a pool that has no second one", async () => {
  await using site = await fixture("postgres");
  await site.query(`ALTER DATABASE ${site.name} SET bytea_output = escape;
    ALTER DATABASE ${site.name} SET timezone = 'Asia/Tokyo'`);
  await using pool = await pooler(site, ["pool_mode = session", "default_pool_size = 1"]);

  expect(await ask(pool.url, "SELECT concat('a'::bytea, ' ', to_timestamp(0))")).toBe(
    "\\x61 1970-01-01 00:00:00+00",
  );
});

test("transaction mode is refused before anything is written", async () => {
  await using site = await copying("postgres");
  await using pool = await pooler(site, ["pool_mode = transaction"]);

  expect(await fail(site.copier("{}", pool.url), 2)).toContain("pool_mode = session");
  expect(await site.rows()).toEqual([]);
});

test("the pooler's own refusals are mistakes in the settings, and not outages", async () => {
  await using site = await fixture("postgres");
  await using pool = await pooler(site, []);

  expect(await ask(pool.url.replace(/:\w+@/, ":hunter2@"))).toMatch(/^settings: .*authentication failed/);
  expect(await ask(`${pool.url}_absent`)).toMatch(/^settings: .*no such database/);
});

import { expect, test } from "bun:test";
import { fixture, ITEMS } from "../../connectors/sql-sink/fixture.ts";
import { create, handSink } from "../../connectors/sql-sink/hand-sink.ts";
import { relayTo } from "../../connectors/sql-sink/relay.ts";

test("a session that fell silent in the middle of a COPY does not keep its table from the next job", async () => {
  await using site = await fixture("postgres", `CREATE TABLE target ${ITEMS}`);
  using relay = await relayTo(site);
  await using silent = await handSink(site, { url: relay.url });
  await using next = await handSink(site);
  await silent.deliver([]);

  // The relay takes the rows' text for a commit. Its own socket to the server stays alive, as a frozen process's does.
  void relay.atNextCommit("fall silent");
  const rows = Array.from({ length: 2500 }, (_, id) => create({ id, name: "COMMIT" }));
  expect(await silent.refusal(rows)).toMatch(/^transient.*does not answer/);
  expect(await site.statements("COPY%")).toHaveLength(1);

  // Each attempt waits some seconds for the table's lock.
  let answer = await next.refusal([]);
  while (/still holds this table/.test(answer)) {
    answer = await next.refusal([]);
  }

  expect(await site.statements("COPY%")).toEqual([]);
  expect(await site.rows()).toEqual([]);
}, 150_000);

import { expect, test } from "bun:test";
import { setTimeout as sleep } from "node:timers/promises";
import { append, FEED } from "../../support/feed.ts";
import { Fleet, TEST_TIMEOUT_MS } from "../../support/fleet.ts";
import { asAdmin } from "../../support/fleet-topics.ts";
import { writeJob } from "../../support/job.ts";
import { startKafka } from "../../support/kafka/broker.ts";
import { sharedPostgres } from "../../support/servers.ts";
import { keepWriting } from "../../support/shop.ts";

const REPLICATED = {
  "default.replication.factor": 3,
  "min.insync.replicas": 2,
  "offsets.topic.replication.factor": 3,
  "transaction.state.log.replication.factor": 3,
  "transaction.state.log.min.isr": 2,
};

test(
  "a cluster loses and doubles nothing when one of three brokers crashes, and then all of them",
  async () => {
    await using cleanUp = new AsyncDisposableStack();
    const owned = (broker) => cleanUp.adopt(broker, () => broker.remove());
    const first = owned(await startKafka(REPLICATED));
    const others = [2, 3].map((id) => startKafka({ ...REPLICATED, "node.id": id }, first.quorum).then(owned));
    const brokers = [first, ...(await Promise.all(others))];

    const target = await (await sharedPostgres()).createDatabase();
    await target.query(
      "CREATE TABLE events (id int); CREATE TABLE totals (part int PRIMARY KEY, events int)",
    );
    const file = writeJob(`${FEED}
      const target = postgres(param("URL"));
      const totals = feed.toTable().map(({ id }) => ({ part: id % 5 })).groupBy("part", { events: count() });
      return [feed.to(target.sink("events")), totals.to(target.sink("totals"))];`);
    const address = brokers.map((broker) => broker.address).join();
    const fleet = new Fleet(file, { address }, { params: { URL: target.url }, parallelism: 2 });

    let sent = 0;
    const stopWriting = keepWriting(() => sleep(10, append(file, { id: sent++ })));
    cleanUp.defer(stopWriting);
    const counted = async () => (await target.query("SELECT sum(events)::int AS total FROM totals"))[0].total;
    const goOn = (goal = sent + 20) =>
      fleet.until(async () => expect(await counted()).toBeGreaterThanOrEqual(goal));
    const partitions = async () => {
      const topics = ["exchange", "state", "catalog"].map((kind) => fleet.topic(kind));
      const metadata = await asAdmin(fleet, (admin) => admin.metadata({ topics }));
      return [...metadata.topics.values()].flatMap((topic) => topic.partitions);
    };

    const jobs = [fleet.start(), fleet.start()];
    await fleet.settle();
    await goOn();

    // The first broker is the only controller, so it must stay for leaders to move.
    expect((await partitions()).map(({ leader }) => leader)).toContain(2);
    await brokers[1].stop();
    await goOn();
    await brokers[1].start();
    await fleet.until(async () =>
      expect((await partitions()).filter(({ isr }) => isr.length < 3)).toEqual([]),
    );

    const said = jobs.map((job) => job.stderr.length);
    await Promise.all(brokers.map((broker) => broker.stop()));
    await fleet.until(() =>
      expect(jobs.map((job, index) => job.stderr.slice(said[index]))).toEqual(
        Array(2).fill(expect.stringMatching(/--cluster: .* Retrying/)),
      ),
    );
    await Promise.all(brokers.map((broker) => broker.start()));
    await goOn();

    await stopWriting();
    await goOn(sent);
    await fleet.stop();
    expect((await target.query("SELECT id FROM events ORDER BY id")).map(({ id }) => id)).toEqual([
      ...Array(sent).keys(),
    ]);
    expect(await target.query("TABLE totals ORDER BY part")).toEqual(
      await target.query("SELECT id % 5 AS part, count(*)::int AS events FROM events GROUP BY 1 ORDER BY 1"),
    );
  },
  TEST_TIMEOUT_MS,
);

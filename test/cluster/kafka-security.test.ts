import { expect, test } from "bun:test";
import { writeJob } from "../support/job.ts";
import { sharedKafka } from "../support/kafka/broker.ts";
import { CATCH_UP, catchUp, startKafkaFirst } from "../support/kafka/jobs.ts";
import { createTopic } from "../support/kafka/topics.ts";

startKafkaFirst();

async function secure(options) {
  const { address, ca, username, password } = (await sharedKafka()).secure;
  const login = (mechanism, more) => ({ mechanism, username, password, ...more });
  return `kafka("${address}", ${JSON.stringify(options({ ca, login }))})`;
}

test.each(["bun", "deno"])(
  "on %s, topics are read and written over TLS with each SASL mechanism",
  async (runtime) => {
    await using source = await createTopic();
    await using target = await createTopic();
    await source.send([{ value: 1 }]);
    const [plain, scram256, scram512] = await Promise.all(
      ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"].map((name) =>
        secure(({ ca, login }) => ({ tls: { ca }, sasl: login(name) })),
      ),
    );

    const file = writeJob(`return [
    ${plain}.stream("${source.name}").to(${scram512}.sink("${target.name}")),
    ${scram256.replace(/"password":/, "$& async () =>")}.stream("${source.name}", { from: "latest" }).to(print()),
  ];`);
    await catchUp(file, { runtime });
    expect(await target.read()).toMatchObject([{ value: 1 }]);
  },
);

test.each([
  [
    "refused the login",
    ({ ca, login }) => ({ tls: { ca }, sasl: login("PLAIN", { password: "wrong-secret" }) }),
  ],
  ["self.signed certificate", ({ login }) => ({ tls: true, sasl: login("PLAIN") })],
  ["does not match", ({ ca, login }) => ({ tls: { ca, servername: "another" }, sasl: login("PLAIN") })],
  ["PEM text", ({ login }) => ({ tls: { ca: "ca.pem" }, sasl: login("PLAIN") })],
  ["check the options tls and sasl", ({ login }) => ({ sasl: login("SCRAM-SHA-256") })],
  ["has no such topic", ({ ca, login }) => ({ tls: { ca }, sasl: login("PLAIN") })],
])("wrong settings end the job with %p and no password", async (message, options) => {
  const job = await writeJob(`return ${await secure(options)}.stream("absent").to(print());`).run(CATCH_UP);
  expect(job).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
  expect(job.stderr).not.toMatch(new RegExp(`wrong-secret|${(await sharedKafka()).secure.password}`));
});

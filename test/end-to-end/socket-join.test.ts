import { expect, test } from "bun:test";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { exampleJob } from "../support/job.ts";

/** A text server with one reader at a time. */
async function serve() {
  const sockets = [];
  const server = createServer({ noDelay: true }, (socket) => sockets.push(socket.on("error", () => {})));
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return {
    sockets,
    address: `127.0.0.1:${server.address().port}`,
    send: (data) => new Promise((resolve) => sockets.at(-1).write(data, resolve)),
  };
}

async function start(parallelism: number, params = {}) {
  const [left, right] = [await serve(), await serve()];
  const file = exampleJob("socket-join");
  const job = file.start({ params: { LEFT: left.address, RIGHT: right.address, ...params }, parallelism });
  await job.until(() => expect([left.sockets.length, right.sockets.length]).toEqual([1, 1]));

  const rejected = () =>
    readFileSync(join(file.state, "rejected.jsonl"), "utf8").trim().split("\n").map(JSON.parse);
  return { left, right, job, rejected };
}

const PAIR = "1001---88.5---1652461702000---1001---2---1652461704000";
const LATER = "0,0,2022-05-13 17:10:00\n";

test.each([1, 3])(
  "at %d partitions, nothing fires until both sides have moved on, and it says which has not",
  async (parallelism) => {
    const { left, right, job, rejected } = await start(parallelism);
    await left.send(`1001,88.5,2022-05-13 17:08:22\n1002,1,2022-05-13 17:09:59\n${LATER}`);
    await right.send("1001,2,2022-05-13 17:08:24\n");

    await job.until(() =>
      expect(job.stderr).toContain(`socket ${right.address} holds it at 2022-05-13T17:08:23.999Z`),
    );
    expect(job.lines()).toEqual([]);

    await right.send("1002,1,2022-05-13 17:10:00\n");
    await job.until(() => expect(job.lines()).toEqual([PAIR]));

    await left.send("1001,7,2022-05-13 17:09:00\n");
    await job.until(() =>
      expect(rejected()).toMatchObject([{ kind: "late", at: "windowJoin-1", row: { amount: "7" } }]),
    );
    expect(await job.stop()).toBe(0);
    expect(job.lines()).toEqual([PAIR]);
  },
);

test("in sliding windows, a pair appears once for each window that it shares", async () => {
  const { left, right, job } = await start(3, { WINDOW: "sliding" });
  await left.send(`1001,88.5,2022-05-13 17:08:22\n2,1,2022-05-13 17:08:24\n${LATER}`);
  await right.send(`1001,2,2022-05-13 17:08:24\n2,1,2022-05-13 17:08:25\n${LATER}`);

  await job.until(() =>
    expect(job.lines().sort()).toEqual([PAIR, PAIR, "2---1---1652461704000---2---1---1652461705000"]),
  );
});

test("lines as people type them give the same result, and a bad one is set aside with its reason", async () => {
  const { left, right, job, rejected } = await start(1);
  const named = Buffer.from("订单,1,2022-05-13 17:08:30\n");

  await left.send(
    "\ufeff\r\n 1001 , 88.5 ,\t2022-05-13T17:08:22Z \r\n\n   \n1001,88.5\n1001,much,2022-05-13 17:08:22\n1001,1,13/05/2022\n",
  );
  await left.send(named.subarray(0, 2));
  await job.until(() => expect(rejected()).toHaveLength(3));
  await left.send(Buffer.concat([named.subarray(2), Buffer.from([0xff, 0x0a])]));
  await left.send(`${"x".repeat(17 * 2 ** 20)}\n${LATER}`);
  await right.send(`1001，2，2022-05-14T01:08:24+08:00\n${named}${LATER}`);

  await job.until(() =>
    expect(job.lines().sort()).toEqual([PAIR, "订单---1---1652461710000---订单---1---1652461710000"]),
  );
  expect(rejected().map(({ reason }) => reason)).toEqual([
    expect.stringContaining("expected three fields"),
    '"much" is not a number',
    expect.stringContaining('"13/05/2022" is not a time'),
    expect.stringContaining("not UTF-8"),
    expect.stringContaining("longer than the limit of 16 MB"),
  ]);
  expect(job.stderr).toContain('"much" is not a number');
});

test("a dropped connection is made again, and open windows are kept", async () => {
  const { left, right, job } = await start(1);
  left.sockets[0].end("1001,88.5,2022-05-13 17:08:22");
  await job.until(() => expect(left.sockets).toHaveLength(2));

  await left.send(LATER);
  await right.send(`1001,2,2022-05-13 17:08:24\n${LATER}`);
  await job.until(() => expect(job.lines()).toEqual([PAIR]));
  expect(job.stderr).toContain("the server closed the connection. Retrying.");
});

/** Takes real events from the server, damages one, and reads them as the reader does. */

import { afterAll, beforeAll, expect, test } from "bun:test";
import { crc32 } from "node:zlib";
import { parseSettings } from "../../../runtime/connectors/connection/settings.ts";
import { EVENT, EventReader } from "../../../runtime/connectors/mysql/binlog/event.ts";
import { streamLog } from "../../../runtime/connectors/mysql/binlog/stream.ts";
import { Cursor, Malformed } from "../../../runtime/connectors/mysql/cursor.ts";
import { PositionTracker } from "../../../runtime/connectors/mysql/follow/position-tracker.ts";
import { MySqlTables } from "../../../runtime/connectors/mysql/follow/tables.ts";
import { Transactions } from "../../../runtime/connectors/mysql/follow/transactions.ts";
import { parseGtids } from "../../../runtime/connectors/mysql/gtids.ts";
import { Server } from "../../../runtime/connectors/mysql/server.ts";
import { readJson } from "../../../runtime/connectors/mysql/values/json.ts";
import { propertySettings, seededRandom } from "../../support/random.ts";
import { started } from "./fixture.ts";
import { isMySql } from "./servers.ts";

/** Where an event's fields lie in its packet, which starts with one byte of its own. */
const AT = { type: 5, size: 10, nextOffset: 14, body: 20 };
const CHECKSUM_BYTES = 4;

const COLUMNS = {
  number: ["MEDIUMINT", "-5", /^-?\d+$/],
  large: ["BIGINT", "1 << 60", /^-?\d+$/],
  bits: ["BIT(40)", "77", /^\d+$/],
  price: ["DECIMAL(14,4)", "-12345.678", /^-?\d{1,10}\.\d{4}$/],
  ratio: ["DOUBLE", "0.1", /^[-+\d.e]+$/],
  day: ["DATE", "'2020-01-02'", /^\d{4}-(0\d|1[012])-[0-3]\d$/],
  span: ["TIME(3)", "'-10:00:01.5'", /^-?\d{2,3}:[0-5]\d:[0-5]\d(\.\d{1,6})?$/],
  moment: [
    "DATETIME(6)",
    "'2020-01-02 03:04:05.6'",
    /^\d{4}-(0\d|1[012])-[0-3]\dT[0-2]\d(:[0-5]\d){2}\.\d{6}$/,
  ],
  instant: ["TIMESTAMP(2) NULL", "'2020-01-02'", /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$/],
  label: ["ENUM('a', 'b')", "'b'", /^[ab]?$/],
  labels: ["SET('a', 'b')", "'a,b'", /^(a|b|a,b)?$/],
  code: ["CHAR(3) CHARACTER SET sjis", "'あ'", /^/],
  note: ["VARCHAR(400)", "REPEAT('x', 300)", /^/],
  data: ["BINARY(3)", "'a'", /^\d+,\d+,\d+$/],
  document: [
    "JSON",
    "JSON_OBJECT('a', JSON_ARRAY(1, 2.5, 1e0, 'text', DATE'2020-01-02', JSON_OBJECT('b', NULL)))",
    /^/,
  ],
};

let job: Awaited<ReturnType<typeof started>>;
let server: Server;
const packets: Buffer[] = [];
/** Each row that a table holds at some point of the undamaged log. */
const trueRows = new Set();

beforeAll(async () => {
  const columns = Object.entries(COLUMNS);
  const row = (id) => `(${id}, ${columns.map(([, [, literal]]) => literal)})`;
  const compression = isMySql ? "SESSION binlog_transaction_compression" : "GLOBAL log_bin_compress";

  job = await started(
    `CREATE TABLE t (id INT PRIMARY KEY, ${columns.map(([name, [type]]) => `${name} ${type}`)})`,
  );
  await job.stop();
  await job.execute(
    `INSERT INTO t VALUES ${row(1)}, ${row(2)}, ${row(3)}`,
    isMySql ? "SET binlog_row_value_options = PARTIAL_JSON" : "DO 0",
    "UPDATE t SET document = JSON_SET(document, '$.a[3]', 'new') WHERE id < 3",
    "XA START 'x'; DELETE FROM t WHERE id = 1; XA END 'x'; XA PREPARE 'x'; XA COMMIT 'x'",
    `SET ${compression} = ON; INSERT INTO t VALUES ${row(4)}; SET ${compression} = OFF`,
    "CREATE TABLE other (id INT)",
    "SET binlog_row_image = MINIMAL; UPDATE t SET number = 1 WHERE id = 2",
  );

  const { offset } = await job.logEnd();
  server = await Server.open(parseSettings("mysql", job.database.url, {}));
  for await (const batch of streamLog(server.settings, job.position, 0)) {
    packets.push(...batch.map((packet) => Buffer.from(packet.bytes(packet.remaining))));
    if (packets.at(-1).readUInt32LE(AT.nextOffset) === offset) {
      break;
    }
  }
  await read(packets, () => {
    for (const each of job.rows()) {
      trueRows.add(Bun.inspect(each));
    }
  });
});

afterAll(async () => {
  server.connection.close();
  await job[Symbol.asyncDispose]();
});

/** Gives "refused" for a clear error, "repaired" if a snapshot is due, and otherwise "read". */
async function read(log, afterEvent = () => {}) {
  job.rollBack();
  const tables = new MySqlTables(server, job, [{ table: "t", columns: undefined, from: "snapshot" }]);
  const transactions = new Transactions(
    tables,
    new PositionTracker(server.identity, job.position, parseGtids(server, "")),
  );
  const events = new EventReader();
  tables.resumeAt(job.position);
  await tables.reach(job.position, () => job.position);

  try {
    for (const packet of log) {
      await transactions.read(events.read(new Cursor(packet)));
      afterEvent();
    }
  } catch (error) {
    if (error instanceof Malformed) {
      return "refused";
    }
    throw error;
  }
  return tables.needsSnapshot ? "repaired" : "read";
}

/** Gives a packet the size and the checksum of what it now holds. */
function seal(content) {
  const packet = Buffer.concat([content, Buffer.alloc(CHECKSUM_BYTES)]);
  packet.writeUInt32LE(packet.length - 1, AT.size);
  packet.writeUInt32LE(crc32(packet.subarray(1, content.length)), content.length);
  return packet;
}

/** Logs in which `damage` has had one packet, and a source of whole numbers below a limit. */
function* damagedLogs(runs, damage) {
  const { seed, numRuns } = propertySettings(runs);
  const random = seededRandom(seed);
  const below = (limit) => Math.floor(random() * limit);
  const first = packets.findIndex((packet) => packet[AT.type] === EVENT.formatDescription) + 1;

  for (let run = 0; run < numRuns; run++) {
    const index = first + below(packets.length - first);
    yield packets.with(index, damage(Buffer.from(packets[index]), below));
  }
}

test("the undamaged log is read", async () => {
  expect(await read(packets)).toBe("read");
  expect(job.rows().map(({ id }) => id)).toContainAllValues([2, 3, 4]);
});

test("any flipped bit is caught by the checksum", async () => {
  const flip = (packet, below) => {
    packet[1 + below(packet.length - 1)] ^= 1 << below(8);
    return packet;
  };

  for (const log of damagedLogs(200, flip)) {
    expect(await read(log)).toBe("refused");
  }
});

test("an event that is cut short under a right checksum never gives a wrong row", async () => {
  const cut = (packet, below) =>
    seal(packet.subarray(0, AT.body + below(packet.length - AT.body - CHECKSUM_BYTES)));
  const outcomes = new Set();

  for (const log of damagedLogs(500, cut)) {
    outcomes.add(await read(log));
    expect(job.rows().filter((row) => !trueRows.has(Bun.inspect(row)))).toEqual([]);
  }
  expect(outcomes).toContain("refused");
});

test("an event that is altered under a right checksum gives a clear error, a repair or possible values", async () => {
  const alter = (packet, below) => {
    for (let count = 1 + below(3); count > 0; count--) {
      const place =
        below(20) === 0 ? AT.type : AT.body + below(Math.min(packet.length - AT.body, 8 << below(8)));
      packet[place] = [0, 0xff, 0xfe, below(256), below(256), packet[place] ^ (1 << below(8))][below(6)];
    }
    return seal(packet.subarray(0, -CHECKSUM_BYTES));
  };
  const outcomes = new Set();

  for (const log of damagedLogs(1500, alter)) {
    const outcome = await read(log);
    outcomes.add(outcome);

    for (const row of outcome === "read" ? job.rows() : []) {
      const impossible = Object.keys(COLUMNS).filter(
        (name) => row[name] !== null && !COLUMNS[name][2].test(String(row[name])),
      );
      expect(impossible.map((name) => [name, row[name]])).toEqual([]);
    }
  }
  expect([...outcomes]).toContainAllValues(["read", "refused", "repaired"]);
});

test("a JSON value whose entries share their bytes is refused before it can grow", () => {
  const ARRAY = 2;
  let value = Buffer.of(0, 0, 4, 0);
  for (let depth = 0; depth < 60; depth++) {
    const head = Buffer.of(2, 0, 0, 0, ARRAY, 10, 0, ARRAY, 10, 0);
    head.writeUInt16LE(head.length + value.length, 2);
    value = Buffer.concat([head, value]);
  }

  const document = new Cursor(Buffer.concat([Buffer.of(ARRAY), value]));

  expect(() => readJson(document, document.remaining)).toThrow(Malformed);
});

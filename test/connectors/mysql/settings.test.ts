import { describe, expect, test } from "bun:test";
import { execFileSync } from "node:child_process";
import { JobError } from "../../../runtime/errors.ts";
import { fixture, TABLE } from "./fixture.ts";
import { startServer } from "./servers.ts";

const REPLICATION = "REPLICATION SLAVE, REPLICATION CLIENT ON *.*";

/** The message with which `check` refuses the job. */
async function refusal(job, overrides = {}) {
  const error = await job
    .reader(overrides)
    .check(undefined)
    .catch((thrown) => thrown);

  expect(error).toBeInstanceOf(JobError);
  expect(error.kind).toBe("settings");
  expect(error.message).not.toContain(new URL(overrides.url ?? job.database.url).password);
  return error.message;
}

test("SELECT and the two replication grants are enough, and nothing is written", async () => {
  await using job = await fixture();
  const url = await job.user(REPLICATION, "SELECT ON t");
  const before = await job.logEnd();

  await job.reader({ url }).check(undefined);
  await job.start({ url });
  expect(await job.logEnd()).toEqual(before);
  await job.apply("INSERT INTO t VALUES (3, 30)", "CREATE INDEX i ON t (v)", "ALTER TABLE t ADD c INT");

  await job.expectRowsOf();
  expect(job.repairs).toHaveLength(1);
});

describe("the message names the fix for", () => {
  test("a wrong password", async () => {
    await using job = await fixture();
    const url = job.database.url.replace(/:\w+@/, ":hunter3@");

    expect(await refusal(job, { url })).toMatch(
      /refused the login of "root". Check the user and the password/,
    );
  });

  test("a missing database, table, column or match", async () => {
    await using job = await fixture();

    expect(await refusal(job, { url: `${job.database.url}_x` })).toMatch(/there is no database "\w+_x"/);
    expect(await refusal(job, { tables: ["u"] })).toMatch(/\.u: there is no such table on 127/);
    expect(await refusal(job, { tables: [{ table: "t", columns: ["w"] }] })).toMatch(
      /no column "w".* It has id, v\./,
    );
    expect(await refusal(job, { tables: [/^u/] })).toMatch(/no table on .* matches \/\^u\//);
  });

  test.each([
    [["SELECT ON t"], "GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO 'user_"],
    [["SELECT ON t", "REPLICATION CLIENT ON *.*"], "GRANT REPLICATION SLAVE, REPLICATION CLIENT"],
    [[REPLICATION], "may not use the database"],
    [[REPLICATION, "SELECT ON parent"], "`.`t` TO 'user_"],
    [[REPLICATION, "SELECT (id) ON t"], "`.`t` TO 'user_"],
    [[REPLICATION, "SELECT ON t"], "whose changes cascade to"],
  ])("a user with only %j", async (grants, fix) => {
    await using job = await fixture(`CREATE TABLE parent (id INT PRIMARY KEY);
      CREATE TABLE t (id INT PRIMARY KEY, v INT, FOREIGN KEY (v) REFERENCES parent (id) ON DELETE CASCADE)`);

    expect(await refusal(job, { url: await job.user(...grants) })).toContain(fix);
  });

  test.each([
    ["CREATE VIEW t AS SELECT 1", "this is a view"],
    ["CREATE TABLE t (id INT) ENGINE = MyISAM", "ENGINE = InnoDB"],
    ["CREATE TABLE t (v TEXT CHARACTER SET big5)", 'column "v" has the character set big5'],
  ])("%s", async (sql, fix) => {
    await using job = await fixture(sql);

    expect(await refusal(job)).toContain(fix);
  });

  test("a binlog that is off", async () => {
    const server = await startServer({ settings: { log_bin: null, skip_log_bin: true } });
    try {
      await using job = await fixture(TABLE, { server });

      expect(await refusal(job)).toMatch(/the binlog is off on .* Set log_bin/);
    } finally {
      await server.remove();
    }
  });

  test("a binlog that lacks rows, columns or the database, and a certificate that is not the server's", async () => {
    const pem = selfSignedCertificate();
    const settings = { binlog_format: "MIXED", binlog_row_image: "MINIMAL", binlog_ignore_db: "hidden" };
    const server = await startServer({
      settings: { ...settings, ssl_cert: "tls.pem", ssl_key: "tls.pem" },
      files: { "tls.pem": pem },
    });
    try {
      await using job = await fixture(`${TABLE} CREATE DATABASE hidden; CREATE TABLE hidden.t LIKE t`, {
        server,
      });

      expect(await refusal(job)).toMatch(/binlog_format is "MIXED" on .* binlog_format = 'ROW'/);
      await job.execute("SET GLOBAL binlog_format = ROW");
      expect(await refusal(job)).toMatch(/binlog_row_image is "MINIMAL" on .* binlog_row_image = 'FULL'/);
      await job.execute("SET GLOBAL binlog_row_image = FULL");
      expect(await refusal(job, { tables: ["hidden.t"] })).toContain('binlog_ignore_db keeps "hidden" out');

      const ca = pem.slice(pem.indexOf("-----BEGIN CERTIFICATE"));
      expect(await refusal(job, { options: { tls: true } })).toContain("sslrootcert=FILE");
      expect(await refusal(job, { options: { tls: { ca, servername: "other.test" } } })).toContain(
        "certificate",
      );
      await job.start({ options: { tls: { ca } } });
      await job.apply("DELETE FROM t WHERE id = 1");
      expect(job.rows()).toEqual([{ id: 2, v: 20 }]);
    } finally {
      await server.remove();
    }
  });
});

/** A key and a certificate for the loopback address, in one text. */
function selfSignedCertificate() {
  const request =
    "req -x509 -newkey rsa:2048 -nodes -days 1 -keyout - -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
  return execFileSync("openssl", request.split(" "), {
    encoding: "utf8",
    stdio: ["ignore", "pipe", "ignore"],
  });
}

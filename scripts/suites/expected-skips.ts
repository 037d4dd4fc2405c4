/** The tests that may skip themselves, and why. Any other skip fails the run, so that no test goes unrun unnoticed. */

import type { TestResult } from "./report.ts";
import type { SuiteName } from "./suites.ts";

interface ExpectedSkip {
  readonly reason: string;
  readonly suites: readonly SuiteName[];
  /** Parts of the tests' names, or of the names of their `describe` blocks. */
  readonly tests: readonly string[];
}

const ON_MARIADB: readonly SuiteName[] = ["quick", "slow"];
const ON_MYSQL: readonly SuiteName[] = ["mysql-gtid", "mysql"];

const EXPECTED_SKIPS: readonly ExpectedSkip[] = [
  {
    reason: "needs real MySQL, where the mysql suite runs it",
    suites: ON_MARIADB,
    tests: [
      "with JSON logged as edits",
      "a write that stays in another database costs nothing",
      "caching_sha2_password works without TLS",
      "binary JSON is printed as the server prints it",
      "MySQL's public key is fetched only where that is allowed",
      "a compressed transaction that is too large to unpack",
    ],
  },
  {
    reason: "needs MariaDB or PostgreSQL, where the quick or the slow suite runs it",
    suites: ON_MYSQL,
    tests: [
      "a system-versioned table shows only its current rows",
      "on PostgreSQL the job's rows equal SELECT",
    ],
  },
  {
    reason: "needs tagged GTIDs, which the mysql-gtid suite has from MySQL 8.3",
    suites: process.env.LIVEJOIN_TEST_MYSQL_VERSION ? ["quick", ...ON_MYSQL] : ["quick", "mysql"],
    tests: ["tagged GTIDs and holes are kept"],
  },
  {
    reason: "needs GTIDs, which the mysql-gtid suite has",
    suites: ["mysql"],
    tests: ["that is promoted is followed by GTID", "is followed if it is level"],
  },
  {
    reason: "needs MySQL without GTIDs, where the mysql suite runs it",
    suites: ["slow", "mysql-gtid"],
    tests: ["is refused without GTIDs", "the log holds rows that a savepoint undid"],
  },
  {
    reason: "MySQL logs cascades itself from version 9.6",
    suites: process.env.LIVEJOIN_TEST_MYSQL_VERSION ? ON_MYSQL : [],
    tests: ["a cascade costs a snapshot when"],
  },
  {
    reason: "needs a newer PostgreSQL than the one installed",
    suites: ["quick"],
    tests: [
      "a publication with a row filter or a column list",
      "a stored one is read from the log",
      "a virtual one in a full identity is unsafe to publish",
    ],
  },
  {
    reason: "reads the peak of memory from Linux's /proc",
    suites: process.platform === "linux" ? [] : ["slow"],
    tests: ["to the peak of memory", "a very large group with min and max"],
  },
];

/** Why a test may skip itself in a suite, or undefined if it may not. */
export function reasonToSkip(suite: SuiteName, test: TestResult): string | undefined {
  return EXPECTED_SKIPS.find(
    ({ suites, tests }) => suites.includes(suite) && tests.some((part) => test.name.includes(part)),
  )?.reason;
}

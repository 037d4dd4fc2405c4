/** The test suites: what each needs installed, which files it has, and which of those `.ci/run` runs. */

import { globSync } from "node:fs";
import { join } from "node:path";
import { BROKER_POM } from "../../test/support/kafka/broker.ts";
import { ensureJars } from "../../test/support/kafka/jars.ts";
import { CHROMIUM, PGBOUNCER, PROMTOOL } from "../../test/support/tools.ts";
import { ensureInstalled } from "../servers/install/ensure.ts";
import { installMySql } from "../servers/mysql.ts";

/** The repository's folder. All paths here are relative to it. */
export const ROOT = join(import.meta.dirname, "../..");

/** The name by which the command line and the list of expected skips know a suite. */
export type SuiteName = "quick" | "slow" | "mysql-gtid" | "mysql" | "cluster";

/** Test files that run in one process. */
export interface Suite {
  readonly name: SuiteName;
  readonly files: readonly string[];
  /** The files that `.ci/run` runs. */
  readonly slice: readonly string[];
  /** A script of package.json that runs exactly these files. */
  readonly script?: string;
  readonly env?: Readonly<Record<string, string>>;
  /** Installs what the tests need beside PostgreSQL and MariaDB, so that no test's time limit has to cover that. */
  install?(): void;
}

const ALL_FILES = globSync("test/**/*.test.ts", { cwd: ROOT }).sort();

/** The test files whose paths below `test/` start with one of `prefixes`. A prefix that matches none is an error. */
function testFiles(...prefixes: readonly string[]): string[] {
  return prefixes.flatMap((prefix) => {
    const files = ALL_FILES.filter((file) => file.startsWith(`test/${prefix}`));
    if (files.length === 0) {
      throw new Error(
        `No test file starts with test/${prefix}. Correct the list in ${import.meta.filename}.`,
      );
    }
    return files;
  });
}

const SLOW = testFiles("slow/");
const CLUSTER = testFiles("cluster/");
const QUICK = ALL_FILES.filter((file) => !SLOW.includes(file) && !CLUSTER.includes(file));

/** The other suites run these on MariaDB. */
const MYSQL = testFiles(
  "connectors/mysql/",
  "connectors/sql-sink/",
  "slow/capture/",
  "slow/cli/",
  "slow/comparison/",
  "slow/mysql-outages",
  "slow/mysql-servers",
  "slow/sinks/",
  "slow/typing/",
);

/** These take minutes, so they run only on MySQL's default settings, which have no GTIDs. */
const LONG_MYSQL = testFiles("slow/connections/", "slow/mysql-collations", "slow/mysql-volume");

function installRealMySql(): void {
  installMySql(process.env.LIVEJOIN_TEST_MYSQL_VERSION);
}

/** Every suite, in the order in which they run. */
export const SUITES: readonly Suite[] = [
  { name: "quick", files: QUICK, slice: QUICK, script: "test" },
  {
    name: "slow",
    files: SLOW,
    slice: testFiles(
      "slow/conformance/json-lines",
      "slow/failure-points",
      "slow/tutorial",
      "slow/package",
      "slow/page.",
      "slow/state/kills",
      "slow/typing/upgrade",
    ),
    install(): void {
      for (const tool of [CHROMIUM, PGBOUNCER, PROMTOOL]) {
        ensureInstalled(tool);
      }
    },
  },
  {
    name: "mysql-gtid",
    files: MYSQL,
    slice: testFiles("connectors/mysql/job", "connectors/mysql/position"),
    env: { LIVEJOIN_TEST_MYSQL: "gtid" },
    install: installRealMySql,
  },
  {
    name: "mysql",
    files: [...MYSQL, ...LONG_MYSQL],
    slice: testFiles("connectors/mysql/values", "connectors/sql-sink/changes"),
    env: { LIVEJOIN_TEST_MYSQL: "plain" },
    install: installRealMySql,
  },
  {
    name: "cluster",
    files: CLUSTER,
    slice: testFiles("cluster/kafka-sink", "cluster/scale-out/fencing"),
    install: () => ensureJars(BROKER_POM),
  },
];

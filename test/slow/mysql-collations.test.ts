import { expect, test } from "bun:test";
import { parseSettings } from "../../runtime/connectors/connection/settings.ts";
import { learnCollation } from "../../runtime/connectors/mysql/collation/learn.ts";
import { Server } from "../../runtime/connectors/mysql/server.ts";
import { disagreements, textPairs } from "../connectors/mysql/random-texts.ts";
import { isMySql, sharedServer } from "../connectors/mysql/servers.ts";

const NAMES = isMySql
  ? "SELECT collation_name AS name FROM information_schema.collations"
  : "SELECT full_collation_name AS name FROM information_schema.collation_character_set_applicability";

/** Those that must not be refused. */
const COMMON =
  /^latin1_|^(utf|ucs)[^_]+_((general|unicode|unicode_520)_(nopad_)?ci|(nopad_|0900_)?bin|(0900|uca1400)_(nopad_)?a._c.)$/;

/** The others repeat these in further encodings and languages, and take minutes. `COLLATIONS=.` takes them all. */
const CHOSEN = new RegExp(
  process.env.COLLATIONS ??
    "^(?!utf|ucs)|^utf8mb4_(?!.*(0900|uca1400))|^utf8mb4_(0900|uca1400)_(nopad_)?(a._c.|bin)$|_(bin|general_ci)$",
);

test("each collation of the server is either reproduced or refused", async () => {
  const database = await (await sharedServer()).createDatabase();
  const server = await Server.open(parseSettings("mysql", database.url, {}));
  const { connection } = server;
  const pairs = await textPairs(2000);
  const wrong = [];
  const refused = [];

  try {
    const names = (await connection.query(NAMES)).map(({ name }) => name).filter((name) => CHOSEN.test(name));
    expect(names).not.toBeEmpty();

    for (const name of names) {
      const weights = await learnCollation(server, name);
      if (weights === undefined) {
        refused.push(name);
      } else {
        const found = await disagreements(connection, name, weights, pairs);
        wrong.push(...found.slice(0, 1).map((pair) => ({ name, ...pair })));
      }
    }
  } finally {
    connection.close();
    await database.drop();
  }

  expect(wrong).toEqual([]);
  expect(refused.filter((name) => COMMON.test(name))).toEqual([]);
}, 1_800_000);

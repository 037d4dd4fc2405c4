import { afterAll, expect, test } from "bun:test";
import { pack, unpack } from "msgpackr";
import { parseSettings } from "../../../runtime/connectors/connection/settings.ts";
import { learnCollation } from "../../../runtime/connectors/mysql/collation/learn.ts";
import { Server } from "../../../runtime/connectors/mysql/server.ts";
import { collationOf } from "../../../runtime/data/comparison/collation.ts";
import { disagreements, textPairs } from "./random-texts.ts";
import { isMySql, sharedServer } from "./servers.ts";

const REPRODUCED = [
  "utf8mb4_bin",
  "utf8mb4_general_ci",
  "utf8mb4_unicode_520_ci",
  "utf8mb3_unicode_ci",
  "latin1_swedish_ci",
  "latin1_german2_ci",
  "latin1_bin",
  "cp1251_general_ci",
  ...(isMySql
    ? ["utf8mb4_0900_ai_ci", "utf8mb4_0900_as_ci", "utf8mb4_0900_as_cs", "utf8mb4_0900_bin"]
    : [
        "utf8mb4_uca1400_ai_ci",
        "utf8mb4_uca1400_nopad_ai_cs",
        "utf8mb4_nopad_bin",
        "latin1_swedish_nopad_ci",
      ]),
];

const REFUSED = [
  "utf8mb3_czech_ci",
  "latin2_czech_cs",
  "tis620_thai_ci",
  "sjis_japanese_ci",
  "binary",
  "utf8mb4_unheard_of_ci",
  "unheard_of_ci",
  "latin1_`'",
  isMySql ? "utf8mb4_ja_0900_as_cs" : "utf8mb3_myanmar_ci",
];

const database = await (await sharedServer()).createDatabase();
const catalog = await Server.open(parseSettings("mysql", database.url, {}));
const { connection } = catalog;
const pairs = await textPairs(3000);

afterAll(async () => {
  connection.close();
  await database.drop();
});

test.each(REPRODUCED)("the stored weights of %s compare random texts as the server does", async (name) => {
  const stored = pack(structuredClone(await learnCollation(catalog, name)));

  expect(stored.length).toBeLessThan(200_000);
  expect(await disagreements(connection, name, unpack(stored), pairs)).toEqual([]);
});

test.each(REFUSED)("%s is refused", async (name) => {
  expect(await learnCollation(catalog, name)).toBeUndefined();
});

test("a user with no grant at all can learn a collation", async () => {
  const user = `nobody_${database.name}`.slice(0, 32);
  await database.query(`CREATE USER '${user}'@'%' IDENTIFIED BY 'hunter2'`);
  const settings = parseSettings("mysql", database.url.replace(/\/\/.*@/, `//${user}:hunter2@`), {});
  const server = await Server.open(settings, { withoutDatabase: true });

  try {
    const { key } = collationOf(await learnCollation(server, "latin1_swedish_ci"));
    expect(key("Café ")).toBe("cafe");
  } finally {
    server.connection.close();
  }
});

import { Buffer } from "node:buffer";
import { type MySqlConnection, quote } from "../connection.ts";
import type { Server } from "../server.ts";

/** Keeps a statement far below any usual `max_allowed_packet`. */
const STATEMENT_BYTES = 512 * 1024;
/** MySQL puts two zero bytes between the levels of a weight string. */
const LEVEL_SEPARATOR = "0000";
const MARIADB_LEVELS = [1, 2, 3];

/** A text's weights at each level. */
export type TextWeights = readonly (readonly number[])[];

export type Pair = readonly [string, string];

/** Asks a server how it weighs and compares texts under one collation. It needs no grant, and changes no setting. */
export class CollationProbe {
  readonly isMariaDb: boolean;
  readonly #connection: MySqlConnection;
  readonly #characterSet: string;
  readonly #collation: string;
  /** MariaDB's weight strings have no separator between levels, so each level is fetched with its own clause. */
  #levelClauses = [""];
  #hasSeparators = false;
  #weightBytes = 1;

  /** Finds out how the server lays out the collation's weight strings. */
  static async open(server: Server, characterSet: string, collation: string): Promise<CollationProbe> {
    const probe = new CollationProbe(server, characterSet, collation);
    await probe.#learnLayout();
    return probe;
  }

  private constructor({ connection, isMariaDb }: Server, characterSet: string, collation: string) {
    this.isMariaDb = isMariaDb;
    this.#connection = connection;
    this.#characterSet = quote(characterSet);
    this.#collation = quote(collation);
  }

  async weigh(texts: readonly string[]): Promise<TextWeights[]> {
    const rows = await this.#weightStrings(texts, this.#levelClauses);

    return rows.map((row) => {
      const levels = this.#hasSeparators ? splitLevels(row[0] ?? "") : row;
      return levels.map((level) => parseWeights(level, this.#weightBytes));
    });
  }

  /** The order of each pair: -1, 0 or 1. */
  async compare(pairs: readonly Pair[]): Promise<number[]> {
    const rows = await this.#select([`STRCMP(${this.#text("a")}, ${this.#text("b")})`], pairs);
    return rows.map(([order]) => Number(order));
  }

  /** Each text as it comes back from the character set, with "?" for a character that the set lacks. */
  async roundTrip(texts: readonly string[]): Promise<string[]> {
    const rows = await this.#select(
      [`HEX(CONVERT(${this.#text("a")} USING utf8mb4))`],
      texts.map((text) => [text]),
    );
    return rows.map(([hex = ""]) => Buffer.from(hex, "hex").toString());
  }

  async #learnLayout(): Promise<void> {
    const clauses = this.isMariaDb ? MARIADB_LEVELS.map((level) => ` LEVEL ${level}`) : [];
    const [empty = [], space = []] = await this.#weightStrings(["", " "], ["", ...clauses]);
    const [whole = "", ...levels] = space;

    this.#hasSeparators = /^(0000)+$/.test(empty[0] ?? "");
    // For a level that the collation lacks, MariaDB gives nothing, or repeats the last one that it has.
    const present = clauses.filter((_, index) => levels[index] !== "" && levels[index] !== levels[index - 1]);
    if (present.length > 1) {
      this.#levelClauses = present;
    }

    const first = this.#hasSeparators ? splitLevels(whole)[0] : (levels[0] ?? whole);
    this.#weightBytes = Math.max(1, (first ?? "").length / 2);
  }

  #weightStrings(texts: readonly string[], clauses: readonly string[]): Promise<string[][]> {
    return this.#select(
      clauses.map((clause) => `HEX(WEIGHT_STRING(${this.#text("a")}${clause}))`),
      texts.map((text) => [text]),
    );
  }

  #text(column: "a" | "b"): string {
    const unicode = `CONVERT(UNHEX(${column}) USING utf8mb4)`;
    return `CONVERT(${unicode} USING ${this.#characterSet}) COLLATE ${this.#collation}`;
  }

  /** Evaluates expressions over the columns `a` and `b`, which hold each input's texts in hexadecimal. */
  async #select(expressions: readonly string[], inputs: readonly (readonly string[])[]): Promise<string[][]> {
    const columns = expressions.map((expression, index) => `${expression} AS c${index}`).join(", ");
    const results: string[][] = [];

    for (const json of jsonBatches(inputs)) {
      const rows = await this.#connection.query(
        `SELECT n, ${columns} FROM JSON_TABLE('${json}', '$[*]' COLUMNS (n FOR ORDINALITY,
           a TEXT CHARACTER SET ascii PATH '$[0]', b TEXT CHARACTER SET ascii PATH '$[1]')) AS texts`,
      );

      const start = results.length;
      for (const row of rows) {
        results[start + Number(row.n) - 1] = expressions.map((_, index) => row[`c${index}`] ?? "");
      }
    }
    return results;
  }
}

/** The inputs as JSON arrays that each fit in a statement. Hexadecimal needs no escaping, in JSON or in SQL. */
function* jsonBatches(inputs: readonly (readonly string[])[]): Generator<string> {
  let batch = "";

  for (const texts of inputs) {
    batch += `,${JSON.stringify(texts.map((text) => Buffer.from(text).toString("hex")))}`;
    if (batch.length > STATEMENT_BYTES) {
      yield `[${batch.slice(1)}]`;
      batch = "";
    }
  }

  if (batch !== "") {
    yield `[${batch.slice(1)}]`;
  }
}

function splitLevels(hex: string): string[] {
  const levels: string[] = [];
  let start = 0;

  for (let at = hex.indexOf(LEVEL_SEPARATOR); at >= 0; at = hex.indexOf(LEVEL_SEPARATOR, at + 1)) {
    // A match that is not aligned is the end of one weight and the start of the next.
    if (at % LEVEL_SEPARATOR.length === 0) {
      levels.push(hex.slice(start, at));
      start = at + LEVEL_SEPARATOR.length;
    }
  }
  return [...levels, hex.slice(start)];
}

function parseWeights(hex: string, weightBytes: number): number[] {
  const bytes = Buffer.from(hex, "hex");
  const weights: number[] = [];

  for (let offset = 0; offset + weightBytes <= bytes.length; offset += weightBytes) {
    let weight = 0;
    for (let index = offset; index < offset + weightBytes; index++) {
      weight = weight * 256 + (bytes[index] as number);
    }
    weights.push(weight);
  }
  return weights;
}

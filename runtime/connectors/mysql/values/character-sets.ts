/**
 * Decodes text in any character set exactly as the server would convert it. The server's tables for
 * non-Unicode sets differ from the standard ones, and between servers, so the mapping is fetched from the
 * server.
 */

import { Buffer } from "node:buffer";
import { type MySqlConnection, quote } from "../connection.ts";
import { QUESTION_MARK, type TextReader, unicodeReader } from "./text.ts";

/** In the Japanese EUC sets this byte starts a three-byte character. No other listed set has one that long. */
const THREE_BYTE_LEAD = 0x8f;
const LONGEST_CHARACTER = 3;
const BYTES = Array.from({ length: 256 }, (_, byte) => `SELECT ${byte} AS n`).join(" UNION ALL ");

export interface CharacterSet {
  /** Used for both the snapshot and the log, so that they cannot differ. */
  readonly read: TextReader;
  /** Whether some character has two encodings, so that two different keys can decode to the same text. */
  readonly hasDuplicateEncodings: boolean;
}

/** The character sets of one server, fetched on first use. */
export class CharacterSets {
  readonly #connection: MySqlConnection;
  readonly #known = new Map<string, Promise<CharacterSet | undefined>>();
  readonly #namesByCollation = new Map<number, string>();

  constructor(connection: MySqlConnection) {
    this.#connection = connection;
  }

  /** Returns undefined for binary data, and for a set that is too large to list. */
  async get(name: string | null): Promise<CharacterSet | undefined> {
    if (name === null || name === "binary") {
      return undefined;
    }

    return await this.#known.getOrInsertComputed(name, () => this.#learn(name));
  }

  /** The name of the set of the collation with this id. MariaDB does not list its newest ones, which are for Unicode. */
  async nameOf(collation: number): Promise<string> {
    if (!this.#namesByCollation.has(collation)) {
      const sql = "SELECT character_set_name AS name FROM information_schema.collations WHERE id = ?";
      const [row] = await this.#connection.query(sql, [collation]);
      this.#namesByCollation.set(collation, row?.name ?? "binary");
    }
    return this.#namesByCollation.get(collation) as string;
  }

  async #learn(name: string): Promise<CharacterSet | undefined> {
    const read = unicodeReader(name);
    if (read !== undefined) {
      return { read, hasDuplicateEncodings: false };
    }

    const sql = "SELECT maxlen AS bytes FROM information_schema.character_sets WHERE character_set_name = ?";
    const [row] = await this.#connection.query(sql, [name]);
    const longest = Number(row?.bytes);
    if (!(longest <= LONGEST_CHARACTER)) {
      return undefined;
    }

    const rows = await this.#connection.query(listCharacters(name, longest));
    const units = new Map(rows.map(({ code, unit }) => [Number(code), Number(unit)]));
    const defined = [...units.values()].filter((unit) => unit !== QUESTION_MARK);
    return {
      read: tableReader(units, longest),
      hasDuplicateEncodings: new Set(defined).size < defined.length,
    };
  }
}

/** A query that lists each character's bytes, as a big-endian number, with its UTF-16 code unit. */
function listCharacters(name: string, longest: number): string {
  const pairs = "a.n * 256 + b.n FROM bytes a, bytes b WHERE a.n >= 128";
  const codes = [
    "SELECT n AS code FROM bytes",
    `SELECT ${pairs}`,
    `SELECT ${THREE_BYTE_LEAD << 16} + ${pairs}`,
  ];
  const character = `CONVERT(CHAR(code) USING ${quote(name)})`;

  return `WITH bytes AS (${BYTES}), codes AS (${codes.slice(0, longest).join(" UNION ALL ")})
    SELECT code AS code, CONV(HEX(CONVERT(${character} USING utf16)), 16, 10) AS unit FROM codes
    WHERE HEX(${character}) = HEX(CHAR(code)) AND CHAR_LENGTH(${character}) = 1`;
}

function tableReader(units: ReadonlyMap<number, number>, longest: number): TextReader {
  const lengths = new Uint8Array(256).fill(1);
  const singles = Uint16Array.from(lengths, (_, byte) => units.get(byte) ?? QUESTION_MARK);
  for (const code of units.keys()) {
    if (code > 0xffff) {
      lengths[code >> 16] = longest;
    } else if (code > 0xff) {
      lengths[code >> 8] = 2;
    }
  }

  return (cursor, length) => {
    const { buffer } = cursor;
    const text = Buffer.allocUnsafe(2 * length);
    let written = 0;

    for (let offset = cursor.take(length); offset < cursor.offset; ) {
      const first = buffer[offset] ?? 0;
      const size = Math.min(lengths[first] ?? 1, cursor.offset - offset);
      const unit = size === 1 ? singles[first] : units.get(buffer.readUIntBE(offset, size));

      written = text.writeUInt16LE(unit ?? QUESTION_MARK, written);
      offset += unit === undefined ? 1 : size;
    }
    return text.toString("utf16le", 0, written);
  };
}

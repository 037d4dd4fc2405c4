import type { MySqlTableName } from "../catalog/names.ts";
import type { SqlToken } from "./tokens.ts";

const PLACEHOLDERS = { name: "`name`", text: "'text'" } as const;

/** Reads a sequence of SQL tokens from front to back. */
export class TokenReader {
  readonly #tokens: readonly SqlToken[];
  #index = 0;

  constructor(tokens: Iterable<SqlToken>) {
    this.#tokens = [...tokens];
  }

  /** The remaining tokens as text for regular expressions: words in upper case, and placeholders for quoted tokens. */
  get outline(): string {
    return this.#tokens.slice(this.#index).map(outlineOf).join(" ");
  }

  /** Consumes these words and symbols if they all come next, and returns whether they did. */
  accept(...expected: readonly string[]): boolean {
    const isNext = expected.every((word, ahead) => outlineOf(this.#tokens[this.#index + ahead]) === word);
    if (isNext) {
      this.#index += expected.length;
    }
    return isNext;
  }

  /** Consumes IF EXISTS or IF NOT EXISTS, if one comes next. */
  skipExistenceTest(): void {
    if (!this.accept("IF", "EXISTS")) {
      this.accept("IF", "NOT", "EXISTS");
    }
  }

  /** Advances past the first occurrence of any of these words, and returns it. Does not move if there is none. */
  skipPast(...words: readonly string[]): string | undefined {
    const found = this.#tokens.findIndex(
      (token, index) => index >= this.#index && words.includes(outlineOf(token)),
    );
    if (found < 0) {
      return undefined;
    }

    this.#index = found + 1;
    return outlineOf(this.#tokens[found]);
  }

  /** Consumes the next token as a name. Returns "" for a symbol, or at the end. */
  name(): string {
    const token = this.#tokens[this.#index++];
    return token === undefined || token.kind === "symbol" ? "" : token.value;
  }

  /** Consumes a table name, which is in `database` unless it is qualified. */
  tableName(database: string): MySqlTableName {
    const first = this.name();
    return this.accept(".") ? { database: first, table: this.name() } : { database, table: first };
  }

  /** Consumes the remaining tokens, split at top-level commas. Stops at an unmatched closing parenthesis. */
  list(): TokenReader[] {
    const items: SqlToken[][] = [[]];
    let depth = 0;

    for (const token of this.#tokens.slice(this.#index)) {
      this.#index++;
      const symbol = token.kind === "symbol" ? token.value : "";
      if (symbol === "(") {
        depth++;
      }
      if (symbol === ")" && --depth < 0) {
        break;
      }

      if (symbol === "," && depth === 0) {
        items.push([]);
      } else {
        items.at(-1)?.push(token);
      }
    }
    return items.map((item) => new TokenReader(item));
  }

  /** Consumes the list in the next pair of parentheses. */
  bracketed(): TokenReader[] {
    return this.skipPast("(") ? this.list() : [];
  }

  /** An independent reader at the same position. */
  fork(): TokenReader {
    return new TokenReader(this.#tokens.slice(this.#index));
  }
}

function outlineOf(token: SqlToken | undefined): string {
  if (token === undefined) {
    return "";
  }
  return token.kind === "name" || token.kind === "text"
    ? PLACEHOLDERS[token.kind]
    : token.value.toUpperCase();
}

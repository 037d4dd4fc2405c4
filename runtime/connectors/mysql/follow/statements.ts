import { isAscii, isUtf8 } from "node:buffer";
import type { Query } from "../binlog/query.ts";
import type { Server } from "../server.ts";
import { isHarmless } from "../statements/alterations.ts";
import { type Effect, effectsOf } from "../statements/effects.ts";
import { textReader } from "../values/text.ts";
import { type FollowedTable, type FollowedTables, isFollowing } from "./tables.ts";

/** What a statement can do to its transaction. */
export interface Actions {
  undo(): void;
  truncate(table: FollowedTable): Promise<void>;
}

/** Decides what a statement in the log means for each table: nothing, deletes, or a new snapshot. */
export class Statements {
  readonly #server: Server;
  readonly #tables: FollowedTables;
  readonly #characterSets = new Map<number, string>();

  constructor(server: Server, tables: FollowedTables) {
    this.#server = server;
    this.#tables = tables;
  }

  async apply(query: Query, place: string, actions: Actions): Promise<void> {
    const sql = await this.#decode(query);
    if (sql === undefined) return this.#tables.invalidateAll(`the statement at ${place} cannot be read`);
    if (/^(RELEASE )?SAVEPOINT /.test(sql)) return;
    if (/^ROLLBACK TO /.test(sql)) return actions.undo();

    // The rest of the text can hold values or passwords, so it is never shown.
    const verb = /^\s*([a-z]+)\b/i.exec(sql)?.[1]?.toUpperCase() ?? "a statement";
    const reason = `${verb} at ${place} may have changed it without logging rows`;

    for (const effect of effectsOf(sql, query.database, query)) {
      const mayBeTemporary = effect.kind === "truncate" && query.usesTemporaryTable;
      await this.#applyEffect(mayBeTemporary ? { ...effect, kind: "replace" } : effect, reason, actions);
    }
  }

  async #applyEffect(effect: Effect, reason: string, actions: Actions): Promise<void> {
    const tables = this.#tables;

    if (effect.kind === "unknown") return tables.invalidateAll(reason);
    if (effect.kind === "drop-database") {
      const dropped = tables.all.filter(({ rows }) =>
        this.#server.sameName(rows.schema.database, effect.database),
      );
      for (const table of dropped) tables.invalidate(table, reason);
      return;
    }
    if (effect.kind === "truncate") {
      for (const table of tables.named(effect.name).filter(isFollowing)) await actions.truncate(table);
      return;
    }

    for (const table of tables.named(effect.name)) {
      const { definition } = table.rows.schema;
      const isSafe =
        effect.kind === "alter" && effect.clauses.every((clause) => isHarmless(clause, definition));

      // CREATE TABLE IF NOT EXISTS is logged even when it does nothing.
      if (isSafe) await tables.verify(table, reason);
      else if (effect.kind !== "create") tables.invalidate(table, reason);
    }

    // A parent's columns may have moved, or it may have gained a parent of its own.
    const addsCascade =
      effect.kind === "alter" && effect.clauses.some(({ outline }) => /CASCADE|SET NULL/.test(outline));
    for (const table of tables.dependingOn(effect.name)) {
      if (addsCascade) tables.invalidate(table, reason);
      else await tables.verify(table, reason);
    }
    if (effect.kind !== "alter") tables.discover(effect.name);
  }

  /** Undefined if the client's character set is not supported. */
  async #decode({ text, collation = 0 }: Query): Promise<string | undefined> {
    const bytes = text.fork().bytes(text.remaining);
    if (isAscii(bytes)) return bytes.toString();

    const characterSet = this.#characterSets.get(collation) ?? (await this.#lookUp(collation));
    if (characterSet === "binary") return isUtf8(bytes) ? bytes.toString() : undefined;
    return textReader(characterSet)?.(text, text.remaining);
  }

  /** MariaDB does not list its newest collations, which are all for Unicode. */
  async #lookUp(collation: number): Promise<string> {
    const sql = "SELECT character_set_name AS name FROM information_schema.collations WHERE id = ?";
    const [row] = await this.#server.connection.query(sql, [collation]);

    const characterSet = row?.name ?? "binary";
    this.#characterSets.set(collation, characterSet);
    return characterSet;
  }
}

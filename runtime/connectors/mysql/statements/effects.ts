/**
 * Works out which tables a logged statement may have changed, so that the source can snapshot them again. A
 * statement that is not recognised is assumed to have changed any table.
 */

import type { MySqlTableName } from "../catalog/names.ts";
import { TokenReader } from "./token-reader.ts";
import { type SqlToken, type TokenizerOptions, tokenize } from "./tokens.ts";

export type Effect =
  /**
   * - `create`: the table was created, unless it already existed.
   * - `replace`: the name now refers to different rows, or to no table.
   * - `drop`: the table was dropped, if it existed.
   */
  | { readonly kind: "create" | "truncate" | "replace" | "drop"; readonly name: MySqlTableName }
  | Alteration
  | { readonly kind: "drop-database"; readonly database: string }
  /** Rows changed, possibly in tables that the statement does not name. */
  | { readonly kind: "write" }
  | { readonly kind: "unknown" };

/** An ALTER TABLE, with its clauses. OPTIMIZE, and a statement about an index, have none. */
export interface Alteration {
  readonly kind: "alter";
  readonly name: MySqlTableName;
  readonly clauses: readonly TokenReader[];
}

const UNKNOWN: readonly Effect[] = [{ kind: "unknown" }];
const WRITE: readonly Effect[] = [{ kind: "write" }];
const DATA_VERBS = ["INSERT", "REPLACE", "UPDATE", "DELETE"];
/** The number of tokens that is enough to find the table that a DML statement writes to. */
const LEADING_TOKENS = 8;

const CHANGES_NO_ROWS =
  /^(GRANT|REVOKE|FLUSH|(UN)?INSTALL|SET (PASSWORD|DEFAULT ROLE)|ANALYZE (NO_WRITE_TO_BINLOG |LOCAL )?TABLES?)\b/;

/** What CREATE, ALTER, DROP and RENAME can apply to, without touching the rows of a table. */
const OTHER_OBJECTS = [
  ...["TEMPORARY", "VIEW", "TRIGGER", "PROCEDURE", "FUNCTION", "PACKAGE", "LIBRARY", "EVENT"],
  ...["USER", "ROLE", "SERVER", "INSTANCE", "TABLESPACE", "LOGFILE", "REFERENCE", "RESOURCE"],
];
/** A sequence is a table to MariaDB, and can replace one. */
const TABLE_OBJECTS = ["TABLE", "TABLES", "SEQUENCE"];

/** The effects of a statement that ran with `database` as its default. */
export function effectsOf(sql: string, database: string, syntax?: TokenizerOptions): readonly Effect[] {
  const effects = statementEffects(sql, database, syntax);
  const isUnnamed = (effect: Effect): boolean => "name" in effect && effect.name.table === "";
  return effects.some(isUnnamed) ? UNKNOWN : effects;
}

function statementEffects(
  sql: string,
  database: string,
  syntax: TokenizerOptions | undefined,
): readonly Effect[] {
  const leading: SqlToken[] = [...tokenize(sql, syntax).take(LEADING_TOKENS)];
  if (DATA_VERBS.some((verb) => new TokenReader(leading).accept(verb))) {
    return writeEffects(new TokenReader(leading), database);
  }

  const statement = new TokenReader(tokenize(sql, syntax));
  if (statement.accept("SET", "STATEMENT")) {
    statement.skipPast("FOR");
  }
  if (CHANGES_NO_ROWS.test(statement.outline)) {
    return [];
  }

  if (statement.accept("TRUNCATE")) {
    statement.accept("TABLE");
    return [{ kind: "truncate", name: statement.tableName(database) }];
  }
  if (statement.accept("OPTIMIZE") && statement.skipPast("TABLE", "TABLES")) {
    return statement.list().map((item) => ({ kind: "alter", name: item.tableName(database), clauses: [] }));
  }
  return definitionEffects(statement, database);
}

/**
 * Through triggers, views and functions, a write can reach tables that it does not name. The exception is the
 * `mysql` database, which has no triggers. Managed services log their heartbeats there as statements.
 */
function writeEffects(statement: TokenReader, database: string): readonly Effect[] {
  if (!statement.accept("UPDATE") && !statement.skipPast("INTO", "FROM")) {
    return WRITE;
  }

  const name = statement.tableName(database);
  const writesOnlyThere = /^(\(|SET|VALUES|WHERE|$)/.test(statement.outline);
  return name.database === "mysql" && writesOnlyThere ? [{ kind: "replace", name }] : WRITE;
}

function definitionEffects(statement: TokenReader, database: string): readonly Effect[] {
  const verb = ["CREATE", "ALTER", "DROP", "RENAME", "REPAIR"].find((word) => statement.accept(word));
  const replaces = statement.accept("OR", "REPLACE");
  const dropsDuplicates = /^(ONLINE )?IGNORE /.test(statement.outline);

  const object =
    verb && statement.skipPast(...TABLE_OBJECTS, "INDEX", "DATABASE", "SCHEMA", ...OTHER_OBJECTS);
  if (object === undefined) {
    return UNKNOWN;
  }
  if (OTHER_OBJECTS.includes(object)) {
    return [];
  }
  statement.skipExistenceTest();

  if (object === "DATABASE" || object === "SCHEMA") {
    return verb === "DROP" || replaces ? [{ kind: "drop-database", database: statement.name() }] : [];
  }
  if (object === "INDEX") {
    return statement.skipPast("ON")
      ? [{ kind: "alter", name: statement.tableName(database), clauses: [] }]
      : UNKNOWN;
  }
  if (verb === "CREATE") {
    return [{ kind: replaces ? "replace" : "create", name: statement.tableName(database) }];
  }
  if (verb === "ALTER") {
    return alterEffects(statement, database, dropsDuplicates);
  }

  return statement.list().flatMap((item): Effect[] => {
    const names = [item.tableName(database), ...(item.skipPast("TO") ? [item.tableName(database)] : [])];
    return names.map((name) => ({ kind: verb === "DROP" ? "drop" : "replace", name }));
  });
}

function alterEffects(statement: TokenReader, database: string, dropsDuplicates: boolean): Effect[] {
  const name = statement.tableName(database);
  if (statement.accept("WAIT")) {
    statement.name();
  }
  statement.accept("NOWAIT");

  const clauses = statement.list();
  const effects: Effect[] = [dropsDuplicates ? { kind: "replace", name } : { kind: "alter", name, clauses }];

  for (const clause of clauses.map((original) => original.fork())) {
    if (skipToOtherTable(clause)) {
      effects.push({ kind: "replace", name: clause.tableName(database) });
    }
  }
  return effects;
}

/** Advances to the second table that a clause names, as RENAME TO and EXCHANGE PARTITION do. False if it has none. */
function skipToOtherTable(clause: TokenReader): boolean {
  if (/^RENAME (COLUMN|INDEX|KEY) /.test(clause.outline)) {
    return false;
  }
  if (!clause.accept("RENAME")) {
    return clause.skipPast("TABLE") !== undefined;
  }

  ["TO", "AS", "="].some((word) => clause.accept(word));
  return true;
}

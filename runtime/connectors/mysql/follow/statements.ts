import { isAscii, isUtf8 } from "node:buffer";
import type { RowGrouping } from "../../cdc/reader.ts";
import { isFollowing } from "../../cdc/table-state.ts";
import type { QueryEvent } from "../binlog/query.ts";
import { hasSameKeys, type MySqlTableSchema, stillFits } from "../catalog/definition.ts";
import type { MySqlTableName } from "../catalog/names.ts";
import type { Server } from "../server.ts";
import { altersColumn, changesDefault, isHarmless, keepsColumns } from "../statements/alterations.ts";
import { addedColumnCount } from "../statements/column-moves.ts";
import { type Effect, effectsOf } from "../statements/effects.ts";
import type { TokenReader } from "../statements/token-reader.ts";
import type { MySqlTable, MySqlTables } from "./tables.ts";

/** The group of the rows that hold an invalid date. */
const INVALID = 1;
const DAYS_IN_MONTH = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];

/** The stored rows are scanned once for each grouping, so a table keeps its own. */
const groupings = new WeakMap<MySqlTableSchema, RowGrouping>();

/** Decides what a statement in the log means for each table: nothing, deletes, or a new snapshot. */
export async function applyStatement(tables: MySqlTables, query: QueryEvent, place: string): Promise<void> {
  const sql = await decode(tables.server, query);
  if (sql === undefined) {
    return tables.invalidateAll(`the statement at ${place} cannot be read`);
  }
  if (/^(RELEASE )?SAVEPOINT /.test(sql)) {
    return;
  }
  if (/^ROLLBACK TO /.test(sql)) {
    return tables.invalidateWritten(`the transaction at ${place} logged rows that it rolled back`);
  }

  // The rest of the text can hold values or passwords, so it is never shown.
  const verb = /^\s*([a-z]+)\b/i.exec(sql)?.[1]?.toUpperCase() ?? "a statement";
  const reason = `${verb} at ${place} may have changed it without logging rows`;

  const syntax = { ...query, isMySql: !tables.server.isMariaDb };
  for (const effect of effectsOf(sql, query.database, syntax)) {
    if (effect.kind === "unknown") {
      tables.invalidateAll(reason);
    } else if (effect.kind === "write") {
      invalidateIn(tables, query.databases, reason);
    } else if (effect.kind === "drop-database") {
      invalidateIn(tables, [effect.database], reason);
    } else if (effect.kind !== "truncate") {
      await redefine(tables, effect, query, reason);
    } else {
      await truncate(tables, effect.name, query, reason);
    }
  }
}

/** Invalidates the tables that are in these databases or have a parent there. Without a list, all. */
function invalidateIn(tables: MySqlTables, databases: readonly string[] | undefined, reason: string): void {
  const isListed = ({ database }: MySqlTableName): boolean =>
    databases?.some((listed) => tables.server.sameName(listed, database)) ?? true;

  for (const table of tables.all) {
    const { schema } = table.rows;
    if (isListed(schema) || schema.definition.cascades.some(({ parent }) => isListed(parent))) {
      tables.invalidate(table, reason);
    }
  }
}

async function truncate(
  tables: MySqlTables,
  name: MySqlTableName,
  query: QueryEvent,
  reason: string,
): Promise<void> {
  for (const table of tables.named(name).filter(isFollowing)) {
    if (query.usesTemporaryTable) {
      tables.invalidate(table, reason);
    } else {
      await tables.truncate(table);
    }
  }
}

async function redefine(
  tables: MySqlTables,
  effect: Extract<Effect, { name: MySqlTableName }>,
  query: QueryEvent,
  reason: string,
): Promise<void> {
  const holdsForAll = (test: (clause: TokenReader) => boolean): boolean =>
    effect.kind === "alter" && effect.clauses.every(test);
  const isPending = ({ isNarrow }: MySqlTable): boolean => effect.kind !== "alter" || !isNarrow;
  if (effect.kind === "alter") {
    await tables.alter(effect);
  }

  // CREATE TABLE IF NOT EXISTS is logged even when it does nothing.
  for (const table of effect.kind === "create" ? [] : tables.named(effect.name).filter(isPending)) {
    const isSafe = (clause: TokenReader): boolean => isHarmless(clause, table.rows.schema.definition);
    const keepsRows = holdsForAll((clause) => isSafe(clause) || altersColumn(clause));
    const isUnchanged = holdsForAll(isSafe) && isFollowing(table) && !mayRewrite(table, query.isStrict);

    // The catalog may be ahead of the log, so it is asked only about what this statement can have changed.
    const fits = holdsForAll(keepsColumns) ? hasSameKeys : stillFits;
    if (isUnchanged) {
      await tables.verify(table, reason, keepsRows, fits);
    } else {
      tables.invalidate(table, reason, keepsRows);
    }
    if (!holdsForAll((clause) => !changesDefault(clause))) {
      tables.forgetDefaults(table);
    }
    if (effect.kind === "alter") {
      tables.widen(table, addedColumnCount(effect.clauses));
    }
  }

  // A parent's columns may have moved, or it may have gained or lost a parent of its own.
  for (const { table, cascade } of tables.linksFrom(effect.name).filter((link) => isPending(link.table))) {
    const read = { ...cascade.parent, isWhole: false, cascades: table.rows.schema.definition.cascades };
    const isSafe = effect.kind === "create" || holdsForAll((clause) => isHarmless(clause, read));

    if (isSafe) {
      await tables.verify(table, reason, effect.kind === "alter", hasSameKeys);
    } else {
      tables.invalidate(table, reason, holdsForAll(altersColumn));
    }
  }
  if (effect.kind === "create" || effect.kind === "replace") {
    tables.discover(effect.name);
  }
  if (effect.kind === "replace") {
    tables.noteMissedRows(effect.name);
  }
}

/** The statement's text, or undefined if the client's character set is not supported. */
async function decode(
  { characterSets }: Server,
  { text, collation = 0 }: QueryEvent,
): Promise<string | undefined> {
  const bytes = text.fork().bytes(text.remaining);
  if (isAscii(bytes)) {
    return bytes.toString();
  }

  const characterSet = await characterSets.nameOf(collation);
  if (characterSet === "binary") {
    return isUtf8(bytes) ? bytes.toString() : undefined;
  }
  return (await characterSets.get(characterSet))?.read(text, text.remaining);
}

/**
 * Whether a rebuild may have changed a table's values. Any ALTER may copy the table, and the copy stores each value anew
 * under the settings of its session, without logging a row. A session that `isStrict` fails at an invalid date, where
 * any other stores zeros.
 */
function mayRewrite({ rows }: MySqlTable, isStrict: boolean): boolean {
  const { columns, isWhole } = rows.schema.definition;
  if (columns.some(({ volatility }) => volatility !== undefined)) {
    return true;
  }
  if (isStrict) {
    return false;
  }

  // A generated column may be computed from a date that the job does not hold.
  if (!isWhole && columns.some(({ isGenerated }) => isGenerated)) {
    return true;
  }

  const slots = columns.flatMap(({ type }, slot) => (type === "date" || type === "datetime" ? [slot] : []));
  if (slots.length === 0) {
    return false;
  }

  const grouping = groupings.getOrInsert(rows.schema, (values) =>
    slots.some((slot) => isInvalidDate(values[slot])) ? INVALID : null,
  );
  return rows.findAll(grouping, INVALID).length > 0;
}

/** A value that is all zeros already cannot change. */
function isInvalidDate(value: unknown): boolean {
  if (typeof value !== "string" || !/[1-9]/.test(value)) {
    return false;
  }

  const [year = 0, month = 0, day = 0] = value.slice(0, "0000-00-00".length).split("-").map(Number);
  const isLeapYear = year % 4 === 0 && (year % 100 !== 0 || (year % 400 === 0 && year > 0));
  const days = month === 2 && isLeapYear ? 29 : (DAYS_IN_MONTH[month - 1] ?? 0);
  return day < 1 || day > days;
}

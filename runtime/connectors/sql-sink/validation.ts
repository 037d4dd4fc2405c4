// Tests whether a sink can write its table: that the table exists, and that its key, its columns and the user's
// grants suit the job. It changes nothing. Whose rows the table holds is a separate question, which table.ts answers.

import { type JobError, Problems, type SinkHistory } from "../../connector.ts";
import { lacksKey, mismatchesOf, noSuchColumn } from "./columns.ts";
import { draftTable, isTyped } from "./draft.ts";
import { MarkerTable } from "./marker-table.ts";
import type { TableSession } from "./session.ts";
import { type ConnectedSink, REBUILD, SinkTable } from "./table.ts";
import type { TableMetadata, TargetColumn, WriteVerb } from "./target.ts";
import { ALL_WRITES, grantOn, servesKey } from "./target.ts";

interface Validation extends ConnectedSink {
  /** Undefined for `livejoin check` while the job is running. */
  readonly history: SinkHistory | undefined;
  /** Set by `livejoin check`, which also reports problems that a job would wait out, or meet only with some rows. */
  readonly isStrict: boolean;
}

/**
 * Throws all the problems that it finds, together. Returns undefined if the table is missing and the job should first
 * produce some rows, from which the error can then draft a CREATE TABLE.
 */
export async function validateTable(validation: Validation): Promise<SinkTable | undefined> {
  const { session, isStrict } = validation;
  const { target } = session;
  const problems = new Problems();
  const attempt = (test: () => Promise<void>): Promise<void> =>
    problems.attempt(() => session.explained(test));

  // In this order, an ALTER TABLE between the two reads is noticed later, as a changed definition.
  const { definition, denial } = await readDefinition(session);
  const table = await session.watch(() => target.describe());

  if (isStrict || denial !== undefined) {
    const found = await session.watch(() => target.accessProblems(defaultedColumns(validation, table)));
    for (const { message, sql } of found) {
      problems.add(session.failure("settings", message, sql));
    }
  }

  let key: TargetColumn[] | undefined;
  if (table !== undefined) {
    key = await problems.attempt(() => keyOf(validation, table));
    checkColumns(validation, table, problems);
    await attempt(() => (denial ? Promise.reject(denial) : requireGrants(validation, table)));
  } else if (denial !== undefined || !waitsForRows(validation)) {
    problems.add(missingTable(validation, denial !== undefined));
  }

  await attempt(() => new MarkerTable(session).requireGrants());
  problems.throwIfAny();

  return table && key && new SinkTable(validation, table, key, definition);
}

/** The definition is empty if the table cannot be read. If a missing grant is the reason, `denial` is the server's error. */
async function readDefinition(session: TableSession): Promise<{ definition: string; denial?: unknown }> {
  const { target } = session;
  try {
    const results = await session.run(["BEGIN", ...target.lockDefinition, "ROLLBACK"]);
    return { definition: target.definitionOf(results.slice(1, -1)) };
  } catch (error) {
    const kind = target.errorKindOf(error);
    if (kind !== "missing" && kind !== "refused" && kind !== "denied") {
      throw error;
    }

    await session.run(["ROLLBACK"]);
    return { definition: "", denial: kind === "denied" ? error : undefined };
  }
}

function checkColumns(validation: Validation, table: TableMetadata, problems: Problems): void {
  const { session, context, isStrict } = validation;
  const mismatches = mismatchesOf(session, table, context.schema, keyNames(validation, table));

  for (const { failure, message, sql } of mismatches) {
    if (failure === "certain" || (isStrict && failure === "likely")) {
      problems.add(session.failure("settings", message, sql));
    } else if (isStrict) {
      context.log(message);
    }
  }
}

function keyNames({ context, request }: Validation, table: TableMetadata | undefined): readonly string[] {
  const primary = table?.uniqueIndexes.find(({ isPrimary }) => isPrimary);
  return request.key ?? (context.input === "table" ? primary?.columns : undefined) ?? [];
}

/** The columns by which the sink finds rows, or none for a stream that appends. Throws unless a unique index covers them. */
function keyOf(validation: Validation, table: TableMetadata): TargetColumn[] {
  const { session } = validation;
  const { input, schema } = validation.context;
  const names = keyNames(validation, table);
  if (input === "table" && names.length === 0) {
    throw session.failure(
      "settings",
      "rows cannot be updated or deleted without a key. Give the table a primary key, or name the columns of " +
        'a unique index, as in sink(table, { key: ["id"] }).',
    );
  }

  const key = names.map((name) => {
    const column = table.columns.find((one) => one.name === name);
    if (column === undefined) {
      throw session.failure("settings", noSuchColumn(table, name, "the key names"));
    }
    return column;
  });

  const absent = names.find((name) => schema.exact && !schema.columns.some((column) => column.name === name));
  if (absent !== undefined) {
    throw session.failure("settings", lacksKey(absent));
  }

  if (key.length > 0 && !table.uniqueIndexes.some((index) => servesKey(index, key))) {
    const { target } = session;
    const addition = `ALTER TABLE ${target.table} ADD UNIQUE (${names.map(target.syntax.name).join(", ")})`;
    throw session.failure(
      "settings",
      `no unique index covers the key (${names.join(", ")}), so every update would scan the table. Run ${addition};`,
      [addition],
    );
  }
  return key;
}

/** Tests the grants on the target table, so that a missing one is found before the job reads a snapshot. */
async function requireGrants(validation: Validation, { columns }: TableMetadata): Promise<void> {
  const { table, syntax } = validation.session.target;
  const writable = columns.find((column) => !column.isGenerated && column.autoIncrement !== "always");
  if (writable !== undefined) {
    await validation.session.testGrants(table, syntax.name(writable.name), verbsOf(validation));
  }
}

/** The kinds of statement that the sink will run. An appended stream deletes only to replace the table's rows. */
function verbsOf({ context, request, history }: Validation): readonly WriteVerb[] {
  if (context.input === "table" || request.key !== undefined) {
    return ALL_WRITES;
  }

  const isFirst = history !== undefined && history.delivered === undefined;
  return isFirst && (request.existing === "replace" || history.rebuilt) ? ["insert", "delete"] : ["insert"];
}

/** The columns that some row may lack, and that then take their defaults. Every row must give the key. */
function defaultedColumns(validation: Validation, table: TableMetadata | undefined): string[] {
  const always = validation.context.schema.columns.filter(({ isOptional }) => !isOptional);
  const given = [...keyNames(validation, table), ...always.map(({ name }) => name)];
  return (table?.columns ?? []).map(({ name }) => name).filter((name) => !given.includes(name));
}

/**
 * Whether to put off the error about a missing table until there are rows. That gives a better draft if the planner does
 * not know all columns and types. It is not done for a table without a given key, since the job cannot consolidate its
 * changes, nor for a rebuild, which would discard the old state and then fail.
 */
function waitsForRows({ context: { schema, input }, request, history, isStrict }: Validation): boolean {
  const isKnown = schema.exact && schema.columns.every(isTyped);
  const canStart = input === "stream" || request.key !== undefined;
  const isNew = history?.rebuilt === false && history.delivered === undefined && history.pending.length === 0;
  return !isStrict && !isKnown && canStart && isNew;
}

/** `mayBeHidden` is for MySQL, which does not tell a user without a grant on a table whether it exists. */
function missingTable({ session, context, request, history }: Validation, mayBeHidden: boolean): JobError {
  const { target, address } = session;
  const { statement, isComplete } = draftTable(target, {
    schema: context.schema,
    key: request.key,
    needsKey: context.input === "table",
    epochs: history?.pending ?? [],
  });
  const grant = grantOn(target, target.table);
  const problem = `there is no such table in the database "${address.settings.database}"`;

  if (mayBeHidden) {
    const creation = statement.replace("CREATE TABLE", "CREATE TABLE IF NOT EXISTS");
    const message = `the job may not write it, or ${problem}. Check the name, and run:\n\n${creation};\n${grant};`;
    return session.failure("settings", message, isComplete ? [creation, grant] : [grant]);
  }

  const lost =
    history?.delivered === undefined ? "" : ` The rows that this job wrote have gone with it. ${REBUILD}`;
  return session.failure(
    "settings",
    `${problem}.${lost} Check the name, or create it, for example as:\n\n${statement};\n`,
    isComplete ? [statement, grant] : [],
  );
}

/**
 * The checks that a table must pass to be captured. A table that fails one would break the job later, break
 * the application's writes, or give wrong rows.
 */
import { type ColumnProblem, fixableError, JobError } from "../../../connector.ts";
import type { PostgresConnection } from "../connection.ts";
import { quoteName, quoteTable } from "../quoting.ts";
import { aboutTable, GENERATED_COLUMNS_SINCE, grantProblem, unloggedProblem } from "./column-problems.ts";
import { fullName } from "./matching.ts";
import { declaredKeyOf, type TablePlan } from "./plan.ts";
import { KIND, type TableEntry, type TableOrPartition } from "./tables.ts";

/** A message that gives a problem and its fix, with the SQL statements of the fix if there are any. */
type TableProblem = string | ColumnProblem;

/** Every reason why a table cannot be captured. `all` holds the plans of all the job's tables. */
export function tableProblemsOf(
  plan: TablePlan,
  connection: PostgresConnection,
  all: readonly TablePlan[],
): JobError[] {
  return Array.from(problemsOf(plan, connection, all), (problem) => {
    const { message, sql } = typeof problem === "string" ? { message: problem, sql: [] } : problem;
    return new JobError("settings", aboutTable(plan.entry, connection, message), { sql });
  });
}

function* problemsOf(
  plan: TablePlan,
  connection: PostgresConnection,
  all: readonly TablePlan[],
): Generator<TableProblem> {
  const { entry } = plan;
  if (entry.kind === KIND.ordinary && entry.members.length > 1) {
    yield "has tables that inherit from it, whose rows are logged under their own names. Read those instead.";
  } else if (!isTable(entry)) {
    yield "is a view or a foreign table, so it has no log. Read the tables behind it.";
  } else {
    yield* loggingProblems(entry, all);
    yield* readingProblems(plan, connection);
    yield* identityProblems(plan);
    yield* generatedColumnProblems(plan, connection);
  }
}

/** Checks that the log has all of the table's rows, under its name. */
function* loggingProblems(
  { members, ancestors }: TableEntry,
  all: readonly TablePlan[],
): Generator<TableProblem> {
  const foreign = members.find((member) => !isTable(member));
  const unlogged = members.filter(({ logged }) => !logged);
  if (foreign !== undefined) {
    yield `has the foreign partition ${fullName(foreign)}, which has no log here. Read the other partitions by name.`;
  } else if (unlogged.length > 0) {
    yield fixableError("has rows that are not logged.", ...alter(unlogged, "SET LOGGED"));
  }

  const parent = all.find(({ entry }) => ancestors.some(({ oid }) => oid === entry.oid));
  if (parent !== undefined) {
    yield `is a partition of ${fullName(parent.entry)}, which the job reads too, and the log can name only one of them. ` +
      "Read the parent and filter it.";
  }
}

/** Checks that a snapshot can select the columns, and sees every row. */
function* readingProblems(
  { entry, request, columns }: TablePlan,
  connection: PostgresConnection,
): Generator<TableProblem> {
  const user = quoteName(connection.settings.user);
  const names = entry.columns.map(({ name }) => name);
  const missing = request.columns?.find((name) => !names.includes(name));
  const denied = columns.map((column) => grantProblem(entry, column, connection)).find(Boolean);

  if (missing !== undefined) {
    yield `has no column "${missing}". Its columns are ${names.join(", ")}.`;
  }
  if (!entry.schemaUsable) {
    yield fixableError(
      `is in a schema that ${user} may not use.`,
      `GRANT USAGE ON SCHEMA ${quoteName(entry.schema)} TO ${user}`,
    );
  }
  if (denied !== undefined) {
    yield denied;
  }
  if (entry.rowSecurity) {
    yield fixableError(
      "has row security, which hides rows from a snapshot and not from the log.",
      `ALTER ROLE ${user} BYPASSRLS`,
    );
  }
}

/** Checks that the replica identity covers the key. Each partition has a replica identity of its own. */
function* identityProblems({ entry, schema }: TablePlan): Generator<TableProblem> {
  const key = declaredKeyOf(entry);
  // A table with an array in its key is read as keyless, which requires the log to carry whole old rows.
  const isKeyless = schema.key.length === 0;
  const logsKey = ({ fullIdentity, identity }: TableOrPartition): boolean =>
    fullIdentity || (!isKeyless && key.every((name) => identity.includes(name)));
  const unsafe = entry.members.filter((member) => member.kind === KIND.ordinary && !logsKey(member));
  const [first] = unsafe;
  if (first === undefined) {
    return;
  }

  const sql = alter(unsafe, "REPLICA IDENTITY FULL");
  const problem =
    first.identity.length > 0
      ? `has the partition ${fullName(first)}, whose replica identity does not hold the table's key.`
      : "has no replica identity, so publishing it would make the application's UPDATE and DELETE fail.";
  if (isKeyless && key.length > 0) {
    yield fixableError(
      "has an array in its key, and arrays that differ only in their bounds read alike.",
      ...sql,
    );
  } else if (entry.primaryKey.length > 0) {
    yield fixableError(problem, ...alter(unsafe, "REPLICA IDENTITY DEFAULT"));
  } else {
    yield {
      message: `${problem} Give it a primary key that is not deferrable, or run ${sql.join("; ")}.`,
      sql,
    };
  }
}

function* generatedColumnProblems(
  { entry, columns }: TablePlan,
  connection: PostgresConnection,
): Generator<TableProblem> {
  const read = columns.map((column) => unloggedProblem(column, connection)).find(Boolean);
  const virtual = entry.columns.find((column) => unloggedProblem(column, connection));
  const publishesStored = connection.version >= GENERATED_COLUMNS_SINCE;

  if (read !== undefined) {
    yield read;
  } else if (virtual && publishesStored && entry.members.some(({ fullIdentity }) => fullIdentity)) {
    // Servers that can publish generated columns require it for every generated column in a replica identity.
    yield `has the virtual column "${virtual.name}" in its full replica identity, so publishing it would make the ` +
      "application's UPDATE and DELETE fail. Use a primary key as the identity, or make the column STORED.";
  }
}

function alter(members: readonly TableOrPartition[], change: string): string[] {
  return members.map((member) => `ALTER TABLE ${quoteTable(member)} ${change}`);
}

function isTable({ kind }: { readonly kind: string }): boolean {
  return kind === KIND.ordinary || kind === KIND.partitioned;
}

/** The reasons not to capture a table. Each would fail later, hurt the application or give wrong rows. */
import { JobError } from "../../../errors.ts";
import type { Connection } from "../connection.ts";
import { quoteName, quoteTable } from "../quoting.ts";
import { fullName } from "./matching.ts";
import { declaredKeyOf, type TablePlan } from "./plan.ts";
import { GENERATED, KIND, type Member } from "./tables.ts";

/** The first version whose log can carry stored generated columns. */
export const GENERATED_COLUMNS_SINCE = 18;

/** Gives the problem and its fix, if there is one. */
type Rule = (plan: TablePlan, connection: Connection, all: readonly TablePlan[]) => string | undefined;

const RULES: readonly Rule[] = [
  notATable,
  rowsOutsideTheLog,
  readTwice,
  missingColumn,
  missingGrant,
  arrayKey,
  unsafeToPublish,
  generatedColumn,
];

/** Throws for the first table that cannot be captured. */
export function refuseUnfit(plans: readonly TablePlan[], connection: Connection): void {
  for (const plan of plans) {
    for (const rule of RULES) {
      const problem = rule(plan, connection, plans);
      if (problem !== undefined) {
        throw new JobError("settings", `${fullName(plan.entry)} on ${connection.settings.server} ${problem}`);
      }
    }
  }
}

function notATable({ entry }: TablePlan): string | undefined {
  if (entry.kind === KIND.ordinary && entry.members.length > 1) {
    return "has tables that inherit from it, whose rows are logged under their own names. Read those instead.";
  }
  return isTable(entry)
    ? undefined
    : "is a view or a foreign table, so it has no log. Read the tables behind it.";
}

function rowsOutsideTheLog({ entry }: TablePlan): string | undefined {
  const foreign = entry.members.find((member) => !isTable(member));
  if (foreign !== undefined) {
    return `has the foreign partition ${fullName(foreign)}, which has no log here. Read the other partitions by name.`;
  }

  const unlogged = entry.members.find(({ logged }) => !logged);
  return unlogged && `has rows that are not logged. Run ALTER TABLE ${quoteTable(unlogged)} SET LOGGED.`;
}

function readTwice({ entry }: TablePlan, _: Connection, all: readonly TablePlan[]): string | undefined {
  const parent = all.find((other) => entry.ancestors.some(({ oid }) => oid === other.entry.oid));
  return (
    parent &&
    `is a partition of ${fullName(parent.entry)}, which the job reads too, and the log can name only one of them. ` +
      "Read the parent and filter it."
  );
}

function missingColumn({ entry, request }: TablePlan): string | undefined {
  const names = entry.columns.map(({ name }) => name);
  const missing = request.columns?.find((name) => !names.includes(name));
  return missing === undefined
    ? undefined
    : `has no column "${missing}". Its columns are ${names.join(", ")}.`;
}

function missingGrant({ entry, columns }: TablePlan, { settings }: Connection): string | undefined {
  const user = quoteName(settings.user);

  if (!entry.schemaUsable) {
    return `cannot be read by ${user}. Run GRANT USAGE ON SCHEMA ${quoteName(entry.schema)} TO ${user}.`;
  }
  if (columns.some(({ readable }) => !readable)) {
    return `cannot be read by ${user}. Run GRANT SELECT ON ${quoteTable(entry)} TO ${user}.`;
  }
  if (entry.rowSecurity) {
    return `has row security, which hides rows from a snapshot and not from the log. Run ALTER ROLE ${user} BYPASSRLS.`;
  }
  return undefined;
}

/** Such a table is read as one without a key, which takes whole old rows. */
function arrayKey({ entry, schema }: TablePlan): string | undefined {
  if (schema.key.length > 0 || declaredKeyOf(entry).length === 0) {
    return undefined;
  }

  const partial = entry.members.find(({ kind, fullIdentity }) => kind === KIND.ordinary && !fullIdentity);
  return (
    partial &&
    "has an array in its key, and arrays that differ only in their bounds read alike. " +
      `Run ALTER TABLE ${quoteTable(partial)} REPLICA IDENTITY FULL.`
  );
}

/** Each partition logs its old rows by a replica identity of its own. */
function unsafeToPublish({ entry }: TablePlan): string | undefined {
  const key = declaredKeyOf(entry);
  const logsKey = ({ fullIdentity, identity }: Member): boolean =>
    fullIdentity || (key.length > 0 && key.every((name) => identity.includes(name)));

  const unsafe = entry.members.find((member) => member.kind === KIND.ordinary && !logsKey(member));
  if (unsafe === undefined) {
    return undefined;
  }

  const alter = `ALTER TABLE ${quoteTable(unsafe)} REPLICA IDENTITY`;
  const fix =
    entry.primaryKey.length > 0
      ? `Run ${alter} DEFAULT.`
      : `Give it a primary key that is not deferrable, or run ${alter} FULL.`;
  return unsafe.identity.length > 0
    ? `has the partition ${fullName(unsafe)}, whose replica identity does not hold the table's key. ${fix}`
    : `has no replica identity, so publishing it would make the application's UPDATE and DELETE fail. ${fix}`;
}

function generatedColumn({ entry, columns }: TablePlan, { version }: Connection): string | undefined {
  const publishesStored = version >= GENERATED_COLUMNS_SINCE;
  const unlogged = entry.columns.filter(
    ({ generated }) =>
      generated === GENERATED.virtual || (generated === GENERATED.stored && !publishesStored),
  );

  const read = unlogged.find((column) => columns.includes(column));
  if (read !== undefined) {
    return (
      `has the generated column "${read.name}", which PostgreSQL ${version} leaves out of the log. ` +
      "Name the other columns in the table's `columns` option, and compute this one in the job."
    );
  }

  // Servers that can publish generated columns insist on it for those in a replica identity.
  const [virtual] = unlogged;
  if (virtual !== undefined && publishesStored && entry.members.some(({ fullIdentity }) => fullIdentity)) {
    return (
      `has the virtual column "${virtual.name}" in its full replica identity, so publishing it would make the ` +
      "application's UPDATE and DELETE fail. Use a primary key as the identity, or make the column STORED."
    );
  }
  return undefined;
}

function isTable({ kind }: { readonly kind: string }): boolean {
  return kind === KIND.ordinary || kind === KIND.partitioned;
}

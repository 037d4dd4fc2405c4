// Tests what a role needs to write a table, apart from the grants on the table itself.

import { fixableError, JobError } from "../../../connector.ts";
import type { PostgresConnection } from "../connection.ts";
import { quoteName, type TableLocation } from "../quoting.ts";

interface Access {
  readonly isReadOnly: boolean;
  /** Null if there is no such schema. */
  readonly isSchemaUsable: boolean | null;
  readonly hasRowSecurity: boolean | null;
  /** The quoted names of the sequences that column defaults draw from and that the role may not use. */
  readonly sequences: readonly string[];
}

const READ_ACCESS = `
  SELECT json_build_object(
    'isReadOnly', current_setting('transaction_read_only') = 'on',
    'isSchemaUsable', has_schema_privilege(n.oid, 'USAGE'),
    'hasRowSecurity', row_security_active(c.oid),
    'sequences', ARRAY(
      SELECT format('%s.%I', s.relnamespace::regnamespace, s.relname) FROM pg_attribute
      JOIN pg_attrdef d ON adrelid = attrelid AND adnum = attnum
      JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = d.oid AND refclassid = 'pg_class'::regclass
      JOIN pg_class s ON s.oid = refobjid
      WHERE attrelid = c.oid AND attname = ANY ($3::name[])
        AND CASE s.relkind WHEN 'S' THEN NOT has_sequence_privilege(s.oid, 'USAGE, UPDATE') END)
  ) AS access
  FROM (SELECT) one LEFT JOIN pg_namespace n ON nspname = $1::name
  LEFT JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = $2::name`;

/** As `TargetConnection.accessProblems`. */
export async function findAccessProblems(
  connection: PostgresConnection,
  { schema, table }: TableLocation,
  defaulted: readonly string[],
): Promise<JobError[]> {
  const access = await connection.queryValue<Access>(READ_ACCESS, [schema, table, defaulted]);
  const user = quoteName(connection.settings.user);
  const usage = `GRANT USAGE ON SCHEMA ${quoteName(schema)} TO ${user}`;

  const problems: JobError[] = [];
  const found = (problem: string, ...sql: string[]): unknown => problems.push(fixableError(problem, ...sql));

  if (access.isReadOnly) {
    const problem =
      "the session is read-only. Connect to the primary, with default_transaction_read_only off.";
    problems.push(new JobError("settings", problem));
  }
  if (access.isSchemaUsable === null) {
    found(`there is no schema "${schema}".`, `CREATE SCHEMA ${quoteName(schema)}`, usage);
  }
  if (access.isSchemaUsable === false) {
    found(`${user} may not use the schema "${schema}".`, usage);
  }
  if (access.hasRowSecurity) {
    found("it has row security, which could hide rows from the job.", `ALTER ROLE ${user} BYPASSRLS`);
  }
  for (const sequence of access.sequences) {
    found(
      `a default draws from a sequence that ${user} may not use.`,
      `GRANT USAGE ON SEQUENCE ${sequence} TO ${user}`,
    );
  }
  return problems;
}

/** Whether the role may create a table in the schema. */
export async function mayCreateIn(
  connection: PostgresConnection,
  { schema }: TableLocation,
): Promise<boolean> {
  const sql = "SELECT FROM pg_namespace WHERE nspname = $1::name AND has_schema_privilege(oid, 'CREATE')";
  return (await connection.query(sql, [schema])).length > 0;
}

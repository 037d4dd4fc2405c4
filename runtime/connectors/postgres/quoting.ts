/** Where a table is, or would be. */
export interface TableLocation {
  readonly schema: string;
  readonly table: string;
}

/** Quotes an identifier for SQL. */
export function quoteName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/** Quotes a schema-qualified table name for SQL. */
export function quoteTable({ schema, table }: TableLocation): string {
  return `${quoteName(schema)}.${quoteName(table)}`;
}

/** A string literal, for commands that take no parameters. It relies on `standard_conforming_strings = on`. */
export function quoteText(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

import type { Column } from "../../../connector.ts";
import type { TableDescription, TableRequest, TableSchema } from "../../cdc/reader.ts";
import type { PostgresConnection } from "../connection.ts";
import { kindOf, type ValueFormat } from "../values/parsers.ts";
import { problemOf } from "./column-problems.ts";
import { fullName } from "./matching.ts";
import { type ColumnEntry, GENERATED, type TableEntry } from "./tables.ts";
import type { Dependency, EnumLabels, TypeCatalog } from "./types.ts";

/** The metadata stored with a table's rows, used to decode its log and to detect schema changes. */
export interface PostgresDefinition {
  /** Null once the table no longer exists, or no longer matches its request's pattern. */
  readonly oid: number | null;
  /** Whether the job reads all columns, in which case a new column changes its schema. */
  readonly readsAll: boolean;
  /** One for each of the schema's columns. A column that was dropped and added again has a new number. */
  readonly columns: readonly {
    readonly number: number;
    readonly type: number;
    readonly format: ValueFormat;
  }[];
}

/** A table's schema as it is stored in the job's state. */
export type PostgresSchema = TableSchema<PostgresDefinition>;

/** How one request reads one table, given the catalog as it is now. */
export interface TablePlan {
  /** The request's index and the table's name, which together identify the stored rows. */
  readonly id: string;
  readonly requestIndex: number;
  readonly request: TableRequest;
  readonly entry: TableEntry;
  readonly columns: readonly ColumnEntry[];
  readonly schema: PostgresSchema;
  readonly description: TableDescription<PostgresDefinition>;
  readonly typeDependencies: readonly Dependency[];
  readonly enums: readonly EnumColumn[];
}

/** An enum column, with the enum's current labels. */
export interface EnumColumn {
  readonly index: number;
  readonly labels: EnumLabels;
}

/** The `TablePlan.id` of a table. One that was stored from another database than `database` gets a different id. */
export function storedTableId(requestIndex: number, stored: PostgresSchema, database: string): string {
  const id = JSON.stringify([requestIndex, stored.schema, stored.table]);
  return stored.database === database ? id : `${id} in ${stored.database}`;
}

/** The columns that identify a row on the server. Empty if only the whole row does. */
export function declaredKeyOf({ members: [table], primaryKey }: TableEntry): readonly string[] {
  return table.identity.length > 0 ? table.identity : primaryKey;
}

/**
 * The key that the job uses, which is empty if the declared key has an array column. Arrays are read without
 * their bounds, so `{1}` and `[0:0]={1}` would be two keys on the server but one in the job.
 */
function keyOf(entry: TableEntry, types: TypeCatalog): readonly string[] {
  const key = declaredKeyOf(entry);
  const hasArray = entry.columns.some(
    ({ name, type, modifier }) => key.includes(name) && types.format(type, modifier).delimiters.length > 0,
  );
  return hasArray ? [] : key;
}

/** Chooses the columns to read and the key. `tableProblemsOf` checks whether the result can be captured. */
export function planTable(
  connection: PostgresConnection,
  requestIndex: number,
  request: TableRequest,
  entry: TableEntry,
  types: TypeCatalog,
): TablePlan {
  const key = keyOf(entry, types);
  const wanted = entry.columns.filter((column) => isRead(column, request, key));
  const described = wanted.map((column) => ({
    ...storedColumn(column, types),
    type: types.sqlType(column),
    problem: mayBeLeftOut(column, request, key) ? problemOf(entry, column, connection) : undefined,
  }));
  const columns = wanted.filter((_, index) => described[index]?.problem === undefined);

  const schema: PostgresSchema = {
    database: connection.settings.database,
    schema: entry.schema,
    table: entry.table,
    columns: columns.map((column) => storedColumn(column, types)),
    key: key.map((name) => columns.findIndex((column) => column.name === name)),
    definition: {
      oid: entry.oid,
      readsAll: request.columns === undefined || key.length === 0,
      columns: columns.map(({ number, type, modifier }) => ({
        number,
        type,
        format: types.format(type, modifier),
      })),
    },
  };

  const typeDependencies = [...new Set(columns.map(({ type }) => type))].flatMap((type) =>
    types.dependencies(type),
  );
  const enums = columns.flatMap(({ type }, index) => {
    const labels = types.labels(type);
    return labels === undefined ? [] : [{ index, labels }];
  });
  return {
    id: storedTableId(requestIndex, schema, schema.database),
    requestIndex,
    request,
    entry,
    columns,
    schema,
    description: { name: entry.visible ? entry.table : fullName(entry), schema, columns: described },
    typeDependencies,
    enums,
  };
}

function isRead({ name, generated }: ColumnEntry, request: TableRequest, key: readonly string[]): boolean {
  if (request.columns === undefined || request.columns.includes(name) || key.includes(name)) {
    return true;
  }
  // Without a key, all columns identify a row, except generated ones, which derive from the others.
  return key.length === 0 && generated === GENERATED.never;
}

/** Whether the table can be captured without the column: the job did not ask for it, and it identifies no row. */
function mayBeLeftOut(
  { name, generated }: ColumnEntry,
  request: TableRequest,
  key: readonly string[],
): boolean {
  const identifies = key.length > 0 ? key.includes(name) : generated === GENERATED.never;
  return request.columns === undefined && !identifies;
}

function storedColumn({ name, type, modifier }: ColumnEntry, types: TypeCatalog): Column {
  const format = types.format(type, modifier);
  return { name, kind: kindOf(format), ...(format.delimiters.length > 0 && { array: true }) };
}

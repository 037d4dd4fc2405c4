import { isDeepStrictEqual } from "node:util";
import type { ColumnUse, Schema, SchemaColumn, SqlType } from "../../connector.ts";
import { commonType, JobError } from "../../connector.ts";
import { type TableDescription, tableIdOf } from "./reader.ts";
import { kindInJob, type RowForm } from "./row-builder.ts";

/**
 * One request's tables as `check` saw them, which is what the job was planned for.
 *
 * Later descriptions are compared with these and never with a stored schema. So a job that is planned again finds
 * no difference, however old its stored copies are.
 */
export class PlannedTables {
  readonly tables: readonly TableDescription[];
  /** The schema of the request's rows. */
  readonly schema: Schema;
  readonly #form: RowForm;
  readonly #shards: ReadonlyMap<string, Schema>;

  constructor(tables: readonly TableDescription[], form: RowForm) {
    this.tables = tables;
    this.#form = form;
    this.#shards = new Map(tables.map((table) => [shardIdOf(table), schemaOf(table, form)]));
    this.schema = unionOf([...this.#shards.values()]);
  }

  /** Whether a plan that uses the columns in these ways is still valid for the table as it is described now. */
  admits(table: TableDescription, uses: readonly ColumnUse[]): boolean {
    const current = schemaOf(table, this.#form);
    const planned = this.#shards.get(shardIdOf(table));

    // A new shard matters only as far as it changes the schema of all shards together.
    const [before, after] =
      planned === undefined
        ? [this.schema, unionOf([...this.#shards.values(), current])]
        : [planned, current];
    return uses.every((use) => isDeepStrictEqual(dependenciesOf(before, use), dependenciesOf(after, use)));
  }
}

function shardIdOf({ schema }: TableDescription): string {
  return tableIdOf({ request: 0, schema });
}

/** The parts of a schema that a plan depends on, in a form that is equal for schemas that give the same plan. */
function dependenciesOf(
  { columns }: Schema,
  { projection, watched, ordered, watchesNames }: ColumnUse,
): unknown {
  // A job that takes whole rows tolerates added and dropped columns, but not a column that cannot be captured.
  const matters = ({ name, problem }: SchemaColumn): boolean =>
    watchesNames || watched.includes(name) || (projection === undefined && problem !== undefined);
  const presenceOf = ({ isOptional, problem }: SchemaColumn): unknown => [!isOptional, !problem];
  const typeOf = ({ name, kind, array, type }: SchemaColumn): unknown =>
    watched.includes(name) && [kind, !array, type && comparedPartOf(type, ordered.includes(name))];

  return new Map(
    columns.filter(matters).map((column) => [column.name, [presenceOf(column), typeOf(column)]]),
  );
}

/** Leaves out the limits that change no comparison, such as a varchar's length, and labels that nothing orders. */
function comparedPartOf(type: SqlType, isOrdered: boolean): unknown {
  const { declared: _declared, precision: _precision, length, labels, ...rest } = type;
  return { ...rest, length: type.isPadded && length, labels: isOrdered && labels };
}

/** The schema of one table's rows. Throws if its `origin` column would hide one of its own. */
function schemaOf({ name, columns }: TableDescription, form: RowForm): Schema {
  const chosen = form.columns?.flatMap((wanted) => columns.filter((each) => each.name === wanted)) ?? columns;
  const converted = chosen.map((column) => ({ ...column, kind: kindInJob(column.kind, form.values) }));
  const { origin } = form;
  if (origin === undefined) {
    return { columns: converted, exact: true };
  }

  if (chosen.some((column) => column.name === origin)) {
    throw new JobError(
      "settings",
      `${name}: the table has a column "${origin}" of its own. Give the origin option another name.`,
    );
  }
  const added: SchemaColumn = { name: origin, kind: "text", type: { family: "text", declared: "text" } };
  return { columns: [...converted, added], exact: true };
}

/** The schema of several shards that are read as one table. */
function unionOf(shards: readonly Schema[]): Schema {
  const byName = Map.groupBy(
    shards.flatMap(({ columns }) => columns),
    ({ name }) => name,
  );

  const columns = [...byName].map(([name, found]): SchemaColumn => {
    const { kind, array, type } = found.length === 1 ? (found[0] as SchemaColumn) : commonType(found);
    const problem = found.find((column) => column.problem !== undefined)?.problem;
    return {
      name,
      ...(kind && { kind }),
      ...(array && { array }),
      ...(type && { type }),
      ...(found.length < shards.length && { isOptional: true }),
      ...(problem && { problem }),
    };
  });
  return { columns, exact: true };
}

import { fixableError, JobError } from "../../../connector.ts";
import type { PostgresConnection } from "../connection.ts";
import { quoteName, quoteTable } from "../quoting.ts";
import type { TablePlan } from "./plan.ts";
import { GENERATED, KIND } from "./tables.ts";

/** A publication as the catalog describes it now. */
export interface PublicationEntry {
  readonly name: string;
  /** Changes when the publication is recreated or its options are altered. */
  readonly version: string;
  readonly comment: string | null;
  readonly allTables: boolean;
  readonly allOperations: boolean;
  readonly viaRoot: boolean;
  readonly generated: boolean;
  readonly listings: readonly Listing[];
}

/** One table or schema in a publication. Taking it out and adding it again gives a new oid. */
interface Listing {
  readonly oid: number;
  readonly table?: number;
  readonly namespace?: number;
  /** Whether it has a row filter or a column list. */
  readonly partial?: boolean;
}

const SCHEMA_LISTINGS_SINCE = 15;

const SCHEMA_LISTINGS = `
  UNION ALL SELECT json_build_object('oid', oid::int8, 'namespace', pnnspid::int8)
  FROM pg_publication_namespace WHERE pnpubid = p.oid`;

// Columns that older servers lack are read through to_jsonb.
const describePublication = (version: number): string => `
  SELECT json_build_object(
    'name', pubname,
    'version', p.oid || ' ' || p.xmin,
    'comment', obj_description(p.oid, 'pg_publication'),
    'allTables', puballtables,
    'allOperations', pubinsert AND pubupdate AND pubdelete AND pubtruncate,
    'viaRoot', pubviaroot,
    'generated', coalesce(to_jsonb(p) ->> 'pubgencols' = 's', false),
    'listings', ARRAY(
      SELECT json_build_object('oid', oid::int8, 'table', prrelid::int8,
        'partial', coalesce(to_jsonb(r) ->> 'prqual', to_jsonb(r) ->> 'prattrs') IS NOT NULL)
      FROM pg_publication_rel r WHERE prpubid = p.oid
      ${version >= SCHEMA_LISTINGS_SINCE ? SCHEMA_LISTINGS : ""})
  ) AS entry
  FROM pg_publication p WHERE pubname = $1::text`;

export async function readPublication(
  connection: PostgresConnection,
  name: string,
): Promise<PublicationEntry | undefined> {
  const [entry] = await connection.queryColumn<PublicationEntry>(describePublication(connection.version), [
    name,
  ]);
  return entry;
}

/** A string that identifies the catalog rows that put a table in the publication. Empty if there are none. */
export function listingOf(publication: PublicationEntry, plan: TablePlan): string {
  if (publication.allTables) {
    return "all";
  }

  const { entry } = plan;
  const listings = [entry, ...entry.ancestors].flatMap((table) => listingsFor(publication, table));
  const oids = listings.map(({ oid }) => oid).sort();

  // A table published through its schema or parent can leave and rejoin the publication without any change to
  // a listing, so the transactions that placed it there are included too.
  const isIndirect = oids.length > 0 && !listsByName(publication, plan);
  return (isIndirect ? [...oids, ...entry.placedBy] : oids).join();
}

/** Whether the publication names the table itself. The server then refuses to make it unlogged. */
export function listsByName({ listings }: PublicationEntry, { entry }: TablePlan): boolean {
  return listings.some(({ table }) => table === entry.oid);
}

/** Whether the publication lists exactly these tables, with no row filter or column list. */
export function listsExactly({ listings }: PublicationEntry, plans: readonly TablePlan[]): boolean {
  const oids = new Set<number | undefined>(plans.map(({ entry }) => entry.oid));
  return listings.length === oids.size && listings.every(({ table, partial }) => oids.has(table) && !partial);
}

/** Finds the kinds of change to the table that the publication would not send under its name. `place` names the table. */
export function findGaps(publication: PublicationEntry, plan: TablePlan, place: string): JobError[] {
  const { entry, columns } = plan;
  const table = quoteTable(entry);
  const listsAncestor = entry.ancestors.some(
    (ancestor) => publication.allTables || listingsFor(publication, ancestor).length > 0,
  );

  const name = quoteName(publication.name);
  const gaps: JobError[] = [];
  const found = (problem: string, ...changes: string[]): void => {
    const sql = changes.map((change) => `ALTER PUBLICATION ${name} ${change}`);
    const message = `${place}: the publication ${name} ${problem}.`;
    gaps.push(sql.length > 0 ? fixableError(message, ...sql) : new JobError("settings", message));
  };

  if (listingOf(publication, plan) === "") {
    found("does not hold the table", `ADD TABLE ${table}`);
  }
  if (listingsFor(publication, entry).some(({ partial }) => partial)) {
    found("has a row filter or a column list for it", `DROP TABLE ${table}`, `ADD TABLE ${table}`);
  }
  if (!publication.allOperations) {
    found("leaves out some operations", "SET (publish = 'insert, update, delete, truncate')");
  }
  if (entry.kind === KIND.partitioned && !publication.viaRoot) {
    found("sends its rows under the names of its partitions", "SET (publish_via_partition_root = true)");
  }
  if (listsAncestor && publication.viaRoot) {
    found(`sends its rows under the name of its parent. Publish ${table} alone, or read the parent`);
  }
  if (columns.some(({ generated }) => generated === GENERATED.stored) && !publication.generated) {
    found("leaves out its generated columns", "SET (publish_generated_columns = stored)");
  }
  return gaps;
}

function listingsFor({ listings }: PublicationEntry, table: { oid: number; namespace: number }): Listing[] {
  return listings.filter((listing) => listing.table === table.oid || listing.namespace === table.namespace);
}

import { fixableError, Problems } from "../../connector.ts";
import { GENERATED_COLUMNS_SINCE } from "./catalog/column-problems.ts";
import { fullName } from "./catalog/matching.ts";
import type { TablePlan } from "./catalog/plan.ts";
import {
  findGaps,
  listingOf,
  listsExactly,
  type PublicationEntry,
  readPublication,
} from "./catalog/publications.ts";
import type { PostgresConnection } from "./connection.ts";
import type { ReplicationNames } from "./names.ts";
import { quoteName, quoteTable, quoteText } from "./quoting.ts";

const MAY_CREATE = "SELECT has_database_privilege(current_database(), 'CREATE')";

/** The job's publication. One that the job made is kept in step with its tables; any other is only checked. */
export class Publication {
  readonly #connection: PostgresConnection;
  readonly #names: ReplicationNames;
  readonly #name: string;

  constructor(connection: PostgresConnection, names: ReplicationNames) {
    this.#connection = connection;
    this.#names = names;
    this.#name = quoteName(names.publication);
  }

  /** Reads it, and throws if it is the user's and leaves out any change to the tables. */
  async read(plans: readonly TablePlan[]): Promise<PublicationEntry | undefined> {
    const entry = await readPublication(this.#connection, this.#names.publication);
    if (entry === undefined || this.#isOurs(entry)) {
      return entry;
    }

    const problems = new Problems();
    for (const gap of plans.flatMap((plan) => findGaps(entry, plan, this.#place(plan)))) {
      problems.add(gap);
    }
    problems.throwIfAny();
    return entry;
  }

  /** Throws unless the user has the rights that `cover` needs. */
  async check(plans: readonly TablePlan[]): Promise<void> {
    const entry = await this.read(plans);
    const { user, database } = this.#connection.settings;

    const unlisted = plans.filter((plan) => entry === undefined || listingOf(entry, plan) === "");
    const foreign = unlisted.find((plan) => !plan.entry.owned);
    if (foreign !== undefined) {
      throw fixableError(
        `${this.#place(foreign)}: ${quoteName(user)} does not own the table, so an administrator must publish it.`,
        ...(entry === undefined ? [] : [`DROP PUBLICATION ${this.#name}`]),
        this.#creation(quoteName(this.#names.sharedPublication), plans),
      );
    }

    const [first] = unlisted;
    if (first !== undefined && entry === undefined && !(await this.#connection.queryValue(MAY_CREATE))) {
      throw fixableError(
        `${this.#place(first)}: ${quoteName(user)} may not create a publication.`,
        `GRANT CREATE ON DATABASE ${quoteName(database)} TO ${quoteName(user)}`,
      );
    }
  }

  /**
   * Makes it publish these tables. With `afresh` it is created anew. Otherwise the tables that it has stay in it
   * throughout.
   */
  async cover(plans: readonly TablePlan[], afresh: boolean): Promise<void> {
    await this.check(plans);

    const entry = await this.read(plans);
    if (entry !== undefined && !this.#isOurs(entry)) {
      return;
    }

    if (entry === undefined || afresh) {
      // Statements that are sent together are one transaction.
      await this.#connection.query(
        `DROP PUBLICATION IF EXISTS ${this.#name};
         ${this.#creation(this.#name, plans)};
         COMMENT ON PUBLICATION ${this.#name} IS ${quoteText(this.#names.ownerMark)}`,
      );
    } else if (!listsExactly(entry, plans)) {
      // This is done only when needed, because it locks every table, and so waits for a VACUUM or an uncommitted ALTER
      // TABLE.
      await this.#connection.query(`ALTER PUBLICATION ${this.#name} SET TABLE ${tableList(plans)}`);
    }
  }

  /** Drops it, if the job made it. */
  async drop(): Promise<void> {
    const entry = await readPublication(this.#connection, this.#names.publication);
    if (entry !== undefined && this.#isOurs(entry)) {
      await this.#connection.query(`DROP PUBLICATION IF EXISTS ${this.#name}`);
    }
  }

  #isOurs({ name, comment }: PublicationEntry): boolean {
    return comment === this.#names.ownerMark || name !== this.#names.sharedPublication;
  }

  #creation(name: string, plans: readonly TablePlan[]): string {
    const generated = this.#connection.version >= GENERATED_COLUMNS_SINCE;
    const options = `publish_via_partition_root = true${generated ? ", publish_generated_columns = stored" : ""}`;
    return `CREATE PUBLICATION ${name} FOR TABLE ${tableList(plans)} WITH (${options})`;
  }

  #place({ entry }: TablePlan): string {
    return `${fullName(entry)} on ${this.#connection.settings.server}`;
  }
}

/**
 * The names to use on this server. If the job has made no publication, it uses the one that an administrator has made.
 */
export async function withPublicationFound(
  connection: PostgresConnection,
  names: ReplicationNames,
): Promise<ReplicationNames> {
  const exists = async (name: string): Promise<boolean> =>
    (await readPublication(connection, name)) !== undefined;
  const isShared = (await exists(names.sharedPublication)) && !(await exists(names.publication));
  return isShared ? { ...names, publication: names.sharedPublication } : names;
}

function tableList(plans: readonly TablePlan[]): string {
  return [...new Set(plans.map(({ entry }) => quoteTable(entry)))].join(", ");
}

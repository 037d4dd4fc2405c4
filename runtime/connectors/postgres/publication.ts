import { JobError } from "../../errors.ts";
import { fullName } from "./catalog/matching.ts";
import type { TablePlan } from "./catalog/plan.ts";
import { findGap, listingOf, type PublicationEntry, readPublication } from "./catalog/publications.ts";
import { GENERATED_COLUMNS_SINCE } from "./catalog/refusals.ts";
import type { Connection } from "./connection.ts";
import type { Names } from "./names.ts";
import { quoteName, quoteTable, quoteText } from "./quoting.ts";

/** The job's publication. One that the job made is kept in step with its tables; any other is only checked. */
export class Publication {
  readonly #connection: Connection;
  readonly #names: Names;
  readonly #name: string;

  constructor(connection: Connection, names: Names) {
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

    for (const plan of plans) {
      const gap = findGap(entry, plan);
      if (gap !== undefined) {
        throw this.#refusal(plan, `the publication ${this.#name} ${gap.problem}. Run ${gap.fix}.`);
      }
    }
    return entry;
  }

  /** Throws unless the user is allowed to do what `cover` would. */
  async check(plans: readonly TablePlan[]): Promise<void> {
    const entry = await this.read(plans);
    const user = quoteName(this.#connection.settings.user);
    const alternative = `have an administrator run ${this.#creation("livejoin", plans)}, and give the option publication: "livejoin".`;

    const unlisted = plans.filter((plan) => entry === undefined || listingOf(entry, plan) === "");
    const foreign = unlisted.find((plan) => !plan.entry.owned);
    if (foreign !== undefined) {
      throw this.#refusal(
        foreign,
        `${user} does not own the table, so cannot publish it. Use its owner, or ${alternative}`,
      );
    }

    const [first] = unlisted;
    if (first !== undefined && entry === undefined && !(await this.#mayCreate())) {
      const grant = `GRANT CREATE ON DATABASE ${quoteName(this.#connection.settings.database)} TO ${user}`;
      throw this.#refusal(first, `${user} may not create a publication. Run ${grant}, or ${alternative}`);
    }
  }

  /** Makes it publish these tables: `afresh`, or without a break for those that it publishes already. */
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
    } else {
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

  #isOurs({ comment }: PublicationEntry): boolean {
    return comment === this.#names.ownerMark || this.#connection.settings.options.publication === undefined;
  }

  async #mayCreate(): Promise<boolean> {
    const { allowed } = await this.#connection.queryRow<{ allowed: boolean }>(
      "SELECT has_database_privilege(current_database(), 'CREATE') AS allowed",
    );
    return allowed;
  }

  #creation(name: string, plans: readonly TablePlan[]): string {
    const generated = this.#connection.version >= GENERATED_COLUMNS_SINCE;
    const options = `publish_via_partition_root = true${generated ? ", publish_generated_columns = stored" : ""}`;
    return `CREATE PUBLICATION ${name} FOR TABLE ${tableList(plans)} WITH (${options})`;
  }

  #refusal({ entry }: TablePlan, problem: string): JobError {
    return new JobError("settings", `${fullName(entry)} on ${this.#connection.settings.server}: ${problem}`);
  }
}

function tableList(plans: readonly TablePlan[]): string {
  return [...new Set(plans.map(({ entry }) => quoteTable(entry)))].join(", ");
}

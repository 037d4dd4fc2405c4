import { setImmediate as nextTurn } from "node:timers/promises";
import { failurePoint } from "../../../failure-points.ts";
import { type Chunk, sizeOf, type Write } from "./chunk.ts";
import { AFTER_REFUSAL, type Entries, type Entry } from "./entries.ts";
import type { Session } from "./session.ts";
import { REBUILD } from "./standing.ts";
import type { Result, Statement } from "./target.ts";

const SAVE = "SAVEPOINT livejoin";
const RELEASE = "RELEASE SAVEPOINT livejoin";
const UNDO = "ROLLBACK TO SAVEPOINT livejoin";

/** Whether the server turned down what a statement held, as opposed to the connection or the user. */
export function isRefusal(session: Session, error: unknown): boolean {
  const fault = session.target.faultOf(error);
  return fault === "refused" || fault === "duplicate";
}

/**
 * Sends the chunks of one transaction, and checks that each write met the rows that it expected.
 *
 * A server that refuses a bulk statement does not say for which row. A careful sender finds out, by halving
 * the statement behind savepoints.
 */
export class Sender {
  /** Rows inserted less rows deleted. */
  growth = 0;
  readonly #session: Session;
  readonly #entries: Entries;
  readonly #isCareful: boolean;

  constructor(session: Session, entries: Entries, isCareful: boolean) {
    this.#session = session;
    this.#entries = entries;
    this.#isCareful = isCareful;
  }

  /** Gives the `find` entries whose keys the table holds. Each chunk is made while the server works on the last. */
  async send(chunks: Iterable<Chunk>): Promise<Entry[]> {
    const found: Entry[] = [];
    let sending: Promise<void> = Promise.resolve();

    try {
      for (const chunk of chunks) {
        await sending;
        sending = this.#sendChunk(chunk, found);
        // The driver needs a turn to write it.
        await Promise.race([sending, nextTurn()]);
      }
    } finally {
      await sending;
    }
    return found;
  }

  async #sendChunk(chunk: Chunk, found: Entry[]): Promise<void> {
    const writes = chunk.writes();
    if (this.#isCareful) {
      for (const write of writes) found.push(...(await this.#sendCarefully(write)));
    } else {
      const results = await this.#session.run(writes.map(this.#statementOf), chunk.size);
      found.push(...writes.flatMap((write, index) => this.#account(write, results[index] as Result)));
    }
    failurePoint("mid-delivery");
  }

  async #sendCarefully(write: Write): Promise<Entry[]> {
    const { form, entries } = write;
    const size = entries.reduce((sum, entry) => sum + sizeOf(entry), 0);
    const outcome = await this.#try(this.#statementOf(write), size);

    if ("result" in outcome) return this.#account(write, outcome.result);
    if (entries.length === 1) throw await this.#explain(entries[0] as Entry, outcome.error);

    const middle = entries.length >> 1;
    const first = await this.#sendCarefully({ form, entries: entries.slice(0, middle) });
    return [...first, ...(await this.#sendCarefully({ form, entries: entries.slice(middle) }))];
  }

  async #try(statement: Statement, size: number): Promise<{ result: Result } | { error: unknown }> {
    await this.#session.run([SAVE]);
    try {
      const [result] = await this.#session.run([statement, RELEASE], size);
      return { result: result as Result };
    } catch (error) {
      if (!isRefusal(this.#session, error)) throw error;
      await this.#session.run([UNDO, RELEASE]);
      return { error };
    }
  }

  readonly #statementOf = ({ form, entries }: Write): Statement =>
    this.#session.target.statementOf(
      form,
      entries.map(({ cells }) => cells),
    );

  #account({ form, entries }: Write, { rows, count }: Result): Entry[] {
    if (form.verb === "find") return rows.map(({ place }) => entries[Number(place) - 1] as Entry);

    if (form.verb !== "insert" && count !== entries.length) {
      throw this.#session.failure(
        "fatal",
        `${entries.length} of the job's rows were to be ${form.verb}d, and the table had ${count}. Something ` +
          `else has changed it, or it was restored from an old backup. The table was left as it is. ${REBUILD}`,
      );
    }
    this.growth += { insert: entries.length, update: 0, delete: -entries.length }[form.verb];
    return [];
  }

  async #explain({ form, row, cells }: Entry, error: unknown): Promise<Error> {
    const { target } = this.#session;

    for (const [index, column] of [...form.key, ...form.columns].entries()) {
      const cell = cells[index] ?? null;
      const outcome = target.trial && (await this.#try(target.trial(column, cell), cell?.length ?? 0));
      if (outcome && "error" in outcome)
        return this.#entries.misfit(row, column, this.#session.reasonOf(outcome.error));
    }

    const hint = target.faultOf(error) === "duplicate" ? this.#duplicateHint() : "";
    const problem = `${this.#entries.describe(row)} was refused: ${this.#session.reasonOf(error)}.`;
    return this.#session.failure("fatal", `${problem} ${hint}${AFTER_REFUSAL}`);
  }

  #duplicateHint(): string {
    const collation =
      "Values that differ for the job, such as 'a' and 'A', may be equal under the column's collation: " +
      "if so, give it a binary one. ";
    const moved =
      "A unique value cannot move between rows here, since that takes a delete, which a foreign key would pass on. ";
    return this.#entries.table.cascades ? collation + moved : collation;
  }
}

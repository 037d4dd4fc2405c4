/** The state machine against a model database that has inexact snapshots, unlogged changes and crashes. */
import { expect, test } from "bun:test";
import { isFollowing } from "../../../runtime/connectors/cdc/table-state.ts";
import { TableStateMachine } from "../../../runtime/connectors/cdc/table-state-machine.ts";
import { propertySettings, seededRandom } from "../../support/random.ts";
import { Recorder } from "../mysql/recorder.ts";

const COLUMNS = [{ name: "id" }, { name: "v" }];
const SCHEMAS = [[0], [0], []].map((key, index) => ({
  database: "d",
  schema: null,
  table: `t${index}`,
  columns: COLUMNS,
  key,
  definition: {},
}));

class Crash extends Error {}

/** An offset is an index into `log`, and `states[offset]` has each table's rows before that transaction. */
class ModelDatabase {
  log = [];
  crashesLeft = 4;
  states = [SCHEMAS.map(() => [])];

  constructor(below) {
    this.below = below;
  }

  commit(count) {
    for (let done = 0; done < count; done++) {
      const state = this.states.at(-1).map((rows) => [...rows]);
      this.log.push(Array.from({ length: 1 + this.below(3) }, () => this.#change(state)));
      this.states.push(state);
    }
  }

  #change(state) {
    const { below } = this;
    const request = below(SCHEMAS.length);
    const rows = state[request];
    const isKeyed = SCHEMAS[request].key.length > 0;
    const [before] = below(3) > 0 ? rows.splice(below(rows.length), 1) : [];

    const row = [below(isKeyed ? 12 : 3), below(isKeyed ? 100 : 2)];
    const isTaken = isKeyed && rows.some(([id]) => id === row[0]);
    const after = isTaken || (before && below(4) === 0) ? undefined : row;
    rows.push(...(after ? [after] : []));
    return { request, before, after, isLogged: below(25) > 0 };
  }
}

class ModelTables extends TableStateMachine {
  constructor(database, job, counts) {
    super(job, SCHEMAS, (first, second) => first < second);
    Object.assign(this, { database, job, counts });
  }

  isDropped() {
    return false;
  }

  /** Resumes from the job's position, and gives the offset from which to read the log. */
  async start() {
    const { offset, since, unfinished } = this.job.position ?? {};
    if (offset !== undefined) {
      this.resumeAt(offset);
      return offset;
    }

    if (since === undefined) {
      this.startOver("first");
      return await this.snapshot((low) => low);
    }
    this.resumeAt(since);
    for (const table of this.stored) {
      const isLoaded = !(table.request in unfinished);
      this.restoreInterrupted(table, "interrupted", {
        low: since,
        isLoaded,
        cursor: unfinished[table.request],
      });
    }
    await this.snapshot(() => since);
    return since;
  }

  async snapshot(sinceOf = () => undefined) {
    const { database, job, counts } = this;
    const low = database.log.length;
    database.commit(database.below(3));
    const seen = database.states.at(-1);
    database.commit(database.below(3));
    const high = database.log.length;

    const tables = SCHEMAS.flatMap((schema, request) => {
      const stale = this.find(request, schema);
      counts.recounts += stale?.staleness?.partial?.recount ? 1 : 0;
      return stale === undefined || stale.phase === "stale"
        ? [{ request, schema, stale, isUnchanged: true }]
        : [];
    });
    async function* scan({ request, cursor: after }) {
      const { key } = SCHEMAS[request];
      counts.resumedScans += after === undefined ? 0 : 1;
      for (const row of seen[request].toSorted(([first], [second]) => first - second)) {
        if (after === undefined || row[0] > after) {
          yield { rows: [row], cursor: key.length > 0 ? row[0] : undefined };
        }
        crashSometimes(database, 25);
      }
    }

    await this.load({ window: { low, high }, publishAt: high, tables, estimate: async () => 0, scan }, () => {
      const loading = this.stored.filter(({ phase }) => phase === "loading");
      const unfinished = Object.fromEntries(loading.map(({ request, cursor }) => [request, cursor]));
      job.checkpoint({ since: sinceOf(low), unfinished });
    });
    return low;
  }

  /** Returns once it has read the whole log. */
  async follow() {
    for (let offset = await this.start(); ; offset++) {
      await this.reach(offset, () => ({ offset }));
      if (this.isSettled) {
        this.job.checkpoint({ offset });
      }
      if (offset === this.database.log.length) {
        return;
      }

      this.begin({ offset, describe: () => ({}) });
      for (const { request, before, after, isLogged } of this.database.log[offset]) {
        const table = this.find(request, SCHEMAS[request]);
        this.counts.replays += table.phase === "overlap" ? 1 : 0;
        if (!isLogged) {
          this.invalidate(table, "unlogged");
        } else if (isFollowing(table)) {
          this.write(table, before, after);
        }
        crashSometimes(this.database, 200);
      }
    }
  }
}

function crashSometimes(database, odds) {
  if (database.crashesLeft > 0 && database.below(odds) === 0) {
    database.crashesLeft--;
    throw new Crash();
  }
}

const textOf = (rows) => rows.map(String).sort();

test("whatever the job sees is the database at one offset, through repairs and crashes", async () => {
  const { seed, numRuns } = propertySettings(60);
  const random = seededRandom(seed);
  const counts = { recounts: 0, resumedScans: 0, replays: 0, repairs: 0 };

  for (let run = 0; run < numRuns; run++) {
    const database = new ModelDatabase((limit) => Math.floor(random() * limit));
    const job = Object.assign(new Recorder(), { signal: new AbortController().signal });
    job.onVisible = () => {
      const seen = SCHEMAS.map((_, request) => textOf(job.rows(request).map(Object.values)));
      expect(seen).toEqual(database.states[job.position.offset].map(textOf));
    };

    for (let finished = 0; finished < 2; ) {
      database.commit(15);
      try {
        await new ModelTables(database, job, counts).follow();
        expect(job.position).toEqual({ offset: database.log.length });
        finished++;
      } catch (error) {
        if (!(error instanceof Crash)) {
          throw error;
        }
        job.rollBack();
      }
    }
    counts.repairs += job.repairs.length;
  }

  expect(Object.entries(counts).filter(([, count]) => count === 0)).toEqual([]);
});

import * as v from "valibot";
import type {
  Destination,
  Endpoint,
  KeyedBy,
  Row,
  SinkGroupDefinition,
  SourceDefinition,
  Table,
} from "../connector.ts";
import {
  columnsOption,
  defineSink,
  functionOption,
  JobError,
  parseOptions,
  sourceTable,
} from "../connector.ts";
import type { CreateReader } from "./cdc/reader.ts";
import type { DatabaseRequest } from "./cdc/source.ts";
import {
  type DatabaseOptions,
  type DatabaseSettings,
  type Dialect,
  parseSettings,
} from "./connection/settings.ts";
import { TLS_OPTION } from "./connection/tls.ts";
import type { ColumnList, IfInferred, Narrowed } from "./row-type.ts";
import type { TargetServer } from "./sql-sink/session.ts";
import type { SqlSinkRequest } from "./sql-sink/table.ts";
import type { ConnectTarget } from "./sql-sink/target.ts";

/** What `table` takes for a name: a pattern, or one of the database's tables if its type is known. */
type TableName<Tables> = ([keyof Tables] extends [never] ? string : keyof Tables & string) | RegExp;

/** The rows of the table `Name` if the database's type has it, and otherwise `T`. */
type RowOf<Tables, Name, T> = [Extract<Name, string> & keyof Tables] extends [never]
  ? T
  : Tables[Name & keyof Tables];

/** `T` with the column that the option `origin` adds, if the compiler knows its name. */
type WithOrigin<T, Origin extends string> = [Origin] extends [never]
  ? T
  : string extends Origin
    ? T
    : T & Record<Origin, string>;

/** The options of `database.table`, for rows of type `T`. The call supplies the other type arguments. */
export interface TableOptions<T, Column = never, Origin = never, Name = never> {
  /**
   * The columns to read, which are all that the rows' type then has. By default the table follows its source, like
   * `SELECT *`. Beside a row type, as in `table<Order>`, it must list all of that type's columns.
   */
  readonly columns?: ColumnList<T, Column, Name>;
  /** Adds a column of this name, which holds the name of each row's table. It tells a pattern's tables apart. */
  readonly origin?: [Origin] extends [never] ? string : Origin;
  /** `"latest"` skips the snapshot, so the table holds only the rows that change from now on. */
  readonly from?: "snapshot" | "latest";
  /** `"repair"` lets a job that reads the table's events go on after a gap in the log, without those events. */
  readonly onGap?: "stop" | "repair";
}

/** The options of `database.sink`. */
export interface SinkOptions<Key extends string = string> {
  /**
   * The columns that identify a row, which need a unique index. For a table the default is the target's
   * primary key. A stream without a key is appended, and with one each event replaces the row of its key.
   */
  readonly key?: Key | readonly Key[];
  /** `"replace"` lets the job's first delivery delete the rows that the target already has. */
  readonly existing?: "refuse" | "replace";
  /**
   * What to write in place of a NUL character, which PostgreSQL's text and `jsonb` cannot hold. `""` drops it. By
   * default, and always in a key, a NUL stops the job.
   */
  readonly replaceNul?: string;
  /**
   * By default the target's triggers do not alter a plain copy of a source's table. `"fire"` lets them, as they may
   * for any computed result.
   */
  readonly triggers?: "auto" | "fire";
}

/** What a dialect supplies. Its reader and its sink are imported on demand, so that only their own threads load them. */
export interface Driver {
  readonly whileStopped?: string;
  leftBehind?(settings: DatabaseSettings, stateId: string): string;
  reader(): Promise<{ createReader: CreateReader }>;
  target(): Promise<{ connectTarget: ConnectTarget }>;
}

const DATABASE = {
  tls: TLS_OPTION,
  password: v.optional(v.union([v.string(), functionOption()])),
  slot: v.optional(v.string()),
  publication: v.optional(v.string()),
  serverId: v.optional(v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(2 ** 32 - 1))),
  decimals: v.optional(v.picklist(["string", "number"]), "string"),
  bigints: v.optional(v.picklist(["bigint", "number"]), "bigint"),
  timestamps: v.optional(v.picklist(["string", "millis"]), "string"),
  json: v.optional(v.picklist(["string", "parsed"]), "string"),
};
const TABLE = {
  columns: v.optional(columnsOption),
  origin: v.optional(v.custom<string>((name) => typeof name === "string" && name !== "", "a column's name")),
  from: v.optional(v.picklist(["snapshot", "latest"]), "snapshot"),
  onGap: v.optional(v.picklist(["stop", "repair"]), "stop"),
};
const SINK = {
  key: v.optional(columnsOption),
  existing: v.optional(v.picklist(["refuse", "replace"]), "refuse"),
  replaceNul: v.optional(
    v.custom<string>((given) => typeof given === "string" && !given.includes("\0"), "text without a NUL"),
  ),
  triggers: v.optional(v.picklist(["auto", "fire"]), "auto"),
};

/** A MySQL, MariaDB or PostgreSQL database, to read from or write to. `Tables` has each table's row type. */
export class Database<out Tables = unknown> {
  readonly #dialect: Dialect;
  readonly #driver: Driver;
  readonly #url: string;
  readonly #options: DatabaseOptions;

  /** @internal */
  constructor(dialect: Dialect, driver: Driver, url: string, options: DatabaseOptions | undefined) {
    this.#dialect = dialect;
    this.#driver = driver;
    this.#url = url;
    this.#options = parseOptions(dialect, DATABASE, options) as DatabaseOptions;
  }

  /**
   * A table: first its snapshot, then every change in the log. A regular expression reads sharded tables as one.
   *
   * @example
   * postgres<Shop>(url).table("orders", { columns: ["order_id", "product_id"] });
   * postgres(url).table<Order>("orders");
   * postgres(url).table<Order, "order_id">("orders", { columns: ["order_id"] });
   */
  table<
    T = Row,
    Column extends keyof RowOf<Tables, Name, T> & string = never,
    Origin extends string = never,
    Name extends TableName<Tables> = never,
  >(
    name: IfInferred<Name, Name, TableName<Tables>>,
    options?: TableOptions<NoInfer<T>, Column, Origin, Name>,
  ): Table<WithOrigin<Narrowed<RowOf<Tables, NoInfer<Name>, T>, NoInfer<Column>>, NoInfer<Origin>>>;
  table(name: string | RegExp, options?: unknown): Table<unknown> {
    if (!(name instanceof RegExp) && (typeof name !== "string" || name === "")) {
      throw new JobError("settings", "table() needs a table's name, or a regular expression.");
    }

    const { columns, origin, from, onGap } = parseOptions("table", TABLE, options);
    const { decimals, bigints, timestamps, json } = this.#options;
    const values = { decimals, bigints, timestamps, json };
    // These settings are stored as JSON, which omits undefined options. So a new option does not invalidate old state.
    const settings = { dialect: this.#dialect, table: String(name), columns, from, values, origin };
    const request: DatabaseRequest = {
      table: name,
      columns,
      origin,
      from,
      onGap,
      values,
      identity: JSON.stringify(settings),
    };

    return sourceTable(this.#source(), { label: String(name), settings, request });
  }

  /**
   * Keeps an existing table equal to a job's output, exactly once and a whole epoch at a time.
   *
   * @example
   * details.to(postgres(url).sink("order_details", { key: ["order_id"] }));
   */
  sink<const Key extends string = never>(
    table: string,
    options?: SinkOptions<Key>,
  ): Destination<KeyedBy<NoInfer<Key>>> {
    if (typeof table !== "string" || table === "") {
      throw new JobError("settings", "sink() needs a table's name.");
    }

    const request: SqlSinkRequest = { ...parseOptions("sink", SINK, options), table };

    return defineSink({
      ...this.#endpoint(`${this.#dialect} sink "${table}"`, table),
      label: table,
      target: () => ({ settings: this.#settings(), table }),
      settings: { dialect: this.#dialect, table },
      replaces: true,
      key: request.key,
      group: this.#sinkGroup(),
      request,
    });
  }

  /** One transaction has one user, so sinks that log in as different users are in different groups. */
  #sinkGroup(): SinkGroupDefinition<SqlSinkRequest> {
    const endpoint = this.#endpoint(`${this.#dialect} sinks`, null);
    const serverOf = async (): Promise<TargetServer> => {
      const { connectTarget } = await this.#driver.target();
      return { settings: this.#settings(), connect: connectTarget };
    };

    return {
      ...endpoint,
      address: () => JSON.stringify([endpoint.address(), this.#settings().user]),
      openCatalog: async (requests) => {
        const { openCatalog } = await import("./sql-sink/session.ts");
        return await openCatalog(await serverOf(), requests);
      },
      create: async (members) => {
        const { SqlSinkGroup } = await import("./sql-sink/sink.ts");
        return new SqlSinkGroup(await serverOf(), members);
      },
    };
  }

  #source(): SourceDefinition<DatabaseRequest> {
    const { slot, publication, serverId } = this.#options;
    return {
      ...this.#endpoint(this.#dialect, [slot, publication, serverId]),
      whileStopped: this.#driver.whileStopped,
      leftBehind: (stateId) => this.#driver.leftBehind?.(this.#settings(), stateId),
      namespace: () => JSON.stringify([this.#dialect, this.#settings().database, slot, serverId]),
      create: async (reads, job, sinks) => {
        const [{ databaseSource }, { createReader }] = await Promise.all([
          import("./cdc/source.ts"),
          this.#driver.reader(),
        ]);
        return databaseSource(createReader, this.#settings(), reads, job, sinks);
      },
    };
  }

  #endpoint(name: string, detail: unknown): Endpoint {
    return {
      name,
      connectionSettings: `${this.#url} ${JSON.stringify(this.#options)}`,
      place: () => {
        const { dialect, server, database } = this.#settings();
        return `${dialect}://${server}/${encodeURIComponent(database)}`;
      },
      address: () => {
        // Under another search path, the same name is another table.
        const { dialect, server, database, session } = this.#settings();
        return JSON.stringify([dialect, server, database, session.settings.search_path, detail]);
      },
    };
  }

  /** The URL is parsed only when it is needed, so that a job's unit test can run without one. */
  #settings(): DatabaseSettings {
    return parseSettings(this.#dialect, this.#url, this.#options);
  }
}

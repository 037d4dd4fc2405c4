import type { ColumnUse } from "../../contracts/source.ts";
import type { Schema } from "../../data/schema.ts";
import { JobError } from "../../failures/errors.ts";
import {
  childrenOf,
  type FieldTrace,
  fieldOf,
  originsOf,
  type RowTrace,
  type Trace,
  UNKNOWN,
} from "./trace.ts";

/** What a job reads of one source node. */
export interface SourceReads {
  readonly use: Omit<ColumnUse, "isStale">;
  /** The columns that every row of the source has. */
  readonly complete: readonly string[];
  /** The columns that its rows carry into the job. */
  readonly emitted: readonly string[];
  /** The columns of `complete` that the results depend on. */
  readonly required: readonly string[];
  /** Whether an operator stores its rows where they cannot be sent again, as a window does. */
  readonly isStored: boolean;
  /** The step that would read this column if the source had it. */
  readerOf(column: string): string | undefined;
}

class Usage {
  /** Each column that is read, with the first step that reads it. */
  readonly read = new Map<string, string>();
  /**
   * The same for names that a step looks up in rows which carry this source's columns, whether or not the source
   * has them.
   */
  readonly sought = new Map<string, string>();
  readonly ordered = new Set<string>();
  /** A step whose code hides which columns it reads, and so may read any. */
  hiddenIn: string | undefined;
  isWhole = false;
  watchesNames = false;
  isStored = false;
}

/** Which source columns the steps of a job read. */
export class ColumnReads {
  readonly #usages = new Map<string, Usage>();

  /** Whether a field is in the rows at run time. A column that no step reads is dropped at its source. */
  arrives({ trace, isCarried, problem }: FieldTrace): boolean {
    const origins = isCarried ? originsOf(trace) : [];
    const isEmitted = origins.some(
      ({ read, column }) => this.usage(read).isWhole || this.usage(read).read.has(column),
    );
    return problem === undefined && (origins.length === 0 || isEmitted);
  }

  /** All that has been noted of a source node. */
  of(read: string, { columns, exact }: Schema): SourceReads {
    const usage = this.usage(read);
    const has = (name: string): boolean => columns.some((column) => column.name === name);
    const complete = columns.filter(({ isOptional }) => !isOptional).map(({ name }) => name);
    // A column that the source gains under such a name would be read.
    const watched = [...usage.read.keys(), ...usage.sought.keys().filter((name) => !has(name))].sort();

    return {
      use: {
        projection: usage.isWhole || !exact ? undefined : watched,
        watched,
        ordered: [...usage.ordered],
        watchesNames: usage.watchesNames,
      },
      complete,
      emitted: columns.map(({ name }) => name).filter((name) => usage.isWhole || usage.read.has(name)),
      required: complete.filter((name) => usage.read.has(name)),
      isStored: usage.isStored,
      readerOf: (column) => usage.read.get(column) ?? usage.sought.get(column) ?? usage.hiddenIn,
    };
  }

  usage(read: string): Usage {
    return this.#usages.getOrInsertComputed(read, () => new Usage());
  }
}

/** Notes what one step reads. */
export class StepReads {
  readonly name: string;
  readonly #reads: ColumnReads;

  constructor(name: string, reads: ColumnReads) {
    this.name = name;
    this.#reads = reads;
  }

  /** Notes that the step reads a field by name. Returns the field's trace, and throws if no row has it. */
  field(trace: Trace, name: string): Trace {
    if (trace.is === "row" && !trace.isTuple && name !== "*") {
      const field = trace.fields.get(name);
      if (field === undefined && trace.rest === undefined) {
        if (name in Object.prototype || trace.mayGain?.(name)) {
          return { ...UNKNOWN, isVolatile: true };
        }

        const known = [...trace.fields.keys()].join(", ");
        const advice =
          "Correct the name, or give the column back to its table, and add it to any columns option.";
        throw new JobError(
          "fatal",
          `${this.name}: there is no column "${name}". The columns are: ${known}. ${advice}`,
        );
      }
      this.seek(trace, name);
      if (field !== undefined) {
        this.#read(field);
      }
    }
    return fieldOf(trace, name, this.consume);
  }

  /** Notes that the step would read a field of this name, if the row had one. */
  seek(row: RowTrace, name: string): void {
    for (const { sought } of this.#usagesOf(row)) {
      sought.getOrInsert(name, this.name);
    }
  }

  /** Notes that the step passes a whole value to a place that takes any columns, such as a file. */
  pass(trace: Trace): void {
    for (const row of rowsIn(trace)) {
      row.fields.forEach(requireReadable);
      for (const usage of this.#usagesOf(row)) {
        usage.isWhole = true;
      }
    }
    this.#read({ trace });
  }

  /** Notes that the step may read any part of a value. It is also the `OnLost` of this step. */
  readonly consume = (trace: Trace): void => {
    this.pass(trace);
    for (const row of rowsIn(trace)) {
      row.fields.forEach((field) => void this.#read(field));
      for (const usage of this.#usagesOf(row)) {
        usage.hiddenIn ??= this.name;
        usage.watchesNames = true;
      }
    }
  };

  /** Notes that a value is sorted or ranked, so that the order of an enum's labels matters. */
  order(trace: Trace): void {
    for (const { read, column } of originsOf(trace)) {
      this.#reads.usage(read).ordered.add(column);
    }
  }

  /** Notes that the plan depends on which columns a row has. */
  watchNames(trace: Trace): void {
    for (const usage of this.#usagesOf(trace)) {
      usage.watchesNames = true;
    }
  }

  /** Notes that a value is stored where no replay of its source can replace it, as in a window. */
  store(trace: Trace): void {
    for (const usage of rowsIn(trace).flatMap((row) => this.#usagesOf(row))) {
      usage.isStored = true;
    }
  }

  #read(field: FieldTrace): void {
    requireReadable(field);
    for (const { read, column } of originsOf(field.trace)) {
      this.#reads.usage(read).read.getOrInsert(column, this.name);
    }
  }

  #usagesOf(trace: Trace): Usage[] {
    return trace.is === "row" ? trace.reads.map((read) => this.#reads.usage(read)) : [];
  }
}

/** The rows in a value, from the outside in. */
function rowsIn(trace: Trace): RowTrace[] {
  return [...(trace.is === "row" ? [trace] : []), ...childrenOf(trace).flatMap(rowsIn)];
}

function requireReadable({ problem }: FieldTrace): void {
  if (problem !== undefined) {
    throw new JobError("settings", problem.message, { sql: problem.sql });
  }
}

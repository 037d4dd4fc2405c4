import { Layout } from "../data/words/layout.ts";
import { NULL, OBJECT, TAG, UNDEFINED } from "../data/words/tags.ts";
import { endOf } from "../data/words/undecoded.ts";
import { Encoded } from "../data/words/value.ts";
import { Words } from "../data/words/words.ts";
import { LEFT, type ProjectedColumn, type Projection, RIGHT, type Side } from "./context.ts";

/** Longer rows are not projected, so that the buffer for results stays small. */
const LONGEST_ROW = 16 * 1024;
const ABSENT = -1;

/**
 * Does what a join's `select` would, if that only picks columns. It copies their words from the two encoded rows, and so
 * spares decoding both rows and encoding the result. See `bun run bench live-join nexmark-q20`.
 */
export class Projector {
  readonly #columns: Projection;
  readonly #layout: Layout;
  readonly #sides: readonly [ProjectedSide, ProjectedSide];
  readonly #result = new Words();

  constructor(columns: Projection) {
    this.#columns = columns;
    this.#layout = Layout.of(columns.map(({ name }) => name));
    this.#sides = [new ProjectedSide(columns, LEFT), new ProjectedSide(columns, RIGHT)];
  }

  /** The result, which is valid until the next call. Undefined if only `select` itself can tell what it would do. */
  project(left: unknown, right: unknown): Encoded | undefined {
    const leftSide = this.#sides[LEFT];
    const rightSide = this.#sides[RIGHT];
    if (!leftSide.locate(left) || !rightSide.locate(right)) {
      return undefined;
    }

    const result = this.#result;
    result.length = 0;
    result.push(this.#layout.lead);
    result.push(this.#layout.check);

    for (let index = 0; index < this.#columns.length; index++) {
      const { side, orNull } = this.#columns[index] as ProjectedColumn;
      const row = (side === LEFT ? left : right) as Encoded | null;
      const { starts, fields } = side === LEFT ? leftSide : rightSide;
      const field = fields[index] as number;

      if (row === null || row.words.array[starts[field] as number] === UNDEFINED) {
        result.push(orNull ? NULL : UNDEFINED);
      } else {
        const start = starts[field] as number;
        result.append(row.words.array, start, (starts[field + 1] as number) - start);
      }
    }
    return new Encoded(result, 0, result.length);
  }
}

/** Finds the fields that a projection takes from the rows of one side. */
class ProjectedSide {
  /** For each column of this side, the number of its field in the current row's layout. */
  readonly fields: Int32Array;
  /** Where each field of the current row starts, as far as the last that is needed, and then where that one ends. */
  starts = new Int32Array(1);

  readonly #columns: Projection;
  readonly #side: Side;
  readonly #mayBeMissing: boolean;
  #layout: Layout | undefined;
  #hasAllFields = false;

  constructor(columns: Projection, side: Side) {
    this.fields = new Int32Array(columns.length);
    this.#columns = columns;
    this.#side = side;
    this.#mayBeMissing = columns.every((column) => column.side !== side || column.isOptional);
  }

  /** Makes a row the current one. Says whether it is an encoded object with all the fields, or null where that is allowed. */
  locate(row: unknown): boolean {
    if (!(row instanceof Encoded)) {
      return row === null && this.#mayBeMissing;
    }

    const { array } = row.words;
    if (((array[row.start] as number) & TAG) !== OBJECT || row.end - row.start > LONGEST_ROW) {
      return false;
    }
    if (array[row.start] !== this.#layout?.lead || array[row.start + 1] !== this.#layout?.check) {
      this.#use(Layout.at(array, row.start));
    }

    const { starts } = this;
    let position = row.start + 2;
    starts[0] = position;
    for (let field = 1; field < starts.length; field++) {
      position = endOf(array, position);
      starts[field] = position;
    }
    return this.#hasAllFields;
  }

  #use(layout: Layout): void {
    this.#layout = layout;
    this.fields.set(
      this.#columns.map(({ side, field }) => (side === this.#side ? layout.keys.indexOf(field) : 0)),
    );
    this.#hasAllFields = !this.fields.includes(ABSENT);
    this.starts = new Int32Array(Math.min(Math.max(...this.fields) + 1, layout.keys.length) + 1);
  }
}

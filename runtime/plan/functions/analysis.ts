// The abstract machine on which a function is interpreted: its cells, how paths split and meet, and what is assumed of
// values that are no longer followed. It knows no syntax. The other modules here map each construct to these operations.

import type { Expression, Node, PrivateIdentifier, Statement, Super } from "acorn";
import { isHarmlessValue } from "./globals.ts";
import type { ArgumentPath, ArgumentRead, BinaryOperation } from "./summary.ts";
import {
  type Closure,
  either,
  keyOf,
  keyOfField,
  type LexicalScope,
  listOf,
  mayContain,
  NEVER,
  type ObjectContent,
  type Option,
  objectOf,
  optionsOf,
  type Reference,
  spreadOf,
  UNKNOWN,
  type Value,
} from "./values.ts";

/** How much work one function may cost. An ordinary one takes a few hundred steps. */
const MAX_STEPS = 300_000;
/** A value with more options than this, or a longer key, becomes unknown. */
const MAX_OPTIONS = 100;
const MAX_KEY_LENGTH = 100_000;
/** How many characters of a key count as one step of work. */
const CHARACTERS_PER_STEP = 200;
/** More forms of one object than this are written as one, since each conditional assignment doubles them. */
const MAX_FORMS = 4;
/** A cell that still changes after this many rounds of a loop is widened to unknown, so that the analysis ends. */
const ROUNDS_BEFORE_WIDENING = 4;
/** How many copied cells count as one step of work. */
const CELLS_PER_STEP = 20;

/**
 * What has happened to a value that the interpreter stops following. Each degree includes the one before:
 * - consumed: anything in it may have been read;
 * - lost: an unknown value may now be it, or hold it;
 * - escaped: unknown code has had it, and may have changed it.
 */
type Degree = "consumed" | "lost" | "escaped";

/** Thrown at what the interpreter cannot follow. The function then gets the safe summary. */
export class Unsupported extends Error {}

/** The variables and objects at one point of the function, over all the ways to get there. */
export interface State {
  readonly cells: Map<string, Value>;
  /** False after a `return` or the like. Such code is still read, but adds nothing to the result. */
  isReachable: boolean;
}

/** A loop, `switch` or labelled statement, with the states in which the code jumps to it. */
export interface JumpTarget {
  readonly kind: "loop" | "switch" | "block";
  readonly labels: readonly string[];
  readonly breaks: State[];
  readonly continues: State[];
}

/** One call of a function. */
export interface Frame {
  /** Whether `this` comes from outside. In an inner method it may be a local object, which is not followed. */
  readonly hasOuterThis: boolean;
  /** The states in which the function has returned. */
  readonly ends: State[];
  readonly onReturn: (value: Value) => void;
  readonly onYield?: (value: Value) => void;
}

/** The place in the text that the interpreter has reached. */
export interface InterpreterScope extends LexicalScope {
  readonly analysis: Analysis;
  readonly frame: Frame;
  /** What `break` and `continue` may lead to, innermost last. */
  readonly targets: readonly JumpTarget[];
}

/** Whatever may stand where a value is wanted. */
export type ExpressionNode = Expression | Super | PrivateIdentifier;

/**
 * The interpreter's entry points. JavaScript's grammar is recursive: a call holds expressions, and an expression holds
 * functions with statements. The modules for single constructs recurse through this, so that their imports go one way.
 */
export interface Interpreter {
  evaluate(scope: InterpreterScope, node: ExpressionNode): Value;
  execute(scope: InterpreterScope, node: Statement): void;
  /** Follows an inner function that is called any number of times, with unknown arguments. */
  callRepeatedly(analysis: Analysis, closure: Closure, onResult: (result: Value) => void): void;
}

/** All that the interpreter holds while it reads one function. */
export class Analysis {
  readonly source: string;
  readonly interpreter: Interpreter;
  state: State = { cells: new Map(), isReachable: true };
  /** The inner functions that are being followed, outermost first, each with the place of its call. */
  readonly calls = new Map<Node, Node>();
  /** For each `try` that is under way, all that was written in it. */
  readonly writeLogs: [cell: string, value: Value][][] = [];
  /** The inner functions that nothing has called yet. */
  readonly uncalled = new Map<Node, Closure>();
  /** The cells that stand for several objects, as one made in a loop does. An assignment changes only one of them. */
  readonly summaryCells = new Set<string>();

  /** What an unknown value may be or hold, by key. */
  readonly lost = new Map<string, Option>();
  /** What unknown code has had, and may have changed, by key. */
  readonly escaped = new Map<string, Option>();
  /** The objects inside arguments that the function itself changes, by key. */
  readonly changed = new Map<string, ArgumentPath>();

  reads: ArgumentRead[] = [];
  readonly operations = new Map<string, BinaryOperation>();
  isPure = true;
  nondeterminism: string | undefined;
  assignsToArgument = false;

  #steps = 0;

  constructor(source: string, interpreter: Interpreter) {
    this.interpreter = interpreter;
    this.source = source;
  }

  /** Counts work, and gives up when there has been too much. */
  step(count = 1): void {
    this.#steps += count;
    if (this.#steps > MAX_STEPS) {
      throw new Unsupported("too much work");
    }
  }

  /** Names a place in the text together with the calls that led there, so each call has cells of its own. */
  site(node: Node): string {
    return [...this.calls.values(), node].map(({ start, end }) => `${start}-${end}`).join("/");
  }

  /** Notes that the function mentions `access`. */
  read(access: ArgumentPath, isConsumed: boolean): void {
    this.reads.push({ access, isConsumed });
  }

  /** Notes that the function reads the clock or a random number. */
  noteNondeterminism(text: string): void {
    this.isPure = false;
    this.nondeterminism ??= text;
  }

  /** A number that grows whenever an assumption that earlier code relied on is withdrawn. */
  get revision(): number {
    return this.lost.size + this.escaped.size + this.changed.size + (this.isPure ? 0 : 1);
  }

  /** The reads as a summary lists them: each path once, and none that is only the way to another. */
  distinctReads(): ArgumentRead[] {
    const byPath = new Map<string, ArgumentRead>();
    const continued = new Set<string>();
    for (const read of this.reads) {
      const key = keyOf(read.access);
      byPath.set(key, byPath.get(key)?.isConsumed ? { ...read, isConsumed: true } : read);
      continued.add(keyOf({ ...read.access, path: read.access.path.slice(0, -1) }));
    }

    return [...byPath.values()].filter((read) => read.isConsumed || !continued.has(keyOf(read.access)));
  }

  // Cells. Each holds a variable's value or an object's content.

  /** What a cell holds. One that was never written holds nothing, since reading it throws. */
  readCell(cell: string): Value {
    return this.state.cells.get(cell) ?? NEVER;
  }

  writeCell(cell: string, value: Value): void {
    const { length } = keyOf(value);
    this.step(length / CHARACTERS_PER_STEP);

    const isTooLarge = length > MAX_KEY_LENGTH || optionsOf(value).length > MAX_OPTIONS;
    if (isTooLarge) {
      this.lose(value);
    }

    const kept = isTooLarge ? UNKNOWN : value;
    this.state.cells.set(cell, kept);
    for (const log of this.writeLogs) {
      log.push([cell, kept]);
    }
  }

  /** Lets a cell hold either what it holds or `value`. */
  joinCell(cell: string, value: Value): void {
    const held = this.readCell(cell);
    if (held === value) {
      return;
    }

    const options = optionsOf(either([held, value]));
    const lists = options.filter((option) => option.is === "list");
    const objects = options.filter((option) => option.is === "object");
    const joined = either([
      ...options.filter((option) => option.is !== "list" && option.is !== "object"),
      ...(lists.length > 1 ? [listOf(lists.flatMap((list) => list.items))] : lists),
      ...(objects.length > MAX_FORMS ? [factor(objects)] : objects),
    ]);
    this.writeCell(cell, joined);
  }

  /** Makes the object or array that `node` creates. All that one place creates share a cell, which keeps loops finite. */
  allocate(node: Node, content: Value): Reference {
    const cell = this.site(node);
    if (this.state.cells.has(cell)) {
      this.summaryCells.add(cell);
    }

    this.joinCell(cell, content);
    return { is: "reference", cell };
  }

  /** The options of a value, with each reference replaced by its content. */
  contentsOf(value: Value): Option[] {
    const contents = optionsOf(value).flatMap((option) =>
      option.is === "reference" ? optionsOf(this.readCell(option.cell)) : [option],
    );
    this.step(contents.length);
    return contents;
  }

  // Branches and loops. The interpreter takes every path, and joins their states where they meet.

  /** A copy of the present state. */
  snapshot(): State {
    const { cells, isReachable } = this.state;
    this.step(cells.size / CELLS_PER_STEP);
    return { cells: new Map(cells), isReachable };
  }

  /** Ends the present path, as `return` and `break` do, and gives the state in which it ended. */
  leave(): State {
    const state = this.snapshot();
    this.state.isReachable = false;
    return state;
  }

  /** Lets other paths flow into the present one. Their states must not be used again. */
  merge(states: readonly State[]): void {
    for (const state of states.filter((other) => other.isReachable)) {
      if (!this.state.isReachable) {
        this.state = state;
        continue;
      }

      // An object that only the other path made must be there before a value that refers to it is joined.
      const made = [...state.cells].filter(([cell]) => !this.state.cells.has(cell));
      for (const [cell, value] of [...made, ...state.cells]) {
        this.joinCell(cell, value);
      }
    }
  }

  /** Follows paths of which exactly one is taken. The result is that of any path that comes to its end. */
  branch(paths: readonly (() => Value | undefined)[]): Value {
    const start = this.state;
    const ends: State[] = [];
    const values: Value[] = [];
    for (const path of paths) {
      this.state = start;
      this.state = this.snapshot();
      const value = path() ?? NEVER;
      values.push(this.state.isReachable ? value : NEVER);
      ends.push(this.state);
    }

    this.state = { ...start, isReachable: false };
    this.merge(ends);
    return either(values);
  }

  /** The cells of an earlier state that now hold something else. */
  changedSince(earlier: State): string[] {
    return [...earlier.cells]
      .filter(([cell, value]) => keyOf(value) !== keyOf(this.readCell(cell)))
      .map(([cell]) => cell);
  }

  /** Follows code that runs any number of times, until another round would show nothing new. */
  repeat(body: () => void): void {
    const existing = new Set(this.state.cells.keys());
    const widened = new Set<string>();
    for (let round = 1, isSettled = false; !isSettled; round++) {
      const before = this.snapshot();
      const { revision } = this;
      this.branch([() => NEVER, () => void body()]);

      if (round > ROUNDS_BEFORE_WIDENING) {
        for (const cell of this.changedSince(before)) {
          widened.add(cell);
        }
      }
      for (const cell of widened) {
        this.lose(this.readCell(cell));
        this.writeCell(cell, UNKNOWN);
      }

      isSettled = this.revision === revision && this.changedSince(before).length === 0;
    }

    for (const cell of new Set(this.state.cells.keys()).difference(existing)) {
      this.summaryCells.add(cell);
    }
  }

  // Values that the interpreter stops following. `Degree` says what may have become of them.

  /** Notes that anything in the value may be read. */
  consume(value: Value): void {
    this.#release(value, "consumed");
  }

  /** Stops following a value, and gives the unknown that takes its place. */
  lose(value: Value): Option {
    this.#release(value, "lost");
    return UNKNOWN;
  }

  /** Notes that unknown code gets the value. */
  letEscape(value: Value): void {
    this.#release(value, "escaped");
  }

  /** Notes that the function changes an object inside an argument, which the interpreter does not follow. */
  changeInside(access: ArgumentPath): void {
    this.changed.set(keyOf(access), access);
    this.letEscape(access);
  }

  /** Whether unknown code may have changed the fields of this object. */
  hasEscaped(option: Option): boolean {
    if (option.is !== "access") {
      return this.escaped.has(keyOf(option));
    }
    return this.escaped.values().some((other) => other.is === "access" && mayContain(other, option));
  }

  /** Unknown code may call any inner function that was lost, long after it got it. */
  callLostClosures(): void {
    for (const option of [...this.lost.values()]) {
      if (option.is === "closure") {
        this.#callFromUnknownCode(option, "escaped");
      }
    }
  }

  #callFromUnknownCode(closure: Closure, degree: Degree): void {
    this.interpreter.callRepeatedly(this, closure, (result) => this.#release(result, degree));
  }

  #release(value: Value, degree: Degree, seen = new Set<string>()): void {
    for (const option of optionsOf(value)) {
      this.step();
      const key = `${degree} ${keyOf(option)}`;
      if (!seen.has(key)) {
        seen.add(key);
        this.#mark(option, degree);
        this.#releaseContent(option, degree, seen);
      }
    }
  }

  #mark(option: Option, degree: Degree): void {
    if (degree === "consumed" || !["access", "reference", "closure"].includes(option.is)) {
      return;
    }

    this.lost.set(keyOf(option), option);
    if (degree === "escaped") {
      this.escaped.set(keyOf(option), option);
    }
  }

  #releaseContent(option: Option, degree: Degree, seen: Set<string>): void {
    if (option.is === "access") {
      this.read(option, true);
    } else if (option.is === "reference") {
      this.#release(this.readCell(option.cell), degree, seen);
    } else if (option.is === "closure") {
      this.#callFromUnknownCode(option, degree);
    } else if (option.is === "global") {
      this.isPure &&= isHarmlessValue(option.name);
    } else if (option.is === "list") {
      for (const item of option.items) {
        this.#release(item, degree, seen);
      }
    } else if (option.is === "object") {
      for (const part of option.parts) {
        for (const held of optionsOf("name" in part ? part.value : part.spread)) {
          // Whoever has a copy of a row cannot change the row.
          const isCopy = "spread" in part && held.is === "access";
          this.#release(held, isCopy ? "consumed" : degree, seen);
        }
      }
    } else if (option.is === "unknown" && degree === "escaped") {
      for (const [key, lost] of this.lost) {
        this.escaped.set(key, lost);
      }
    }
  }
}

/** One object for several: the parts that they all begin with, then a spread of what differs. */
function factor(objects: readonly ObjectContent[]): ObjectContent {
  const keys = objects.map((object) => object.parts.map(keyOfField));
  const differsAt = keys[0]?.findIndex((key, at) => keys.some((other) => other[at] !== key)) ?? -1;
  const common = objects[0]?.parts.slice(0, differsAt < 0 ? undefined : differsAt) ?? [];

  const rests = objects.map((object) => ({ ...object, parts: object.parts.slice(common.length) }));
  return objectOf([...common, spreadOf(either(rests))]);
}

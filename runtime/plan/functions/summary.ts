// What the text of a job's function shows. It knows no schema: `row.name.length` is only the path ["name", "length"].

import type { ValueKind } from "../../data/schema.ts";

/**
 * An argument of the function, or what lies at `path` inside it. An array's index is a name like any other, and "*"
 * is any of its items: `lefts.map((left) => left.name)` reads ["*", "name"]. The value is undefined where the path
 * leads nowhere, as with `product?.name`.
 */
export interface ArgumentPath {
  readonly is: "access";
  readonly argument: number;
  readonly path: readonly string[];
}

/** One step in building an object. A later step wins over an earlier one. */
export type ObjectPart<Value = Expression> =
  | { readonly name: string; readonly value: Value }
  /** All fields of a value, but for those that a rest pattern or a `delete` took out. */
  | { readonly spread: Value; readonly except: readonly string[] };

/** Where a value comes from. */
export type Expression =
  | ArgumentPath
  | { readonly is: "object"; readonly parts: readonly ObjectPart[] }
  /** An array. If `isTuple`, it has exactly these items in this order, and otherwise any number of any of them. */
  | { readonly is: "list"; readonly items: readonly Expression[]; readonly isTuple: boolean }
  /** One of several, as from `?:`, `??`, `||` or several `return`s. */
  | { readonly is: "either"; readonly options: readonly Expression[] }
  | { readonly is: "constant"; readonly value: string | number | bigint | boolean | null | undefined }
  /** A new value that is no object, such as `a + b`. Its `kind` is `decimal` only if `dec()` made it. */
  | { readonly is: "computed"; readonly kind: ValueKind | undefined }
  /** Anything, such as what a helper returns, or a captured value. */
  | { readonly is: "unknown" };

/**
 * One mention of an argument or of something in it. Each path is listed once. A whole argument, or a path that
 * another read continues, is listed only if it is consumed.
 */
export interface ArgumentRead {
  readonly access: ArgumentPath;
  /**
   * True if the summary does not follow what becomes of the value: it is computed with, handed to another function
   * or indexed by a variable. So if it is a row, any of its columns may be read. False if the value is only tested
   * for being there, or put into the result.
   */
  readonly isConsumed: boolean;
}

/** A binary operator, such as `+` or `<`, with an operand that comes from an argument. */
export interface BinaryOperation {
  readonly operator: string;
  readonly left: Expression;
  readonly right: Expression;
  /** The whole expression that it is part of, such as `row.a + row.b > 5`. */
  readonly text: string;
  /** The same written with `dec()`, such as `dec(row.a).plus(row.b).gt(5)`. */
  readonly withDecimals: string;
}

/** All that is known of one function. What its text does not show is always taken the safe way. */
export interface FunctionSummary {
  /** What it returns. For a generator, the list of what it yields. */
  readonly result: Expression;
  readonly reads: readonly ArgumentRead[];
  readonly operations: readonly BinaryOperation[];
  /** Whether the text proves that equal arguments give an equal result: no unknown call, and no captured value. */
  readonly isPure: boolean;
  /** How it plainly reads the clock or a random number, such as `Date.now()`. */
  readonly nondeterminism: string | undefined;
  /** Whether it plainly assigns to an argument, or deletes from one. */
  readonly assignsToArgument: boolean;
}

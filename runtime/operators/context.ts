// What the plan tells a step, an operator or a sink about its inputs: their schemas, and how their values compare.

import type { Collations } from "../data/comparison/collation.ts";
import type { KeyRule, OrderRule } from "../data/comparison/rules.ts";
import type { Schema } from "../data/schema.ts";
import type { Observations } from "./observations.ts";

/** An input of a join. An operator with one input has only the left. */
export type Side = 0 | 1;
export const LEFT = 0;
export const RIGHT = 1;

/**
 * How an operator or a sink compares values. The planner derives it from the inputs' types. Stored keys are made
 * under these rules, so a change to them needs a migration of the state.
 */
export interface Rules {
  /** For each input, the rule of each part of its key. A part without one is taken as it is. */
  readonly keys: readonly (readonly KeyRule[])[];
  /** Whether the key is one array column, and not a list of parts. */
  readonly isArrayKey?: boolean;
  /** For each aggregate, the order of each value that it ranks. */
  readonly orders?: readonly (readonly OrderRule[])[];
  /** Whether a join stores which pairs passed its `where`, because that may answer differently a second time. */
  readonly keepsMatches?: boolean;
}

/** The rules of a node that compares nothing. */
export const NO_RULES: Rules = { keys: [] };

/** One column of a `select` that only picks columns: `name: left.field`, or with `?.` and `?? null`. */
export interface ProjectedColumn {
  readonly name: string;
  readonly side: Side;
  readonly field: string;
  /** Whether it has `?.`, so that a missing row gives undefined and no error. */
  readonly isOptional: boolean;
  /** Whether it has `?? null`. */
  readonly orNull: boolean;
}

export type Projection = readonly ProjectedColumn[];

/** The place of a step, operator or sink in its plan. */
export interface NodeContext {
  /** Such as `join-2`. */
  readonly name: string;
  readonly inputs: readonly Schema[];
  readonly rules: Rules;
  readonly collations: Collations;
  /** For a join whose `select` only picks columns. */
  readonly projection?: Projection | undefined;
}

/** What a function needs that reads or produces rows. */
export interface RowContext extends NodeContext {
  readonly observations: Observations;
  nextId(): number;
}

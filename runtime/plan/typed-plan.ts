// What the threads are told of a plan's types. It is plain data, so that no thread reads a function's text.

import type { ColumnUse } from "../contracts/source.ts";
import type { Collations } from "../data/comparison/collation.ts";
import { type Schema, UNKNOWN_SCHEMA } from "../data/schema.ts";
import { NO_RULES, type NodeContext, type Projection, type Rules } from "../operators/context.ts";
import type { PlanNode } from "./node.ts";
import type { Plan } from "./plan.ts";

/** Values by the names of a plan's nodes. */
export type ByNode<Value> = Readonly<Record<string, Value>>;

/** How an operator or a sink gets from the state that it stored under other rules to its present one. */
export interface StateMigration {
  /** The generation of the state that it migrates from. */
  readonly generation: number;
  readonly rules: Rules | undefined;
  /** Whether its input tables are sent again, whole. */
  readonly isRecomputed: boolean;
}

/** What the planner has decided about a sink's columns, before the sink checks its target. */
export interface SinkColumns {
  /** Its key, where that is known. */
  readonly key: readonly string[] | undefined;
  /** The columns that are left out because its target lacks them. */
  readonly leftOut: readonly string[];
  /** Columns that a spread once brought and no longer does. Undelivered output may still have them. */
  readonly retired: readonly string[];
}

/** The result of typing a plan. */
export interface TypedPlan {
  /** The columns that arrive in each table and stream, and at each sink. */
  readonly schemas: ByNode<Schema>;
  /** Of each operator and sink. */
  readonly rules: ByNode<Rules>;
  readonly collations: Collations;
  /** Of each join whose `select` only picks columns. */
  readonly projections: ByNode<Projection | undefined>;
  /** Of each node of a source. */
  readonly columns: ByNode<ColumnUse>;
  readonly sinks: ByNode<SinkColumns>;
  /**
   * The inputs behind impure functions. What each row became there is stored, so that exactly that is retracted.
   * See `edgeName`.
   */
  readonly keptEdges: readonly string[];
  /** How often the rules of each operator and sink have changed, if at all. Each generation has state of its own. */
  readonly generations: ByNode<number>;
  /** The operators and sinks that begin a new generation in this attempt's first epoch. */
  readonly migrations: ByNode<StateMigration>;
}

/** A plan of which nothing is known. */
export const UNTYPED: TypedPlan = {
  schemas: {},
  rules: {},
  collations: {},
  projections: {},
  columns: {},
  sinks: {},
  keptEdges: [],
  generations: {},
  migrations: {},
};

/** Names one input of an operator or a sink, with the steps that lead to it. */
export function edgeName(consumer: string, side: number): string {
  return `${consumer}:${side}`;
}

/** The name under which one generation of a node's state is stored. */
export function ownerName(node: string, generation = 0): string {
  return generation === 0 ? node : `${node}@${generation}`;
}

/** The node that `ownerName` was given. */
export function nodeOfOwner(owner: string): string {
  return owner.replace(/@\d+$/, "");
}

/** A node's place in a typed plan. */
export function nodeContextOf(
  plan: Plan,
  { schemas, rules, collations, projections }: TypedPlan,
  node: PlanNode,
): NodeContext {
  const name = plan.nameOf(node);
  const schemaOf = (one: PlanNode): Schema => schemas[plan.nameOf(one)] ?? UNKNOWN_SCHEMA;
  return {
    name: node.role === "sink" ? node.definition.name : name,
    inputs: node.role === "sink" ? [schemaOf(node)] : node.inputs.map(schemaOf),
    rules: rules[name] ?? NO_RULES,
    collations,
    projection: projections[name],
  };
}

/** A sink ignores collations, since its target may tell such keys apart. Only decimals compare by value. */
export function sinkRules({ columns }: Schema, key: readonly string[] | undefined): Rules {
  const isDecimal = (name: string): boolean =>
    columns.some((column) => column.name === name && column.kind === "decimal" && !column.array);
  return { keys: [(key ?? []).map((name) => ({ form: isDecimal(name) ? "decimal" : "value" }))] };
}

import { ALL_GROUPS, type GroupRange, groupsOf } from "../data/key.ts";
import type { Topology } from "../exchange/topology.ts";
import type { Side } from "../operators/context.ts";
import { Observations } from "../operators/observations.ts";
import type { OperatorNode } from "../plan/node.ts";
import type { Plan } from "../plan/plan.ts";
import { nodeContextOf, type TypedPlan, UNTYPED } from "../plan/typed-plan.ts";

/** The part of a source's, operator's or sink's state that one thread needs at its start. */
export interface StateNeed {
  /** The key groups that the thread stores. */
  readonly own: GroupRange;
  /** Those that it reads if it must copy the state, as after a change of parallelism or of format. */
  readonly copied: GroupRange;
}

/** By the name of the source, operator or sink, one need for each thread that runs it. */
export type StateNeeds = ReadonlyMap<string, readonly StateNeed[]>;

/** What the `wanted` threads need. */
export function stateNeedsOf(
  topology: Topology,
  wanted: readonly number[],
  migrations: TypedPlan["migrations"],
): StateNeeds {
  const { plan, threads, parallelism } = topology;
  const needs = new Map<string, StateNeed[]>();

  for (const node of [...plan.sources, ...plan.operators, ...plan.sinks.flat()]) {
    const isOperator = node.role === "operator";
    // An operator whose keys are being migrated may find its rows in any key group, so it needs them all.
    const copiesAll = isOperator && (isBroadcastTo(plan, node) || plan.nameOf(node) in migrations);
    const ranges = topology
      .threadsOf(node)
      .filter((thread) => wanted.includes(thread))
      .map((thread) => (isOperator ? groupsOf(threads[thread]?.index ?? 0, parallelism) : ALL_GROUPS));
    needs.set(
      plan.nameOf(node),
      ranges.map((own) => ({ own, copied: copiesAll ? ALL_GROUPS : own })),
    );
  }
  return needs;
}

/** Whether an input is broadcast. A partition may then have to copy that table from all the others. */
function isBroadcastTo(plan: Plan, node: OperatorNode): boolean {
  const context = {
    ...nodeContextOf(plan, UNTYPED, node),
    observations: new Observations(),
    nextId: () => 0,
  };
  return node.inputs.some((_, side) => node.definition.route(side as Side, context).to === "all");
}

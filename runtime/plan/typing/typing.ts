// Carries the types of the sources' columns through a plan. It does no I/O, and runs on the coordinator's thread alone.

import { hash } from "node:crypto";
import type { TargetDescription } from "../../contracts/sink.ts";
import { type Schema, UNKNOWN_SCHEMA } from "../../data/schema.ts";
import { JobError } from "../../failures/errors.ts";
import { Problems } from "../../failures/problems.ts";
import { NO_RULES, type Projection, type Rules } from "../../operators/context.ts";
import { projectionOf } from "../functions/projection.ts";
import {
  type DataNode,
  type OperatorNode,
  onlyGrows,
  type PlanNode,
  type SinkNode,
  type SourceNode,
  type StepNode,
} from "../node.ts";
import type { Plan } from "../plan.ts";
import { type ByNode, edgeName, sinkRules, type TypedPlan } from "../typed-plan.ts";
import { ColumnReads, type SourceReads } from "./column-reads.ts";
import { eventsOf, rerunFunctions, typeNode } from "./nodes.ts";
import { type SinkTyping, typeSink } from "./sinks.ts";
import { type Flow, type KeyTraits, StepScope } from "./step-scope.ts";
import { either, schemaOf, traceOfSource, UNKNOWN } from "./trace.ts";

/** What the servers have said of a job's sources and targets. */
export interface ServerSchemas {
  schemaOf(source: SourceNode): Schema | undefined;
  targetOf(sink: SinkNode): TargetDescription | undefined;
}

/** All that follows from a plan and its servers' schemas. */
export interface Typing extends Pick<TypedPlan, "schemas" | "rules" | "projections"> {
  readonly reads: ByNode<SourceReads>;
  readonly sinks: ByNode<SinkTyping>;
  /** The inputs where an impure function might treat a retraction differently from its insertion. See `edgeName`. */
  readonly volatileEdges: readonly string[];
  /**
   * For each operator and sink that takes retractions, a hash of the functions that decide what a retraction undoes: one
   * for each input, and then one for a join's `where`. Other functions would retract other rows than were inserted.
   */
  readonly decisions: ByNode<readonly string[]>;
}

/** Types a plan. Throws every missing column, and every comparison or function that would give a wrong result. */
export function typePlan(plan: Plan, catalog: ServerSchemas): Typing {
  const columns = new ColumnReads();
  const flows = new Map<PlanNode, Flow>();
  const rules: Record<string, Rules> = {};
  const projections: Record<string, Projection | undefined> = {};
  const sinks: Record<string, SinkTyping> = {};
  const decisions: Record<string, string[]> = {};
  const volatileEdges: string[] = [];

  const problems = new Problems();
  for (const node of plan.nodes) {
    try {
      visit(node);
    } catch (error) {
      if (!(error instanceof JobError)) {
        throw error;
      }
      problems.add(error);
    }
  }
  problems.throwIfAny();
  return finish();

  /** Its inputs must have been visited. */
  function visit(node: PlanNode): void {
    const name = plan.nameOf(node);
    if (node.role === "sink") {
      visitSink(node, name);
    } else if (node.role === "source") {
      const row = traceOfSource(name, catalog.schemaOf(node) ?? UNKNOWN_SCHEMA);
      const events = node.view && eventsOf(new StepScope(node.label, columns), node.view, row);
      flows.set(node, { ...flowOf(node), row: events ?? row });
    } else if (node.role === "late") {
      const streams = node.inputs[0].inputs.filter(({ kind }) => kind === "stream");
      const rows = streams.map((input) => flowOf(input).row);
      flows.set(node, { ...flowOf(node), row: either(rows, new StepScope(name, columns).consume) });
    } else {
      visitLogic(node, name);
    }
  }

  function finish(): Typing {
    const schemas: Record<string, Schema> = {};
    const reads: Record<string, SourceReads> = {};

    for (const node of plan.nodes) {
      const name = plan.nameOf(node);
      const { row, outerJoins } = flowOf(node.role === "sink" ? node.inputs[0] : node);
      const leftOut = sinks[name]?.leftOut ?? [];
      const schema = {
        ...schemaOf(row, (column, field) => !leftOut.includes(column) && columns.arrives(field)),
        outerJoins,
      };

      schemas[name] = schema;
      if (node.role === "source") {
        reads[name] = columns.of(name, catalog.schemaOf(node) ?? UNKNOWN_SCHEMA);
      } else if (node.role === "sink") {
        rules[name] = sinkRules(schema, sinks[name]?.key);
      }
    }
    return { schemas, rules, projections, reads, sinks, volatileEdges, decisions };
  }

  function visitLogic(node: StepNode | OperatorNode, name: string): void {
    const { logic } = node.definition;
    const inputs = node.inputs.map(flowOf);
    const scope = new StepScope(name, columns);
    const typed = typeNode(scope, logic, inputs);

    const isOuter = logic.is === "join" && ["left", "right", "full"].includes(logic.type);
    flows.set(node, {
      row: typed.row,
      isTable: node.kind === "table",
      isVolatile:
        node.role === "step" && (typed.isVolatile === true || inputs.some((input) => input.isVolatile)),
      ...rerunFunctions(logic, node.role === "step" ? inputs : []),
      outerJoins: [
        ...new Set([...inputs.flatMap(({ outerJoins }) => outerJoins), ...(isOuter ? [name] : [])]),
      ],
    });

    if (node.role === "operator") {
      rules[name] = typed.rules ?? NO_RULES;
      projections[name] = logic.is === "join" && logic.select ? projectionOf(logic.select) : undefined;
      noteEdges(node, typed.keys ?? []);
      noteStored(scope, node);
    }
  }

  function visitSink(node: SinkNode, name: string): void {
    const scope = new StepScope(node.definition.name, columns);
    const replayers = replayersOf(node).map((source) => plan.nameOf(source));
    const sink = typeSink(scope, node, flowOf(node.inputs[0]), catalog.targetOf(node), replayers);

    sinks[name] = sink;
    noteEdges(node, [sink.traits]);
  }

  function noteEdges(node: OperatorNode | SinkNode, keys: readonly KeyTraits[]): void {
    const name = plan.nameOf(node);
    const ofInputs = node.inputs.map((input, side) => {
      const { isVolatile, rerun, deciding } = flowOf(input);
      const key = keys[side];
      if (!onlyGrows(input) && (key?.isVolatile || isVolatile)) {
        volatileEdges.push(edgeName(name, side));
      }
      return onlyGrows(input) ? [] : [key?.isComputed ? rerun : deciding, key?.sources];
    });

    const logic = node.role === "operator" ? node.definition.logic : undefined;
    const where = logic?.is === "join" && !node.inputs.every(onlyGrows) ? logic.where : undefined;
    decisions[name] = [...ofInputs, String(where)].map((some) =>
      hash("sha256", JSON.stringify(some), "base64"),
    );
  }

  /**
   * Notes the columns that an operator stores for good. A group stores only what it computes from a row, and a
   * lookup stores no event.
   */
  function noteStored(scope: StepScope, { inputs, definition }: OperatorNode): void {
    const keepsEvents = definition.logic.is !== "groupBy" && definition.awaits === undefined;
    for (const [side, input] of inputs.entries()) {
      if ((input.kind === "stream" && keepsEvents) || definition.historical === side) {
        scope.store(flowOf(input).row);
      }
    }
  }

  /** A node that was refused gets an unknown flow, so that the nodes after it add no problems of their own. */
  function flowOf(node: DataNode): Flow {
    const unknown = { row: UNKNOWN, isVolatile: false, rerun: [], deciding: [], outerJoins: [] };
    return flows.get(node) ?? { ...unknown, isTable: node.kind === "table" };
  }
}

/** The source nodes that can replay their rows to a node, because they reach it as tables all the way. */
function replayersOf(node: PlanNode): PlanNode[] {
  const tables = node.inputs.filter(({ kind }) => kind === "table");
  return node.role === "source" ? [node] : [...new Set(tables.flatMap(replayersOf))];
}

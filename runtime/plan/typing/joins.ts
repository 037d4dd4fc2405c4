import { LEFT, RIGHT, type Rules } from "../../operators/context.ts";
import type { JoinKeys } from "../../operators/keys.ts";
import type { JoinLogic, Logic } from "../../operators/logic.ts";
import { clashingColumn, preserves, sharedKeyColumns } from "../../operators/pairing.ts";
import { rulesOfJoin } from "./comparisons.ts";
import type { Flow, StepScope, TracedKey, TypedNode } from "./step-scope.ts";
import { either, type FieldTrace, fieldOf, NULL, rowOf, scalar, type Trace } from "./trace.ts";

type Sides = readonly [left: Flow, right: Flow];

export function typeJoin(scope: StepScope, logic: JoinLogic, sides: Sides): TypedNode {
  const { on, type, select, where } = logic;
  const [left, right] = sides;
  const keyed = typeKeys(scope, on, sides);

  // The rows that `where` gets are stored ones, so only the function itself can change its answer.
  const condition = where && scope.call(where, left.row, right.row);
  const keepsMatches = condition?.summary.isPure === false;
  const rules = { ...keyed.rules, ...(keepsMatches && { keepsMatches }) };

  if (type === "semi" || type === "anti") {
    const row = select === undefined ? left.row : scope.call(select, left.row, NULL).result;
    return { ...keyed, rules, row };
  }

  const leftRow = preserves(type, RIGHT) ? either([left.row, NULL]) : left.row;
  const rightRow = preserves(type, LEFT) ? either([right.row, NULL]) : right.row;
  const row =
    select === undefined
      ? merged(scope, on, leftRow, rightRow)
      : scope.call(select, leftRow, rightRow).result;
  return { ...keyed, rules, row };
}

/** Types a co-group, whose function gets two lists of rows and their window. */
export function typeCoGroup(
  scope: StepScope,
  { on, apply }: Extract<Logic, { is: "coGroup" }>,
  sides: Sides,
): TypedNode {
  const keyed = typeKeys(scope, on, sides);
  const lists = sides.map(({ row }): Trace => ({ is: "list", item: row }));
  const window = rowOf([
    ["key", either(keyed.keys.map(valueOfKey))],
    ["start", scalar({ kind: "number" })],
    ["end", scalar({ kind: "number" })],
  ]);

  const { result } = scope.call(apply, ...lists, window);
  return { ...keyed, row: fieldOf(result, "*", scope.consume) };
}

function typeKeys(scope: StepScope, on: JoinKeys, sides: Sides): { rules: Rules; keys: TracedKey[] } {
  const keys = sides.map(({ row, isTable }, side) => scope.key(on[side as 0 | 1], row, isTable));
  return { keys, rules: rulesOfJoin(scope.name, keys[LEFT]?.parts, keys[RIGHT]?.parts) };
}

function valueOfKey({ values }: TracedKey): Trace {
  const traces = values.map(({ trace }) => trace);
  return traces.length === 1 ? (traces[0] as Trace) : { ...rowOf(Object.entries(traces)), isTuple: true };
}

/** The row of a join without `select`. A column that both sides have is an error only for a step that reads it. */
function merged(scope: StepScope, on: JoinKeys, left: Trace, right: Trace): Trace {
  const row = scope.merge(left, right);
  scope.watchNames(row);

  const shared = sharedKeyColumns(on);
  const isOn = (side: Trace, name: string): boolean =>
    side.is === "row" && side.fields.has(name) && !side.fields.get(name)?.isOptional;
  const fields = Array.from(row.fields, ([name, field]): [string, FieldTrace] => {
    const isClash = !shared.has(name) && isOn(left, name) && isOn(right, name);
    const problem = isClash ? { message: clashingColumn(scope.name, name).message, sql: [] } : field.problem;
    const onLeft = fieldOf(left, name);
    const sharedKey =
      left.is === "row" && left.isNullable ? either([onLeft, fieldOf(right, name)], scope.consume) : onLeft;
    return [name, { ...field, problem, ...(shared.has(name) && { trace: sharedKey }) }];
  });
  return { ...row, fields: new Map(fields) };
}

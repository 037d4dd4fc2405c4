// What all joins share: their keys, their type, and how two rows become a result.

import { excerpt } from "../data/json.ts";
import { uniqueKey } from "../data/key.ts";
import { copyRow, isPlainObject } from "../data/row.ts";
import type { Row } from "../data/schema.ts";
import { decoded } from "../data/words/value.ts";
import { JobError } from "../failures/errors.ts";
import { columnOf } from "./column.ts";
import { LEFT, type NodeContext, RIGHT, type RowContext, type Side } from "./context.ts";
import { checkedRow, functionFailed } from "./guard.ts";
import { describeKey, type JoinKeys, joinKeyReader, partsOf } from "./keys.ts";
import type { PairFunction, PairType } from "./logic.ts";
import { PRESENT } from "./observations.ts";
import type { OperatorDefinition } from "./operator.ts";
import { Projector } from "./projection.ts";

export interface Pairing {
  readonly on: JoinKeys;
  readonly type: PairType;
  readonly select?: PairFunction | undefined;
}

/**
 * Builds a result from a row of `side` and a row of the other side, or null. The rows stay as they are. If they are
 * encoded, the result may be too, and is then valid until the next call.
 */
export type Combine = (side: Side, row: unknown, other: unknown) => unknown;

export function opposite(side: Side): Side {
  return side === LEFT ? RIGHT : LEFT;
}

/** Whether a row of `side` gives a result even without a match. */
export function preserves(type: PairType, side: Side): boolean {
  return type === "full" || type === (side === LEFT ? "left" : "right");
}

/** The parts of a definition that follow from a join's keys, type and `select`. */
export function pairingDefinition(
  pairing: Pairing,
  settings: object,
): Pick<OperatorDefinition, "settings" | "logic" | "route"> {
  return {
    settings: { on: pairing.on.map(describeKey), type: pairing.type, ...settings },
    logic: { is: "join", on: pairing.on, type: pairing.type, select: pairing.select },
    route(side, context) {
      const read = joinKeyReader(pairing.on, context, side);
      // An event with a null key gets a key of its own, which matches nothing and shares no session.
      return {
        to: "key",
        keyOf: (row, version) => read(row) ?? (version === undefined ? uniqueKey(context.nextId()) : null),
      };
    },
  };
}

/** Calls `select`, or merges the rows where there is none. */
export function combinerOf(pairing: Pairing, context: RowContext): Combine {
  const { select } = pairing;
  const build = select === undefined ? mergerOf(pairing.on, context) : selectorOf(select, context);
  const matches = context.observations.watch(["match", context.name]);
  const projector = context.projection && new Projector(context.projection);

  return (side, row, other) => {
    const left = side === LEFT ? row : other;
    const right = side === LEFT ? other : row;
    matches.seen |= other === null ? 0 : PRESENT;
    return projector?.project(left, right) ?? build(decoded(left), decoded(right));
  };
}

type BuildResult = (left: unknown, right: unknown) => unknown;

function selectorOf(select: PairFunction, context: NodeContext): BuildResult {
  return (left, right) => {
    try {
      return copyRow(checkedRow(select(copyRow(left) as never, copyRow(right) as never)));
    } catch (error) {
      throw functionFailed(context.name, "select", error, left, right);
    }
  };
}

/** A missing side's columns are null where its schema names them, and are otherwise left out. */
function mergerOf(on: JoinKeys, context: NodeContext): BuildResult {
  const shared = sharedKeyColumns(on);
  const sharedNames = [...shared].filter((name) => name !== undefined);
  // Between two known schemas, the planner has refused a clash of any column that is read.
  const mayClash = !context.inputs.every((schema) => schema.exact);
  const [leftNulls, rightNulls] = context.inputs.map((schema) => {
    const names = schema.exact ? schema.columns.map(({ name }) => name) : [];
    return Object.fromEntries(names.filter((name) => !shared.has(name)).map((name) => [name, null]));
  });

  return (left, right) => {
    const [leftRow, rightRow] = [left ?? leftNulls, right ?? rightNulls];
    if (!isPlainObject(leftRow) || !isPlainObject(rightRow)) {
      const rows = `${excerpt(left)} and ${excerpt(right)}`;
      throw new JobError("fatal", `${context.name}: ${rows} cannot be merged. Give a select function.`);
    }

    for (const name in mayClash ? (rightRow as Row) : undefined) {
      if (Object.hasOwn(leftRow, name) && !shared.has(name)) {
        throw clashingColumn(context.name, name);
      }
    }
    // As in SQL's USING, a key that both sides share takes the left side's value.
    const merged = { ...leftRow, ...rightRow };
    for (const name of left === null ? [] : sharedNames) {
      merged[name] = leftRow[name];
    }
    return merged;
  };
}

/** The columns that are the key on both sides under one name. */
export function sharedKeyColumns(on: JoinKeys): Set<string | undefined> {
  const [left = [], right = []] = on.map((key) => partsOf(key).map(columnOf));
  return new Set(left.filter((name, index) => name === right[index]));
}

/** The error for a column that both sides of a join without `select` have. */
export function clashingColumn(join: string, name: string): JobError {
  const advice =
    "Give a select function that says which to keep, such as (left, right) => ({ ...right, ...left }).";
  return new JobError("fatal", `${join}: both sides have a column "${name}". ${advice}`);
}

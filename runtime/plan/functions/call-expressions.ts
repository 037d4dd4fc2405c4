// Calls as they are written: which function is meant, and what its arguments are.

import type * as ast from "acorn";
import type { ExpressionNode, InterpreterScope } from "./analysis.ts";
import { callStandard, callUnknown, callValue } from "./calls.ts";
import { type Arguments, anyArgument, type Call } from "./closures.ts";
import { anyItem, fieldName, getField, tupleItems } from "./fields.ts";
import { isDeterministic } from "./globals.ts";
import { callMethod } from "./methods.ts";
import { evaluate, findVariable } from "./scopes.ts";
import { either, UNDEFINED, UNKNOWN, type Value } from "./values.ts";

/** Evaluates a call's arguments, or an array's items. */
export function evaluateArguments(
  scope: InterpreterScope,
  nodes: readonly (ast.Expression | ast.SpreadElement | null)[],
): Arguments {
  const { analysis } = scope;
  const values: Value[] = [];
  const others: Value[] = [];

  for (const node of nodes) {
    const isSpread = node?.type === "SpreadElement";
    const value = node ? evaluate(scope, isSpread ? node.argument : node) : UNDEFINED;
    const items = isSpread ? tupleItems(analysis, value) : [value];
    if (items && others.length === 0) {
      values.push(...items);
    } else {
      others.push(...(items ?? [anyItem(analysis, value)]));
    }
  }
  return { values, others: others.length > 0 ? either(others) : undefined };
}

export function evaluateCall(scope: InterpreterScope, node: ast.CallExpression): Value {
  const { analysis } = scope;
  const { callee } = node;
  const call = (): Call => ({ analysis, node, given: evaluateArguments(scope, node.arguments) });

  const imported = importedName(scope, callee);
  if (imported) {
    return callStandard(call(), imported);
  }
  if (callee.type !== "MemberExpression") {
    const target = evaluate(scope, callee);
    return callValue(call(), target);
  }

  const receiver = evaluate(scope, callee.object);
  const name = fieldName(scope, callee);
  if (receiver.is === "global") {
    const target = getField(analysis, receiver, name);
    return callValue(call(), target);
  }
  return callMethod(call(), receiver, name);
}

/** Which of livejoin's functions a call means: `reject`, `dec`, or `livejoin.dec` under any name for the module. */
function importedName(scope: InterpreterScope, callee: ExpressionNode): string | undefined {
  const isFree = (node: ExpressionNode): boolean =>
    node.type === "Identifier" && !findVariable(scope, node.name);
  if (callee.type === "Identifier") {
    return isFree(callee) && ["dec", "reject"].includes(callee.name) ? callee.name : undefined;
  }

  const isInModule = callee.type === "MemberExpression" && !callee.computed && isFree(callee.object);
  return isInModule && fieldName(scope, callee) === "dec" ? "dec" : undefined;
}

export function evaluateNew(scope: InterpreterScope, node: ast.NewExpression): Value {
  const { analysis } = scope;
  const target = evaluate(scope, node.callee);
  const given = evaluateArguments(scope, node.arguments);
  const name = target.is === "global" ? target.name : "";

  if (name === "Date" && node.arguments.length === 0) {
    analysis.noteNondeterminism("new Date()");
  }
  // With a year and a month, a date is in the local time zone.
  const isFixedDate = name === "Date" && given.values.length === 1 && !given.others;
  if (isFixedDate || isDeterministic(name)) {
    return analysis.lose(anyArgument(given));
  }

  analysis.letEscape(target);
  return callUnknown({ analysis, node, given });
}

/** Follows a tagged template, which is a call. */
export function evaluateTagged(scope: InterpreterScope, node: ast.TaggedTemplateExpression): Value {
  const target = evaluate(scope, node.tag);
  const { values } = evaluateArguments(scope, node.quasi.expressions);
  return callValue({ analysis: scope.analysis, node, given: { values: [UNKNOWN, ...values] } }, target);
}

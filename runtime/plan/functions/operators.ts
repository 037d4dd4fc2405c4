// Unary, binary, logical and assignment operators.

import type { AssignmentExpression, BinaryExpression, UnaryExpression, UpdateExpression } from "acorn";
import type { ExpressionNode, InterpreterScope } from "./analysis.ts";
import { isArithmetic, isComparison, withDecimals } from "./decimals.ts";
import { describe } from "./describe.ts";
import { fieldName } from "./fields.ts";
import { deleteField, isArgument } from "./mutations.ts";
import { bind, targetOf } from "./patterns.ts";
import { evaluate } from "./scopes.ts";
import type { Expression } from "./summary.ts";
import { computed, either, isNullish, type Option, optionsOf, UNDEFINED, type Value } from "./values.ts";

/** Rewriting so many characters of a calculation counts as one step of work. */
const CHARACTERS_PER_STEP = 20;

type Calculation = BinaryExpression | AssignmentExpression;

/** Follows `!a`, `-a`, `void a`, `delete a.b` and the like. */
export function evaluateUnary(scope: InterpreterScope, { operator, argument }: UnaryExpression): Value {
  if (operator === "delete") {
    return evaluateDelete(scope, argument);
  }

  const value = evaluate(scope, argument);
  if (operator === "void") {
    return UNDEFINED;
  }
  if (operator === "typeof") {
    return computed("text");
  }
  // Bun writes `true` as `!0`.
  if (operator === "!") {
    return value.is === "constant" ? { is: "constant", value: !value.value } : computed("boolean");
  }

  const number = value.is === "constant" ? value.value : undefined;
  if (operator === "-" && (typeof number === "number" || typeof number === "bigint")) {
    return { is: "constant", value: -number };
  }
  scope.analysis.consume(value);
  return computed();
}

function evaluateDelete(scope: InterpreterScope, argument: ExpressionNode): Value {
  const node = argument.type === "ChainExpression" ? argument.expression : argument;
  if (node.type === "MemberExpression") {
    deleteField(scope.analysis, evaluate(scope, node.object), fieldName(scope, node));
  } else {
    evaluate(scope, node);
  }
  return computed("boolean");
}

/** Follows `a ?? b`, `a || b` or `a && b`. */
export function evaluateLogical(
  scope: InterpreterScope,
  operator: string,
  left: Value,
  right: () => Value,
): Value {
  const kept = optionsOf(left).flatMap((option) => shortCircuit(operator, option));
  return scope.analysis.branch([() => either(kept), right]);
}

/** What the left operand may be when the right one is skipped. */
function shortCircuit(operator: string, left: Option): Option[] {
  if (operator === "??") {
    return isNullish(left) ? [] : [left];
  }
  if (left.is === "constant") {
    return Boolean(left.value) === (operator === "||") ? [left] : [];
  }
  if (operator === "||") {
    return [left];
  }

  // An object is never falsy, so an argument that is falsy is a row that is missing.
  if (isArgument(left)) {
    return [{ is: "constant", value: null }];
  }
  return left.is === "reference" ? [] : [left];
}

/** Follows a binary operator that is part of the calculation `whole`. */
export function evaluateBinary(scope: InterpreterScope, node: BinaryExpression, whole: Calculation): Value {
  const { operator } = node;
  if (isArithmetic(operator) || isComparison(operator)) {
    const left = evaluateOperand(scope, node.left, whole);
    return calculate(scope, node, [left, evaluateOperand(scope, node.right, whole)], whole);
  }

  const operands = [evaluate(scope, node.left), evaluate(scope, node.right)];
  if (operator !== "instanceof") {
    scope.analysis.consume(either(operands));
  }
  return computed(operator === "in" || operator === "instanceof" ? "boolean" : undefined);
}

function evaluateOperand(scope: InterpreterScope, node: ExpressionNode, whole: Calculation): Value {
  return node.type === "BinaryExpression" ? evaluateBinary(scope, node, whole) : evaluate(scope, node);
}

function calculate(
  scope: InterpreterScope,
  node: Calculation,
  operands: [Value, Value],
  whole: Calculation,
): Value {
  const { analysis } = scope;
  const operator = node.type === "AssignmentExpression" ? node.operator.slice(0, -1) : node.operator;
  const isNullTest = /^[=!]=/.test(operator) && operands.some(isNullish);
  if (!isNullTest) {
    analysis.consume(either(operands));
  }

  const left = describe(analysis, operands[0]);
  const right = describe(analysis, operands[1]);
  if ((isArithmetic(operator) || isComparison(operator)) && [left, right].some(mayBeAccess)) {
    const text = analysis.source.slice(whole.start, whole.end);
    analysis.step(text.length / CHARACTERS_PER_STEP);
    const operation = { operator, left, right, text, withDecimals: withDecimals(analysis.source, whole) };
    analysis.operations.set(analysis.site(node), operation);
  }
  return computed(isComparison(operator) ? "boolean" : undefined);
}

function mayBeAccess(expression: Expression): boolean {
  return expression.is === "access" || (expression.is === "either" && expression.options.some(mayBeAccess));
}

/** Follows `a = b`, `a += b`, `a ??= b` and the like. */
export function evaluateAssignment(scope: InterpreterScope, node: AssignmentExpression): Value {
  if (node.left.type === "ObjectPattern" || node.left.type === "ArrayPattern") {
    const value = evaluate(scope, node.right);
    bind(scope, node.left, value);
    return value;
  }

  const target = targetOf(scope, node.left);
  const assign = (value: Value): Value => {
    target.set(value);
    return value;
  };

  const operator = node.operator.slice(0, -1);
  if (operator === "") {
    return assign(evaluate(scope, node.right));
  }
  if (["??", "||", "&&"].includes(operator)) {
    return evaluateLogical(scope, operator, target.get(), () => assign(evaluate(scope, node.right)));
  }
  return assign(calculate(scope, node, [target.get(), evaluateOperand(scope, node.right, node)], node));
}

/** Follows `a++` and the like. */
export function evaluateUpdate(scope: InterpreterScope, node: UpdateExpression): Value {
  const target = targetOf(scope, node.argument);
  scope.analysis.consume(target.get());
  target.set(computed());
  return computed();
}

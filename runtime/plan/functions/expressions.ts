// The value of each kind of expression.

import type * as ast from "acorn";
import { type ExpressionNode, type InterpreterScope, Unsupported } from "./analysis.ts";
import { evaluateArguments, evaluateCall, evaluateNew, evaluateTagged } from "./call-expressions.ts";
import { anyArgument } from "./closures.ts";
import { anyItem, copyFields, fieldName, getField } from "./fields.ts";
import { partFor, withParts } from "./mutations.ts";
import {
  evaluateAssignment,
  evaluateBinary,
  evaluateLogical,
  evaluateUnary,
  evaluateUpdate,
} from "./operators.ts";
import { closureOf, evaluate, getVariable } from "./scopes.ts";
import {
  computed,
  listOf,
  NEVER,
  type ObjectField,
  objectOf,
  UNDEFINED,
  UNKNOWN,
  type Value,
} from "./values.ts";

/** Follows an expression, and gives all that it may be. Other modules reach it through `evaluate`. */
export function evaluateExpression(scope: InterpreterScope, node: ExpressionNode): Value {
  const { analysis } = scope;
  analysis.step();

  switch (node.type) {
    case "Literal":
      return literal(node);
    case "Identifier":
      return getVariable(scope, node.name);
    case "ThisExpression":
      return evaluateThis(scope);
    case "TemplateLiteral":
      return evaluateTemplate(scope, node);
    case "ObjectExpression":
      return evaluateObject(scope, node);
    case "ArrayExpression":
      return evaluateArray(scope, node);
    case "ArrowFunctionExpression":
    case "FunctionExpression":
      return closureOf(scope, node);
    case "MemberExpression":
      return getField(analysis, evaluate(scope, node.object), fieldName(scope, node));
    case "ChainExpression":
      // An access already stands for undefined where its path ends early. What a call gives does not.
      return analysis.branch([
        () => evaluate(scope, node.expression),
        () => (hasCall(node.expression) ? UNDEFINED : NEVER),
      ]);
    case "ConditionalExpression":
      evaluate(scope, node.test);
      return analysis.branch([() => evaluate(scope, node.consequent), () => evaluate(scope, node.alternate)]);
    case "SequenceExpression":
      return node.expressions.map((each) => evaluate(scope, each)).at(-1) ?? NEVER;
    case "LogicalExpression":
      return evaluateLogical(scope, node.operator, evaluate(scope, node.left), () =>
        evaluate(scope, node.right),
      );
    case "UnaryExpression":
      return evaluateUnary(scope, node);
    case "BinaryExpression":
      return evaluateBinary(scope, node, node);
    case "AssignmentExpression":
      return evaluateAssignment(scope, node);
    case "UpdateExpression":
      return evaluateUpdate(scope, node);
    case "CallExpression":
      return evaluateCall(scope, node);
    case "NewExpression":
      return evaluateNew(scope, node);
    case "TaggedTemplateExpression":
      return evaluateTagged(scope, node);
    case "YieldExpression":
      return evaluateYield(scope, node);
    default:
      throw new Unsupported(node.type);
  }
}

function literal({ value, regex }: ast.Literal): Value {
  return regex || value instanceof RegExp ? UNKNOWN : { is: "constant", value };
}

function hasCall(node: ExpressionNode): boolean {
  return node.type === "CallExpression" || (node.type === "MemberExpression" && hasCall(node.object));
}

function evaluateThis({ analysis, frame }: InterpreterScope): Value {
  if (!frame.hasOuterThis) {
    throw new Unsupported("this in an inner function");
  }

  analysis.isPure = false;
  return UNKNOWN;
}

function evaluateTemplate(scope: InterpreterScope, { expressions, quasis }: ast.TemplateLiteral): Value {
  for (const expression of expressions) {
    scope.analysis.consume(evaluate(scope, expression));
  }
  return expressions.length === 0 ? { is: "constant", value: quasis[0]?.value.cooked } : computed("text");
}

function evaluateObject(scope: InterpreterScope, node: ast.ObjectExpression): Value {
  const { analysis } = scope;
  const parts = node.properties.flatMap((property): readonly ObjectField[] => {
    if (property.type === "SpreadElement") {
      return copyFields(analysis, evaluateSpread(scope, property.argument));
    }
    if (property.kind !== "init") {
      throw new Unsupported("a getter or setter");
    }
    const name = fieldName(scope, property);
    return [partFor(analysis, name, evaluate(scope, property.value))];
  });

  analysis.step(parts.length);
  return analysis.allocate(node, objectOf(withParts([], parts)));
}

/** In `...(test && fields)`, a test that fails spreads nothing, whatever its value. */
function evaluateSpread(scope: InterpreterScope, node: ast.Expression): Value {
  if (node.type !== "LogicalExpression" || node.operator !== "&&") {
    return evaluate(scope, node);
  }

  evaluate(scope, node.left);
  return scope.analysis.branch([() => UNDEFINED, () => evaluate(scope, node.right)]);
}

function evaluateArray(scope: InterpreterScope, node: ast.ArrayExpression): Value {
  const items = evaluateArguments(scope, node.elements);
  const content: Value = items.others
    ? listOf([anyArgument(items)])
    : { is: "list", items: items.values, isTuple: true };
  return scope.analysis.allocate(node, content);
}

function evaluateYield(scope: InterpreterScope, { argument, delegate }: ast.YieldExpression): Value {
  const value = argument ? evaluate(scope, argument) : UNDEFINED;
  const yielded = delegate ? anyItem(scope.analysis, value) : value;
  if (scope.analysis.state.isReachable) {
    scope.frame.onYield?.(yielded);
  }
  return UNKNOWN;
}

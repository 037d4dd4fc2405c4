// Which variable a name means.

import type { AnyNode, Function as FunctionNode, Node, Pattern } from "acorn";
import { type Analysis, type ExpressionNode, type InterpreterScope, Unsupported } from "./analysis.ts";
import { isDeterministic, NAMESPACES, NONDETERMINISTIC, NUMERIC_CONSTANTS } from "./globals.ts";
import { type Closure, computed, type LexicalScope, UNDEFINED, type Value, type Variable } from "./values.ts";

/** Follows an expression, and gives all that it may be. */
export function evaluate(scope: InterpreterScope, node: ExpressionNode): Value {
  return scope.analysis.interpreter.evaluate(scope, node);
}

/** The value of a function that is written in `scope`. */
export function closureOf(scope: InterpreterScope, node: FunctionNode): Closure {
  const hasOuterThis = node.type === "ArrowFunctionExpression" && scope.frame.hasOuterThis;
  const closure: Closure = { is: "closure", site: scope.analysis.site(node), node, scope, hasOuterThis };
  scope.analysis.uncalled.set(node, closure);
  return closure;
}

/** A scope inside `parent` with these variables. */
export function innerScope(parent: InterpreterScope, node: Node, names: readonly string[]): InterpreterScope {
  const site = parent.analysis.site(node);
  const variables = new Map(
    names.map((name) => [name, { cell: `${site} ${node.type} ${name}`, readsIfUsed: [] }]),
  );
  return { ...parent, variables, parent };
}

/** The scope of a block. Its variables shadow from its start, and its functions can be called from there. */
export function blockScope(
  parent: InterpreterScope,
  node: Node,
  statements: readonly AnyNode[],
): InterpreterScope {
  const scope = innerScope(parent, node, statements.flatMap(blockNames));
  for (const statement of statements) {
    if (statement.type === "FunctionDeclaration" && statement.id) {
      setVariable(scope, statement.id.name, closureOf(scope, statement));
    }
  }
  return scope;
}

/** The scope of the `var`s in a function's body. One with a parameter's name begins with the parameter's value. */
export function varScope(parameters: InterpreterScope, body: AnyNode): InterpreterScope {
  const scope = innerScope(parameters, { ...body, type: "var" }, varNames(body));
  for (const name of scope.variables.keys()) {
    setVariable(scope, name, parameters.variables.has(name) ? getVariable(parameters, name) : UNDEFINED);
  }
  return scope;
}

export function findVariable(scope: LexicalScope | undefined, name: string): Variable | undefined {
  return scope && (scope.variables.get(name) ?? findVariable(scope.parent, name));
}

/** The value of a name, whether local or not. */
export function getVariable(scope: InterpreterScope, name: string): Value {
  const variable = findVariable(scope, name);
  if (variable) {
    scope.analysis.reads.push(...variable.readsIfUsed);
    return scope.analysis.readCell(variable.cell);
  }

  if (name === "arguments" || name === "eval") {
    throw new Unsupported(name);
  }
  return globalNamed(scope.analysis, name);
}

/** The value of a name from outside, such as `Math.max`. It notes what the mention means for purity. */
export function globalNamed(analysis: Analysis, path: string): Value {
  const name = path.replace(/^globalThis\./, "");
  if (name === "undefined") {
    return { is: "constant", value: undefined };
  }
  if (NUMERIC_CONSTANTS.test(name)) {
    return computed("number");
  }

  const nondeterminism = NONDETERMINISTIC.get(name);
  if (nondeterminism) {
    analysis.noteNondeterminism(nondeterminism);
  }
  analysis.isPure &&= isDeterministic(name) || NAMESPACES.test(name);
  return { is: "global", name };
}

/** Assigns to a name, whether local or not. */
export function setVariable(scope: InterpreterScope, name: string, value: Value): void {
  const variable = findVariable(scope, name);
  if (variable) {
    scope.analysis.writeCell(variable.cell, value);
  } else {
    scope.analysis.isPure = false;
    scope.analysis.letEscape(value);
  }
}

/** The names that a pattern binds. */
export function boundNames(pattern: Pattern | null | undefined): string[] {
  switch (pattern?.type) {
    case "Identifier":
      return [pattern.name];
    case "AssignmentPattern":
      return boundNames(pattern.left);
    case "RestElement":
      return boundNames(pattern.argument);
    case "ArrayPattern":
      return pattern.elements.flatMap(boundNames);
    case "ObjectPattern":
      return pattern.properties.flatMap((each) => boundNames(each.type === "Property" ? each.value : each));
    default:
      return [];
  }
}

function blockNames(statement: AnyNode): string[] {
  if (statement.type === "VariableDeclaration" && statement.kind !== "var") {
    return statement.declarations.flatMap((declaration) => boundNames(declaration.id));
  }
  return statement.type === "FunctionDeclaration" ? boundNames(statement.id) : [];
}

function varNames(node: AnyNode): string[] {
  if (node.type === "VariableDeclaration") {
    return node.kind === "var" ? node.declarations.flatMap((declaration) => boundNames(declaration.id)) : [];
  }

  const holdsStatements = /Statement$|^SwitchCase$|^CatchClause$/.test(node.type);
  const children: unknown[] = holdsStatements ? Object.values(node).flat() : [];
  return children.filter((child): child is AnyNode => "type" in Object(child)).flatMap(varNames);
}

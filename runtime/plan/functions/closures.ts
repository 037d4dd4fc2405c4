// Entering a function. An inner function is followed anew at each call, with the values that it gets there.

import type { Function as FunctionNode, Node } from "acorn";
import {
  type Analysis,
  type Frame,
  type Interpreter,
  type InterpreterScope,
  Unsupported,
} from "./analysis.ts";
import { bind } from "./patterns.ts";
import { boundNames, evaluate, innerScope, setVariable, varScope } from "./scopes.ts";
import { type Closure, either, listOf, UNDEFINED, UNKNOWN, type Value } from "./values.ts";

export interface Arguments {
  /** Those whose positions are known. */
  readonly values: readonly Value[];
  /** What any further ones may be, as after a spread. */
  readonly others?: Value;
}

/** One call, apart from the function that it calls. */
export interface Call {
  readonly analysis: Analysis;
  readonly node: Node;
  readonly given: Arguments;
}

export function anyArgument({ values, others }: Arguments): Value {
  return either(others ? [...values, others] : values);
}

export function argumentAt({ values, others }: Arguments, position: number): Value {
  return values[position] ?? (others ? either([others, UNDEFINED]) : UNDEFINED);
}

/** Follows a call of an inner function, and gives its result. */
export function callClosure({ analysis, node: at, given }: Call, closure: Closure): Value {
  const { node, scope, hasOuterThis } = closure;
  if (node.generator || analysis.calls.has(node)) {
    throw new Unsupported("an inner generator, or recursion");
  }

  const results: Value[] = [];
  const frame: Frame = { hasOuterThis, ends: [], onReturn: (value) => results.push(value) };

  analysis.uncalled.delete(node);
  analysis.calls.set(node, at);
  enter({ ...scope, analysis, frame, targets: [] }, closure, given);
  analysis.calls.delete(node);

  analysis.merge(frame.ends);
  return either(results);
}

/** A function that is already being followed is not entered again. */
export const callRepeatedly: Interpreter["callRepeatedly"] = (analysis, closure, onResult) => {
  const { node } = closure;
  const given: Arguments = { values: [], others: UNKNOWN };
  if (!analysis.calls.has(node)) {
    analysis.repeat(() => onResult(callClosure({ analysis, node, given }, closure)));
  }
};

/** Follows a function from its parameters to its end. Each way out of it is reported to the frame of `outer`. */
export function enter(outer: InterpreterScope, closure: Closure, given: Arguments): void {
  const { node } = closure;
  if (node.async) {
    throw new Unsupported("an async function");
  }

  const parameters = bindParameters(withOwnName(outer, closure), node, given);
  let result: Value = UNDEFINED;
  if (node.body.type === "BlockStatement") {
    outer.analysis.interpreter.execute(varScope(parameters, node.body), node.body);
  } else {
    result = evaluate(parameters, node.body);
  }
  exit(outer, result);
}

/** Returns from the function that is being followed. */
export function exit({ analysis, frame }: InterpreterScope, result: Value): void {
  if (analysis.state.isReachable) {
    frame.onReturn(result);
    frame.ends.push(analysis.leave());
  }
}

function withOwnName(outer: InterpreterScope, closure: Closure): InterpreterScope {
  const { id, type } = closure.node;
  if (!id || type !== "FunctionExpression") {
    return outer;
  }

  const scope = innerScope(outer, id, [id.name]);
  setVariable(scope, id.name, closure);
  return scope;
}

function bindParameters(outer: InterpreterScope, node: FunctionNode, given: Arguments): InterpreterScope {
  const scope = innerScope(outer, node, node.params.flatMap(boundNames));
  for (const [position, parameter] of node.params.entries()) {
    if (parameter.type === "RestElement") {
      const rest = anyArgument({ ...given, values: given.values.slice(position) });
      bind(scope, parameter.argument, scope.analysis.allocate(parameter, listOf([rest])));
    } else {
      bind(scope, parameter, argumentAt(given, position));
    }
  }
  return scope;
}

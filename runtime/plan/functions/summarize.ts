// Reads a job's function without calling it. Its text is parsed and then interpreted abstractly: each expression
// gets a value that stands for all that it may be (`values.ts`), every branch is taken, and loops are followed until
// nothing changes. What cannot be followed is assumed to be read and changed (`analysis.ts`).

import * as ast from "acorn";
import { Analysis, type Frame, type InterpreterScope, Unsupported } from "./analysis.ts";
import { callRepeatedly, enter } from "./closures.ts";
import { describe, orUnknown } from "./describe.ts";
import { evaluateExpression } from "./expressions.ts";
import { declareArgument } from "./mutations.ts";
import { execute } from "./statements.ts";
import type { ArgumentRead, Expression, FunctionSummary } from "./summary.ts";
import { either, listOf, optionsOf, UNKNOWN, type Value } from "./values.ts";

/** No step of a job passes its function more arguments than this. */
const MOST_ARGUMENTS = 3;

/** What the text of a function shows. It never throws: what it cannot follow may read anything and return anything. */
export function summarize(fn: (...args: never[]) => unknown): FunctionSummary {
  return summarizeText(typeof fn === "function" ? Function.prototype.toString.call(fn) : "");
}

/** The same as `summarize`, for the text that `toString` gives. */
export function summarizeText(text: string): FunctionSummary {
  const parsed = parseFunction(text);
  if (!parsed) {
    return safeSummary(0);
  }

  const analysis = new Analysis(parsed.source, { evaluate: evaluateExpression, execute, callRepeatedly });
  try {
    const result = interpret(analysis, parsed.node);
    const { isPure, nondeterminism, assignsToArgument } = analysis;
    const operations = [...analysis.operations.values()];
    return { result, reads: analysis.distinctReads(), operations, isPure, nondeterminism, assignsToArgument };
  } catch {
    // Besides `Unsupported`, text that is nested deeply enough overflows the stack.
    const { nondeterminism, assignsToArgument } = analysis;
    return { ...safeSummary(parsed.node.params.length), nondeterminism, assignsToArgument };
  }
}

function safeSummary(parameters: number): FunctionSummary {
  const reads = Array.from(
    { length: Math.max(parameters, MOST_ARGUMENTS) },
    (_, argument): ArgumentRead => ({ access: { is: "access", argument, path: [] }, isConsumed: true }),
  );
  return {
    result: UNKNOWN,
    reads,
    operations: [],
    isPure: false,
    nondeterminism: undefined,
    assignsToArgument: false,
  };
}

function interpret(analysis: Analysis, node: ast.Function): Expression {
  if (node.params.at(-1)?.type === "RestElement") {
    throw new Unsupported("a rest parameter");
  }

  const results: Value[] = [];
  const yielded: Value[] = [];
  const give = (value: Value): void => {
    results.push(...optionsOf(value).map((option) => describe(analysis, option) as Value));
  };
  const frame: Frame = {
    hasOuterThis: true,
    ends: [],
    onReturn(value: Value): void {
      if (!node.generator) {
        give(value);
      }
    },
    onYield(value: Value): void {
      yielded.push(value);
      give(value);
    },
  };

  const scope: InterpreterScope = { analysis, frame, variables: new Map(), targets: [] };
  const values = node.params.map((_, argument) => declareArgument(analysis, argument));
  enter(scope, { is: "closure", site: "", node, scope, hasOuterThis: true }, { values });
  analysis.merge(frame.ends);

  // A generator may change an object after it has yielded it.
  yielded.forEach(give);
  // What an inner function reads and calls counts even if no call of it was seen.
  for (const closure of analysis.uncalled.values()) {
    analysis.consume(closure);
  }
  return (node.generator ? listOf(results) : orUnknown(either(results))) as Expression;
}

/**
 * Parses what `toString` gives for a function. The tree's positions refer to `source`. A class, and a native or bound
 * function, give undefined.
 */
export function parseFunction(text: string): { node: ast.Function; source: string } | undefined {
  // A method's text, such as `select(a, b) {}`, is valid only inside an object.
  for (const source of [`(${text})`, `({${text}})`]) {
    try {
      const [statement] = ast.parse(source, { ecmaVersion: "latest", sourceType: "module" }).body;
      const { expression } = statement as ast.ExpressionStatement;
      const member = expression.type === "ObjectExpression" ? expression.properties[0] : undefined;
      const node = member?.type === "Property" ? member.value : expression;
      if (node.type === "ArrowFunctionExpression" || node.type === "FunctionExpression") {
        return { node, source };
      }
    } catch {
      // The text is not valid in this form.
    }
  }
  return undefined;
}

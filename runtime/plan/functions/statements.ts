// What each kind of statement does to the state.

import type * as ast from "acorn";
import { type InterpreterScope, type JumpTarget, type State, Unsupported } from "./analysis.ts";
import { exit } from "./closures.ts";
import { anyItem } from "./fields.ts";
import { bind } from "./patterns.ts";
import { blockScope, boundNames, evaluate, innerScope } from "./scopes.ts";
import { computed, UNDEFINED, UNKNOWN, type Value } from "./values.ts";

type Loop =
  ast.ForStatement | ast.WhileStatement | ast.DoWhileStatement | ast.ForInStatement | ast.ForOfStatement;

/** Follows a statement. `labels` are those that stand directly before it. */
export function execute(scope: InterpreterScope, node: ast.Statement, labels: readonly string[] = []): void {
  const { analysis } = scope;
  analysis.step();

  switch (node.type) {
    case "ExpressionStatement":
      evaluate(scope, node.expression);
      break;
    case "VariableDeclaration":
      declare(scope, node);
      break;
    case "BlockStatement":
      executeAll(blockScope(scope, node, node.body), node.body);
      break;
    case "IfStatement":
      evaluate(scope, node.test);
      analysis.branch(
        [node.consequent, node.alternate].map((path) => () => void (path && execute(scope, path))),
      );
      break;
    case "ReturnStatement":
      exit(scope, node.argument ? evaluate(scope, node.argument) : UNDEFINED);
      break;
    case "ThrowStatement":
      analysis.lose(evaluate(scope, node.argument));
      analysis.leave();
      break;
    case "BreakStatement":
    case "ContinueStatement":
      jump(scope, node);
      break;
    case "LabeledStatement": {
      const all = [...labels, node.label.name];
      withTarget(scope, "block", all, (inner) => execute(inner, node.body, all));
      break;
    }
    case "SwitchStatement":
      withTarget(scope, "switch", [], (inner) => executeSwitch(inner, node));
      break;
    case "ForStatement":
    case "WhileStatement":
    case "DoWhileStatement":
    case "ForInStatement":
    case "ForOfStatement":
      withTarget(scope, "loop", labels, (inner, target) => executeLoop(inner, node, target));
      break;
    case "TryStatement":
      executeTry(scope, node);
      break;
    case "FunctionDeclaration":
    case "EmptyStatement":
    case "DebuggerStatement":
      break;
    default:
      throw new Unsupported(node.type);
  }
}

function executeAll(scope: InterpreterScope, statements: readonly ast.Statement[]): void {
  for (const statement of statements) {
    execute(scope, statement);
  }
}

function declare(scope: InterpreterScope, node: ast.VariableDeclaration): void {
  if (node.kind.endsWith("using")) {
    throw new Unsupported(node.kind);
  }

  for (const { id, init } of node.declarations) {
    if (init || node.kind !== "var") {
      bind(scope, id, init ? evaluate(scope, init) : UNDEFINED);
    }
  }
}

function withTarget(
  scope: InterpreterScope,
  kind: JumpTarget["kind"],
  labels: readonly string[],
  body: (scope: InterpreterScope, target: JumpTarget) => void,
): void {
  const target: JumpTarget = { kind, labels, breaks: [], continues: [] };
  body({ ...scope, targets: [...scope.targets, target] }, target);
  scope.analysis.merge(target.breaks);
}

function jump(scope: InterpreterScope, { type, label }: ast.BreakStatement | ast.ContinueStatement): void {
  const isBreak = type === "BreakStatement";
  const target = scope.targets.findLast(({ kind, labels }) =>
    label ? labels.includes(label.name) : kind === "loop" || (isBreak && kind === "switch"),
  );
  target?.[isBreak ? "breaks" : "continues"].push(scope.analysis.leave());
}

function executeSwitch(outer: InterpreterScope, node: ast.SwitchStatement): void {
  const { analysis } = outer;
  analysis.consume(evaluate(outer, node.discriminant));
  const statements = node.cases.flatMap((each) => each.consequent);
  const scope = blockScope(outer, node, statements);

  const matches = node.cases.map(({ test }) => {
    analysis.consume(test ? evaluate(scope, test) : UNDEFINED);
    return test && analysis.snapshot();
  });
  const noMatch = analysis.leave();

  for (const [position, { consequent }] of node.cases.entries()) {
    analysis.merge([matches[position] ?? noMatch]);
    executeAll(scope, consequent);
  }
  analysis.merge(matches.every(Boolean) ? [noMatch] : []);
}

function executeLoop(outer: InterpreterScope, node: Loop, target: JumpTarget): void {
  const head = "left" in node ? node.left : "init" in node ? node.init : undefined;
  const scope = blockScope(outer, node, head ? [head] : []);
  const runBody = (): void => {
    execute(scope, node.body);
    scope.analysis.merge(target.continues.splice(0));
  };

  if ("left" in node) {
    iterate(scope, node, runBody);
  } else {
    loopWhile(scope, node, runBody, target.breaks);
  }
}

function iterate(
  scope: InterpreterScope,
  node: ast.ForInStatement | ast.ForOfStatement,
  runBody: () => void,
): void {
  const { analysis } = scope;
  const collection = evaluate(scope, node.right);
  const { left } = node;
  const patterns = left.type === "VariableDeclaration" ? left.declarations.map(({ id }) => id) : [left];

  analysis.repeat(() => {
    if (node.type === "ForInStatement") {
      analysis.consume(collection);
    }
    for (const pattern of patterns) {
      bind(scope, pattern, node.type === "ForInStatement" ? computed("text") : anyItem(analysis, collection));
    }
    runBody();
  });
}

function loopWhile(
  scope: InterpreterScope,
  node: ast.ForStatement | ast.WhileStatement | ast.DoWhileStatement,
  runBody: () => void,
  exits: State[],
): void {
  const { analysis } = scope;
  const { init, update } = node.type === "ForStatement" ? node : { init: undefined, update: undefined };
  const runTest = (): void => {
    const value = node.test && evaluate(scope, node.test);
    if (value && !(value.is === "constant" && value.value)) {
      exits.push(analysis.snapshot());
    }
  };

  if (init?.type === "VariableDeclaration") {
    declare(scope, init);
  } else if (init) {
    evaluate(scope, init);
  }

  analysis.repeat(() => {
    for (const run of node.type === "DoWhileStatement" ? [runBody, runTest] : [runTest, runBody]) {
      run();
    }
    if (update) {
      evaluate(scope, update);
    }
  });
  analysis.leave();
}

function executeTry(scope: InterpreterScope, { block, handler, finalizer }: ast.TryStatement): void {
  const { analysis } = scope;
  const anywhere = followAnywhere(scope, () => {
    const failed = followAnywhere(scope, () => execute(scope, block));
    if (handler) {
      const succeeded = analysis.state;
      analysis.state = failed;
      const inner = innerScope(scope, handler, boundNames(handler.param));
      if (handler.param) {
        bind(inner, handler.param, UNKNOWN);
      }
      execute(inner, handler.body);
      analysis.merge([succeeded]);
    }
  });

  if (finalizer) {
    executeFinalizer(scope, finalizer, anywhere);
  }
}

/** Follows `body`, and gives a state that holds at every point of it, since any point may throw. */
function followAnywhere({ analysis }: InterpreterScope, body: () => void): State {
  const anywhere = analysis.snapshot();
  const writes: [string, Value][] = [];
  analysis.writeLogs.push(writes);
  body();
  analysis.writeLogs.pop();

  const end = analysis.state;
  analysis.state = anywhere;
  for (const [cell, value] of writes) {
    analysis.joinCell(cell, value);
  }
  const joined = analysis.state;
  analysis.state = end;
  return joined;
}

/** A `finally` runs after the `return`s and jumps that were already followed, so it must change nothing. */
function executeFinalizer(scope: InterpreterScope, finalizer: ast.Statement, anywhere: State): void {
  const { analysis } = scope;
  const end = analysis.state;
  const escapes = analysis.escaped.size;

  analysis.state = anywhere;
  const before = analysis.snapshot();
  execute(scope, finalizer);
  if (analysis.changedSince(before).length > 0 || analysis.escaped.size > escapes) {
    throw new Unsupported("a finally block that assigns");
  }
  analysis.state = end;
}

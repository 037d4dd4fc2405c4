// The left side of an assignment, a declaration or a parameter: a name, a field, or a destructuring pattern.

import type { ArrayPattern, Expression, ObjectPattern, Pattern } from "acorn";
import { type InterpreterScope, Unsupported } from "./analysis.ts";
import { anyItem, copyFields, fieldName, getField } from "./fields.ts";
import { partFor, setFields, withoutFields } from "./mutations.ts";
import { evaluate, findVariable, getVariable, setVariable } from "./scopes.ts";
import { either, listOf, objectOf, optionsOf, UNKNOWN_FIELDS, type Value } from "./values.ts";

/** A variable or a field, which can be read and assigned without evaluating its object twice. */
export interface AssignmentTarget {
  get(): Value;
  set(value: Value): void;
}

/** Evaluates the left side of `=`, `+=` or `++`. */
export function targetOf(scope: InterpreterScope, node: Pattern | Expression): AssignmentTarget {
  if (node.type === "Identifier") {
    return { get: () => getVariable(scope, node.name), set: (value) => setVariable(scope, node.name, value) };
  }
  if (node.type !== "MemberExpression") {
    throw new Unsupported(node.type);
  }

  const { analysis } = scope;
  const object = evaluate(scope, node.object);
  const name = fieldName(scope, node);
  return {
    get: () => getField(analysis, object, name),
    set: (value) => setFields(analysis, object, [partFor(analysis, name, value)]),
  };
}

/** Assigns a value to a pattern. */
export function bind(scope: InterpreterScope, pattern: Pattern, value: Value): void {
  if (pattern.type === "ObjectPattern") {
    bindObject(scope, pattern, value);
  } else if (pattern.type === "ArrayPattern") {
    bindArray(scope, pattern, value);
  } else if (pattern.type === "AssignmentPattern") {
    const given = optionsOf(value).filter((option) => option.is !== "constant" || option.value !== undefined);
    const chosen = scope.analysis.branch([() => either(given), () => evaluate(scope, pattern.right)]);
    bind(scope, pattern.left, chosen);
  } else {
    targetOf(scope, pattern).set(value);
  }
}

function bindObject(scope: InterpreterScope, pattern: ObjectPattern, object: Value): void {
  const { analysis } = scope;
  const hasRest = pattern.properties.at(-1)?.type === "RestElement";
  const taken: (string | undefined)[] = [];

  for (const property of pattern.properties) {
    if (property.type === "RestElement") {
      bind(scope, property.argument, analysis.allocate(property, restOf(scope, object, taken)));
      continue;
    }

    const name = fieldName(scope, property);
    const earlierReads = analysis.reads.length;
    const value = getField(analysis, object, name);
    taken.push(name);

    // In a pattern with a rest element, a name may be there only to leave its field out of the rest.
    if (hasRest && name !== undefined && property.value.type === "Identifier") {
      findVariable(scope, property.value.name)?.readsIfUsed.push(...analysis.reads.splice(earlierReads));
    }
    bind(scope, property.value, value);
  }
}

function restOf(scope: InterpreterScope, object: Value, taken: readonly (string | undefined)[]): Value {
  const parts = copyFields(scope.analysis, object);
  if (taken.every((name) => name !== undefined)) {
    return objectOf(withoutFields(parts, taken));
  }

  scope.analysis.lose(objectOf(parts));
  return objectOf([UNKNOWN_FIELDS]);
}

function bindArray(scope: InterpreterScope, pattern: ArrayPattern, array: Value): void {
  const { analysis } = scope;
  const hasOwnIterator = analysis.contentsOf(array).some((content) => content.is === "object");
  const source = hasOwnIterator ? analysis.lose(array) : array;

  for (const [index, element] of pattern.elements.entries()) {
    if (element?.type === "RestElement") {
      bind(scope, element.argument, analysis.allocate(element, listOf([anyItem(analysis, source)])));
    } else if (element) {
      bind(scope, element, getField(analysis, source, String(index)));
    }
  }
}

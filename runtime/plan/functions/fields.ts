// Reading from objects and arrays: one field, all fields, or any item.

import type { AssignmentProperty, MemberExpression, Property } from "acorn";
import type { Analysis, InterpreterScope } from "./analysis.ts";
import { evaluate, globalNamed } from "./scopes.ts";
import type { ArgumentPath } from "./summary.ts";
import {
  ANY_ITEM,
  computed,
  either,
  inside,
  isIndex,
  isNullish,
  keyOf,
  type ListContent,
  NEVER,
  type ObjectContent,
  type ObjectField,
  type Option,
  objectOf,
  optionsOf,
  spreadOf,
  UNDEFINED,
  UNKNOWN,
  UNKNOWN_FIELDS,
  type Value,
} from "./values.ts";

/** A longer path, as `node = node.next` makes in a loop, is not followed. */
const MAX_PATH_LENGTH = 12;

/** Reads from each thing that `value` may be. An object that has escaped to unknown code may hold anything by now. */
function readEach(analysis: Analysis, value: Value, read: (content: Option) => Value): Value {
  const found = analysis.contentsOf(value).map(read);
  return either(mayHaveEscaped(analysis, value) ? [...found, UNKNOWN] : found);
}

function mayHaveEscaped(analysis: Analysis, value: Value): boolean {
  return optionsOf(value).some((option) => analysis.hasEscaped(option));
}

function readInside(analysis: Analysis, access: ArgumentPath, name: string): Value {
  if (access.path.length >= MAX_PATH_LENGTH) {
    return analysis.lose(access);
  }

  const found = inside(access, name);
  analysis.read(found, false);
  return found;
}

/** The value of `object[name]`. Without a name, that of a field whose name is only known at run time. */
export function getField(analysis: Analysis, object: Value, name: string | undefined): Value {
  // A column that is really named "*" must not pass for an array's item.
  if (name === undefined || name === ANY_ITEM) {
    return loseFields(analysis, object);
  }

  return readEach(analysis, object, (content) => {
    switch (content.is) {
      case "access":
        return readInside(analysis, content, name);
      case "object":
        return fieldOfObject(analysis, content, name);
      case "list":
        return fieldOfList(content, name);
      case "global":
        return globalNamed(analysis, `${content.name}.${name}`);
      default:
        return isNullish(content) ? UNDEFINED : UNKNOWN;
    }
  });
}

/** Stops following what is in an object or array, though not the thing itself. */
export function loseFields(analysis: Analysis, object: Value): Value {
  for (const content of analysis.contentsOf(object)) {
    if (content.is === "access") {
      const item = inside(content, ANY_ITEM);
      analysis.lost.set(keyOf(item), item);
      analysis.consume(content);
    } else {
      analysis.lose(content);
    }
  }
  return UNKNOWN;
}

function fieldOfList(list: ListContent, name: string): Value {
  if (!isIndex(name)) {
    return name === "length" ? computed("number") : UNKNOWN;
  }
  return list.isTuple ? (list.items[Number(name)] ?? UNDEFINED) : either([...list.items, UNDEFINED]);
}

/** Where one field of an object may come from. */
interface Candidates {
  readonly values: Value[];
  /** The spread values that may or may not have it. */
  readonly spreads: Option[];
  /** Whether some spread is one of several, so that a candidate may not have been spread at all. */
  hasChoice: boolean;
}

function fieldOfObject(analysis: Analysis, object: ObjectContent, name: string): Value {
  const candidates: Candidates = { values: [], spreads: [], hasChoice: false };
  const isPresent = findField(analysis, object, name, candidates);
  const spread = either(candidates.spreads);

  if (candidates.spreads.length === 0) {
    const inherited = name in Object.prototype ? UNKNOWN : UNDEFINED;
    return either(isPresent ? candidates.values : [...candidates.values, inherited]);
  }
  if (spread.is === "access" && candidates.values.length === 0) {
    return either([readInside(analysis, spread, name), candidates.hasChoice ? UNDEFINED : NEVER]);
  }

  // Only a schema could tell which of them has the field.
  analysis.consume(spread);
  return analysis.lose(either(candidates.values));
}

/** Gathers candidates from the last part backwards, and tells whether the object certainly has the field. */
function findField(analysis: Analysis, object: Option, name: string, candidates: Candidates): boolean {
  analysis.step();
  if (object.is !== "object") {
    candidates.spreads.push(object);
    return false;
  }

  return object.parts.toReversed().some((part) => {
    if ("spread" in part) {
      const options = part.except.includes(name) ? [] : optionsOf(part.spread);
      candidates.hasChoice ||= options.length > 1;
      const found = options.map((option) => findField(analysis, option, name, candidates));
      return found.length > 0 && found.every(Boolean);
    }
    if (part.name === name) {
      candidates.values.push(part.value);
    }
    return part.name === name;
  });
}

/** The parts that `{ ...value }` has. */
export function copyFields(analysis: Analysis, value: Value): readonly ObjectField[] {
  const copy = either(analysis.contentsOf(value).map((content) => copyOf(analysis, content)));
  const parts = copy.is === "object" ? copy.parts : [spreadOf(copy)];
  return mayHaveEscaped(analysis, value) ? [...parts, UNKNOWN_FIELDS] : parts;
}

function copyOf(analysis: Analysis, content: Option): Option {
  if (content.is === "access" || content.is === "object") {
    return content;
  }

  const hasNoFields =
    (content.is === "constant" && typeof content.value !== "string") ||
    (content.is === "computed" && content.kind === "boolean");
  return hasNoFields ? objectOf([]) : analysis.lose(content);
}

/** Any one of the values that iterating over `value` gives. */
export function anyItem(analysis: Analysis, value: Value): Value {
  return readEach(analysis, value, (content) => {
    if (content.is === "access") {
      return readInside(analysis, content, ANY_ITEM);
    }
    if (content.is === "list") {
      return either(content.items);
    }
    return isNullish(content) ? NEVER : analysis.lose(content);
  });
}

/** The items of an array, if their number and order are known. */
export function tupleItems(analysis: Analysis, value: Value): readonly Value[] | undefined {
  const content = either(analysis.contentsOf(value));
  return content.is === "list" && content.isTuple && !mayHaveEscaped(analysis, value)
    ? content.items
    : undefined;
}

/** The name of a field, as in `.name`, `["name"]` or `[0]`. It is undefined if only the run can tell. */
export function fieldName(
  scope: InterpreterScope,
  node: MemberExpression | Property | AssignmentProperty,
): string | undefined {
  const key = "key" in node ? node.key : node.property;
  if (key.type === "Identifier" && !node.computed) {
    return key.name;
  }

  const value = evaluate(scope, key);
  scope.analysis.consume(value);
  // A number in a variable is most often a loop's counter, which is constant only in the first round.
  const isFixed = value.is === "constant" && (key.type === "Literal" || typeof value.value === "string");
  return isFixed ? String(value.value) : undefined;
}

// Calls of methods. Without a schema the receiver's type is unknown, so a method is known by its name.

import type { ValueKind } from "../../data/schema.ts";
import { callUnknown, callValue } from "./calls.ts";
import { anyArgument, argumentAt, type Call } from "./closures.ts";
import { anyItem, getField, loseFields } from "./fields.ts";
import { addItems } from "./mutations.ts";
import {
  computed,
  either,
  isNullish,
  listOf,
  NEVER,
  type Option,
  optionsOf,
  UNDEFINED,
  UNKNOWN,
  type Value,
} from "./values.ts";

type ResultKinds = readonly (readonly [RegExp, ValueKind])[];

const DECIMAL_METHODS: ResultKinds = [
  [/^(plus|minus|times|dividedBy|round|negated|abs)$/, "decimal"],
  [/^(eq|ne|lt|lte|gt|gte)$/, "boolean"],
  [/^toNumber$/, "number"],
];

/** Methods that give text when called on text, but an array when called on an array. */
const TEXT_METHODS: ResultKinds = [[/^(slice|concat)$/, "text"]];

/** Standard methods that never give an object, whatever they are called on. */
const STANDARD_METHODS: ResultKinds = [
  [/^(trim(Start|End)?|pad(Start|End)|to(Locale)?(Upper|Lower)Case|replace(All)?|substr(ing)?)$/, "text"],
  [/^(charAt|repeat|normalize|join|toFixed|toPrecision|toExponential)$/, "text"],
  [/^to(ISO|UTC|Locale|LocaleDate|LocaleTime|Date|Time)?String$/, "text"],
  [/^(includes|startsWith|endsWith|test|has|hasOwnProperty)$/, "boolean"],
  [/^(indexOf|lastIndexOf|search|charCodeAt|localeCompare|getTime|getUTC\w+)$/, "number"],
];

/** Methods whose answer depends on the locale or the time zone, which may differ after a restart. */
const LOCAL_METHODS =
  /^(toLocale\w*|localeCompare|to(Date|Time)String|getTimezoneOffset|[gs]et(FullYear|Year|Month|Date|Day|Hours|Minutes|Seconds))$/;

const MUTATING_METHODS = /^(pop|shift|splice|reverse|fill|copyWithin)$/;

/** Follows `receiver.name(…)`. Without a name, the method is only known at run time. */
export function callMethod(call: Call, receiver: Value, name: string | undefined): Value {
  const { analysis } = call;
  const contents = analysis.contentsOf(receiver).filter((content) => !isNullish(content));

  const isLocalObject = contents.length > 0 && contents.every((content) => content.is === "object");
  if (isLocalObject && name !== undefined && !(name in Object.prototype)) {
    return callValue(call, getField(analysis, receiver, name));
  }

  if (name === undefined || contents.some((content) => mayHaveOwnMethods(call, content, name))) {
    analysis.letEscape(receiver);
    return callUnknown(call);
  }

  analysis.isPure &&= !LOCAL_METHODS.test(name);
  return callArrayMethod(call, receiver, name) ?? callOtherMethod(call, receiver, name, contents);
}

/**
 * Whether the receiver may have methods that are not standard. While the function is pure, its unknown values have
 * only standard ones.
 */
function mayHaveOwnMethods({ analysis }: Call, content: Option, name: string): boolean {
  if (content.is === "unknown") {
    return !analysis.isPure || ["call", "apply", "bind"].includes(name);
  }
  if (content.is === "object") {
    return name !== "hasOwnProperty";
  }
  return content.is === "global" || content.is === "closure";
}

function callOtherMethod(call: Call, receiver: Value, name: string, contents: readonly Option[]): Value {
  const { analysis } = call;
  const given = anyArgument(call.given);
  const kind = resultKindOf(name, contents);
  if (kind || name === "split") {
    analysis.consume(either([receiver, given]));
    return kind ? computed(kind) : analysis.allocate(call.node, listOf([computed("text")]));
  }

  loseFields(analysis, receiver);
  if (name === "valueOf") {
    analysis.lose(receiver);
  }
  if (MUTATING_METHODS.test(name)) {
    addItems(analysis, receiver, UNKNOWN);
  }
  return analysis.lose(given);
}

function resultKindOf(name: string, receivers: readonly Option[]): ValueKind | undefined {
  const areAll = (kind: ValueKind): boolean =>
    receivers.every((receiver) => receiver.is === "computed" && receiver.kind === kind);

  const known = [
    ...(areAll("decimal") ? DECIMAL_METHODS : []),
    ...(areAll("text") ? TEXT_METHODS : []),
    ...STANDARD_METHODS,
  ];
  return known.find(([pattern]) => pattern.test(name))?.[1];
}

/**
 * Follows `array.name(…)` item by item, so that `tags.map((tag) => ({ ...row, tag }))` keeps its lineage. Gives
 * undefined for a method that is not followed.
 */
function callArrayMethod(call: Call, array: Value, name: string): Value | undefined {
  const { analysis, node } = call;
  const newList = (item: Value): Value => analysis.allocate(node, listOf([item]));

  switch (name) {
    case "map":
      return newList(visitItems(call, array));
    case "flatMap":
      return newList(flatten(call, visitItems(call, array)));
    case "filter":
      visitItems(call, array);
      return newList(anyItem(analysis, array));
    case "find":
    case "findLast":
      visitItems(call, array);
      return either([anyItem(analysis, array), UNDEFINED]);
    case "findIndex":
    case "findLastIndex":
      visitItems(call, array);
      return computed("number");
    case "some":
    case "every":
      visitItems(call, array);
      return computed("boolean");
    case "forEach":
      visitItems(call, array);
      return UNDEFINED;
    case "reduce":
    case "reduceRight":
      return reduce(call, array);
    case "toSorted":
      compareItems(call, array);
      return newList(anyItem(analysis, array));
    case "sort":
      compareItems(call, array);
      addItems(analysis, array, NEVER);
      return array;
    case "push":
    case "unshift":
      addItems(analysis, array, anyArgument(call.given));
      return computed("number");
    default:
      return undefined;
  }
}

function callBack(call: Call, values: readonly Value[]): Value {
  return callValue({ ...call, given: { values } }, argumentAt(call.given, 0));
}

/** Follows the callback for any number of items, and gives all that it may return. */
function visitItems(call: Call, array: Value): Value {
  const results: Value[] = [];
  call.analysis.repeat(() => {
    results.push(callBack(call, [anyItem(call.analysis, array), computed("number"), array]));
  });
  return either(results);
}

function flatten({ analysis }: Call, value: Value): Value {
  const items = optionsOf(value).map((option) => {
    const contents = analysis.contentsOf(option);
    const mayBeArray = contents.some((content) => ["list", "access", "unknown"].includes(content.is));
    const isArray = contents.every((content) => content.is === "list");
    return either([mayBeArray ? anyItem(analysis, option) : NEVER, isArray ? NEVER : option]);
  });
  return either(items);
}

function reduce(call: Call, array: Value): Value {
  const { analysis, given } = call;
  const total = `${analysis.site(call.node)} total`;
  const first = given.values[1] ?? either([anyItem(analysis, array), given.others ?? NEVER]);

  analysis.writeCell(total, first);
  analysis.repeat(() => {
    const values = [analysis.readCell(total), anyItem(analysis, array), computed("number"), array];
    analysis.joinCell(total, callBack(call, values));
  });
  return analysis.readCell(total);
}

function compareItems(call: Call, array: Value): void {
  const { analysis, given } = call;
  analysis.repeat(() => {
    const item = anyItem(analysis, array);
    // Without a comparator, items are compared as text.
    analysis.consume(given.values.length > 0 ? callBack(call, [item, item]) : item);
  });
}

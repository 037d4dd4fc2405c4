// What a call does: that of an inner function, of a standard one that `globals.ts` lists, or of one that is unknown.

import { anyArgument, argumentAt, type Call, callClosure } from "./closures.ts";
import { copyFields, loseFields } from "./fields.ts";
import { isDeterministic, resultKind } from "./globals.ts";
import { setFields } from "./mutations.ts";
import {
  computed,
  either,
  listOf,
  NEVER,
  type Option,
  objectOf,
  optionsOf,
  UNKNOWN,
  UNKNOWN_FIELDS,
  type Value,
} from "./values.ts";

/** Follows a call of whatever `target` may be. */
export function callValue(call: Call, target: Value): Value {
  const paths = optionsOf(target).map((option) => () => callOption(call, option));
  return paths.length === 0 ? callUnknown(call) : call.analysis.branch(paths);
}

function callOption(call: Call, target: Option): Value {
  if (target.is === "closure") {
    return callClosure(call, target);
  }
  if (target.is === "global" && isDeterministic(target.name)) {
    return callStandard(call, target.name);
  }

  if (target.is === "global" && target.name === "Date") {
    call.analysis.noteNondeterminism("Date()");
  }
  call.analysis.lose(target);
  return callUnknown(call);
}

/** Follows a call of code that the text does not show. It may read, keep and change all that it gets. */
export function callUnknown({ analysis, given }: Call): Value {
  analysis.isPure = false;
  analysis.letEscape(anyArgument(given));
  analysis.callLostClosures();
  return UNKNOWN;
}

/** Follows a call of a standard function, or of livejoin's `dec` or `reject`. */
export function callStandard(call: Call, name: string): Value {
  const { analysis, given } = call;
  const all = anyArgument(given);

  switch (name) {
    case "dec":
      analysis.consume(all);
      return computed("decimal");
    case "reject":
      analysis.consume(all);
      analysis.leave();
      return NEVER;
    case "Boolean":
    case "Array.isArray":
      return computed("boolean");
    case "Object.freeze":
      return argumentAt(given, 0);
    case "Object.assign":
      return assign(call);
    case "structuredClone":
      return clone(call, argumentAt(given, 0));
    case "Object.keys":
      analysis.consume(all);
      return analysis.allocate(call.node, listOf([computed("text")]));
    case "Object.values":
    case "Object.entries":
      return loseFields(analysis, all);
  }

  const kind = resultKind(name);
  if (!kind) {
    return analysis.lose(all);
  }
  analysis.consume(all);
  return computed(kind);
}

function assign({ analysis, given }: Call): Value {
  const target = argumentAt(given, 0);
  for (const source of given.values.slice(1)) {
    setFields(analysis, target, copyFields(analysis, source));
  }

  if (given.others) {
    analysis.letEscape(given.others);
    setFields(analysis, target, [UNKNOWN_FIELDS]);
  }
  return target;
}

/** A deep copy is followed as a shallow one, which is the same only if no other local object is inside. */
function clone({ analysis, node }: Call, original: Value): Value {
  const copies = optionsOf(original).map((option) => {
    if (option.is !== "reference") {
      return option;
    }
    if (!analysis.contentsOf(option).every(isFlat)) {
      return analysis.lose(option);
    }

    return analysis.allocate(node, objectOf(copyFields(analysis, option)));
  });
  return either(copies);
}

function isFlat(value: Value): boolean {
  return optionsOf(value).every((option) =>
    option.is === "object"
      ? option.parts.every((part) => isFlat("name" in part ? part.value : part.spread))
      : option.is !== "reference" && option.is !== "list",
  );
}

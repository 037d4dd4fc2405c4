// Turns the interpreter's values, which refer to cells, into a summary's expressions, which are plain data.

import type { Analysis } from "./analysis.ts";
import { withoutFields, withParts } from "./mutations.ts";
import type { ArgumentPath, Expression } from "./summary.ts";
import {
  distinct,
  either,
  isIndex,
  mayContain,
  type ObjectField,
  type Option,
  objectOf,
  optionsOf,
  type Reference,
  spreadOf,
  UNKNOWN,
  UNKNOWN_FIELDS,
  type Value,
} from "./values.ts";

/** The expression for a value as it is now. Without references, closures and globals, a value has that form. */
export function describe(analysis: Analysis, value: Value): Expression {
  return orUnknown(resolve(analysis, value, [])) as Expression;
}

/** `within` holds the cells that are being resolved, to notice an object that contains itself. */
function resolve(analysis: Analysis, value: Value, within: readonly string[]): Value {
  return either(optionsOf(value).map((option) => resolveOption(analysis, option, within)));
}

function resolveOption(analysis: Analysis, option: Option, within: readonly string[]): Value {
  analysis.step(1 + within.length);
  switch (option.is) {
    case "access":
      return resolveAccess(analysis, option);
    case "reference":
      return within.includes(option.cell)
        ? analysis.lose(option)
        : resolveReference(analysis, option, within);
    case "object": {
      const parts = option.parts.flatMap((part) => resolvePart(analysis, part, within));
      return objectOf(withParts([], parts));
    }
    case "list": {
      const items = option.items.map((item) => resolve(analysis, item, within));
      return { ...option, items: option.isTuple ? items.map(orUnknown) : distinct(items.flatMap(optionsOf)) };
    }
    case "closure":
    case "global":
      return analysis.lose(option);
    default:
      return option;
  }
}

/** A value that never comes about, as that of a function that always throws, is described as unknown. */
export function orUnknown(value: Value): Value {
  return optionsOf(value).length === 0 ? UNKNOWN : value;
}

function resolveReference(analysis: Analysis, reference: Reference, within: readonly string[]): Value {
  const isOpen = analysis.hasEscaped(reference);
  const contents = analysis.contentsOf(reference).map((content): Option => {
    if (!isOpen) {
      return content;
    }
    if (content.is === "access") {
      return objectOf([spreadOf(content), UNKNOWN_FIELDS]);
    }
    return content.is === "object"
      ? objectOf(withParts(content.parts, [UNKNOWN_FIELDS]))
      : analysis.lose(content);
  });
  return resolve(analysis, either(contents), [...within, reference.cell]);
}

/** The fields of an object in an argument that hold something that the function changed. */
function changedFields(analysis: Analysis, access: ArgumentPath): ObjectField[] {
  return [...analysis.changed.values()]
    .filter((changed) => mayContain(access, changed))
    .map((changed) => changed.path[access.path.length])
    .map((name) => (name === undefined || isIndex(name) ? UNKNOWN_FIELDS : { name, value: UNKNOWN }));
}

function resolveAccess(analysis: Analysis, access: ArgumentPath): Value {
  const changed = changedFields(analysis, access);
  if (changed.some((field) => "spread" in field)) {
    analysis.consume(access);
    return UNKNOWN;
  }
  if (changed.length > 0) {
    return objectOf(withParts([spreadOf(access)], changed));
  }

  // An item of an argument may be a row, which unknown code may have changed. A column keeps its type regardless.
  const mayBeChangedRow = analysis.escaped
    .values()
    .filter((other) => other.is === "access")
    .some(
      (other) =>
        [...access.path, ...other.path].every(isIndex) &&
        (mayContain(other, access) || mayContain(access, other)),
    );
  return mayBeChangedRow ? either([access, UNKNOWN]) : access;
}

function resolvePart(analysis: Analysis, part: ObjectField, within: readonly string[]): ObjectField[] {
  if ("name" in part) {
    return [{ name: part.name, value: orUnknown(resolve(analysis, part.value, within)) }];
  }

  // A spread is a copy, so later changes to the original do not affect it. But the two share the objects inside.
  const options = optionsOf(part.spread);
  const copies = options.map((option) =>
    option.is === "access" ? option : resolveOption(analysis, option, within),
  );
  const changed = options.flatMap((option) =>
    option.is === "access" ? changedFields(analysis, option) : [],
  );
  return withParts([{ ...part, spread: orUnknown(either(copies)) }], withoutFields(changed, part.except));
}

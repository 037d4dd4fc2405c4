// Changing objects and arrays: assignment, `delete` and `push`.

import type { Analysis } from "./analysis.ts";
import {
  either,
  isIndex,
  isNullish,
  keyOf,
  keyOfField,
  listOf,
  NEVER,
  type ObjectField,
  type Option,
  objectOf,
  optionsOf,
  type Reference,
  spreadOf,
  UNKNOWN_FIELDS,
  type Value,
} from "./values.ts";

/** The parts of an object after more are added. Parts that the new ones plainly replace are gone. */
export function withParts(parts: readonly ObjectField[], added: readonly ObjectField[]): ObjectField[] {
  const result = [...parts];
  for (const part of added) {
    // A field keeps its place when it is assigned again, but it must still come after every spread.
    const at = result.findLastIndex(
      (other) => "spread" in other || ("name" in part && other.name === part.name),
    );
    const found = result[at];
    const isReplaced =
      found !== undefined &&
      ("name" in found || (at === result.length - 1 && keyOfField(found) === keyOfField(part)));
    result[isReplaced ? at : result.length] = part;
  }
  return result;
}

/** The parts of an object without the fields of these names. */
export function withoutFields(parts: readonly ObjectField[], names: readonly string[]): ObjectField[] {
  return parts
    .filter((part) => "spread" in part || !names.includes(part.name))
    .map((part) => ("spread" in part ? { ...part, except: [...new Set([...part.except, ...names])] } : part));
}

/** The part that sets a field. Without a name, the field's name is only known at run time. */
export function partFor(analysis: Analysis, name: string | undefined, value: Value): ObjectField {
  if (name !== undefined && name !== "__proto__") {
    return { name, value };
  }

  analysis.lose(value);
  return UNKNOWN_FIELDS;
}

/** Sets fields of an object, as an assignment or `Object.assign` does. */
export function setFields(analysis: Analysis, target: Value, added: readonly ObjectField[]): void {
  // What is assigned to by index is most likely an array, which must not pass for an object.
  const isByIndex = added.some((part) => "name" in part && isIndex(part.name));
  changeParts(analysis, target, objectOf(added), (parts) =>
    isByIndex ? undefined : withParts(parts, added),
  );
}

/** Deletes a field. Without a name, it may be any. */
export function deleteField(analysis: Analysis, target: Value, name: string | undefined): void {
  changeParts(analysis, target, NEVER, (parts) =>
    name === undefined ? [partFor(analysis, undefined, objectOf(parts))] : withoutFields(parts, [name]),
  );
}

/** Adds items to an array, and forgets the order and number of its items. */
export function addItems(analysis: Analysis, target: Value, added: Value): void {
  change(analysis, target, added, (content) => {
    if (content.is === "access") {
      analysis.changeInside(content);
    }
    return content.is === "list" ? listOf([...content.items, added]) : undefined;
  });
}

function changeParts(
  analysis: Analysis,
  target: Value,
  stored: Value,
  edit: (parts: readonly ObjectField[]) => readonly ObjectField[] | undefined,
): void {
  analysis.assignsToArgument ||= optionsOf(target).some(
    (option) => option.is === "access" || isArgument(option),
  );

  change(analysis, target, stored, (content) => {
    if (content.is !== "access" && content.is !== "object") {
      return undefined;
    }

    const parts = edit(content.is === "object" ? content.parts : [spreadOf(content)]);
    return parts && objectOf(parts);
  });
}

/** Puts `stored` into whatever `target` may be. `edit` gives the new content, or undefined if it cannot tell. */
function change(
  analysis: Analysis,
  target: Value,
  stored: Value,
  edit: (content: Option) => Option | undefined,
): void {
  const options = optionsOf(target).filter((option) => !isNullish(option));
  for (const option of options) {
    if (option.is !== "reference") {
      changeUnfollowed(analysis, option, stored);
      continue;
    }

    const contents = analysis
      .contentsOf(option)
      .map((content) => edit(content) ?? analysis.lose(either([content, stored])));
    const isCertain = options.length === 1 && !analysis.summaryCells.has(option.cell);
    analysis[isCertain ? "writeCell" : "joinCell"](option.cell, either(contents));

    if (analysis.escaped.has(keyOf(option))) {
      analysis.letEscape(stored);
    } else if (analysis.lost.has(keyOf(option))) {
      analysis.lose(stored);
    }
  }
}

function changeUnfollowed(analysis: Analysis, target: Option, stored: Value): void {
  if (target.is === "access") {
    analysis.changeInside(target);
  }
  analysis.isPure &&= target.is !== "global";
  analysis.letEscape(either([target, stored]));
}

const ARGUMENT_CELL = "argument ";

/** Makes the reference through which the function sees, and may change, one of its arguments. */
export function declareArgument(analysis: Analysis, argument: number): Reference {
  const cell = `${ARGUMENT_CELL}${argument}`;
  analysis.writeCell(cell, { is: "access", argument, path: [] });
  return { is: "reference", cell };
}

/** Whether the value is a whole argument. */
export function isArgument(value: Value): boolean {
  return value.is === "reference" && value.cell.startsWith(ARGUMENT_CELL);
}

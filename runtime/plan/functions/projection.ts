// Recognises a join's `select` that only picks columns, such as `(a, b) => ({ id: a.id, name: b?.name ?? null })`. The
// join can then copy those columns without calling it. That must give exactly what the call would, so only this one
// plain form is accepted.

import type * as ast from "acorn";
import type { ProjectedColumn, Projection, Side } from "../../operators/context.ts";
import { parseFunction } from "./summarize.ts";

type Source = Omit<ProjectedColumn, "name" | "orNull">;

/** What the parameters bind: a whole row, or by destructuring one of its fields. */
type Bindings = ReadonlyMap<string, { readonly side: Side; readonly field?: string }>;

/** The columns that a function picks, or undefined if it does anything else. */
export function projectionOf(select: (...args: never[]) => unknown): Projection | undefined {
  const node = parseFunction(Function.prototype.toString.call(select))?.node;
  const result = node && !node.async && !node.generator ? returnedBy(node) : undefined;
  const bindings = node && bindingsOf(node.params);
  if (result?.type !== "ObjectExpression" || bindings === undefined) {
    return undefined;
  }

  const columns = result.properties.flatMap((property) => columnOf(property, bindings) ?? []);
  const isWhole = new Set(columns.map(({ name }) => name)).size === result.properties.length;
  // Destructuring a missing row throws, even if none of its fields is used.
  const throwsAlike = node?.params.every(
    ({ type }, side) => type === "Identifier" || columns.some((column) => column.side === side),
  );
  return isWhole && throwsAlike && columns.length > 0 ? columns : undefined;
}

function returnedBy({ body }: ast.Function): ast.Expression | null | undefined {
  if (body.type !== "BlockStatement") {
    return body;
  }
  const [only, ...others] = body.body;
  return only?.type === "ReturnStatement" && others.length === 0 ? only.argument : undefined;
}

function bindingsOf(parameters: readonly ast.Pattern[]): Bindings | undefined {
  const bindings = new Map<string, { side: Side; field?: string }>();

  for (const [index, parameter] of parameters.entries()) {
    const side = index as Side;
    if (index > 1 || (parameter.type !== "Identifier" && parameter.type !== "ObjectPattern")) {
      return undefined;
    }
    if (parameter.type === "Identifier") {
      bindings.set(parameter.name, { side });
      continue;
    }

    for (const property of parameter.properties) {
      const field = nameOf(property);
      if (field === undefined || property.type !== "Property" || property.value.type !== "Identifier") {
        return undefined;
      }
      bindings.set(property.value.name, { side, field });
    }
  }
  return bindings;
}

function columnOf(
  property: ast.Property | ast.SpreadElement,
  bindings: Bindings,
): ProjectedColumn | undefined {
  const name = nameOf(property);
  if (name === undefined || property.type !== "Property") {
    return undefined;
  }

  const { value } = property;
  const orNull =
    value.type === "LogicalExpression" &&
    value.operator === "??" &&
    value.right.type === "Literal" &&
    value.right.raw === "null";
  const source = sourceOf(orNull ? value.left : value, bindings);
  return source && { ...source, name, orNull };
}

function sourceOf(expression: ast.Expression, bindings: Bindings): Source | undefined {
  if (expression.type === "Identifier") {
    const { side, field } = bindings.get(expression.name) ?? {};
    return side === undefined || field === undefined ? undefined : { side, field, isOptional: false };
  }

  const member = expression.type === "ChainExpression" ? expression.expression : expression;
  if (member.type !== "MemberExpression" || member.computed || member.object.type !== "Identifier") {
    return undefined;
  }
  const row = bindings.get(member.object.name);
  return row === undefined || row.field !== undefined || member.property.type !== "Identifier"
    ? undefined
    : { side: row.side, field: member.property.name, isOptional: member.optional };
}

/** A property's key, if it is a plain name. In an object literal, `__proto__` is no column. */
function nameOf(
  property: ast.Property | ast.AssignmentProperty | ast.SpreadElement | ast.RestElement,
): string | undefined {
  const isPlain = property.type === "Property" && !property.computed && property.key.type === "Identifier";
  const name = isPlain ? (property.key as ast.Identifier).name : undefined;
  return name === "__proto__" ? undefined : name;
}

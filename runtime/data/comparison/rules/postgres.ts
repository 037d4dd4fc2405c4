// PostgreSQL's `=` (which operator it picks for two types, and what it casts them to), ORDER BY, `min` and `max`.

import type { CollationName } from "../../sql-type.ts";
import {
  type Comparison,
  describe,
  each,
  eitherWay,
  firstOf,
  isOf,
  NUMBERS,
  operandOfPart,
  refuseOrder,
  type TypedOperand,
  within,
} from "./operand.ts";
import {
  BY_VALUE,
  both,
  collationAmong,
  Incomparable,
  type KeyRule,
  type KeyRules,
  type OrderRule,
  type OrderUse,
} from "./rule.ts";
import { bytes, coercedNumbers, documents, durations, standardOrder, timestamps, uuids } from "./standard.ts";

/** Other types whose values are equal exactly if their text is. The last two come from extensions. */
const EQUAL_BY_TEXT =
  /^(char|macaddr8?|pg_lsn|tid|xid8?|tsvector|reg(class|type|role|namespace)|hstore|ltree)$/;

const numbers = within(NUMBERS, coercedNumbers);

/** `char(n)` ignores trailing spaces. A `varchar` compared with it is cast to `char` and does too. `text` does not. */
const texts = within(["text"], (left, right) => {
  if (left.type.name === "citext" && right.type.name === "citext") {
    return both(foldedCase(left.type.collation, right.type.collation));
  }

  requireExactEquality(left.type.collation, right.type.collation);
  const hasChar = left.type.isPadded || right.type.isPadded;
  return each(left, right, ({ type }) =>
    type.isPadded || (hasChar && type.name === "varchar") ? { form: "unpadded" } : BY_VALUE,
  );
});

/** Bit strings of different lengths are unequal, even if the job receives the same number for both. */
const bitStrings = within(["bits"], (left, right) => {
  const lengthOf = ({ kind, type }: TypedOperand): number | undefined =>
    kind === "text" ? undefined : type.bits;
  return each(left, right, (side) => {
    const length = lengthOf(side);
    return length === undefined || lengthOf(left) === lengthOf(right) ? BY_VALUE : { form: "bits", length };
  });
});

const jsonb: Comparison = (left, right) =>
  left.type.name === "jsonb" && right.type.name === "jsonb" ? documents(left, right) : undefined;

const uuidsAndText: Comparison = (left, right) =>
  isOf(left, "binary") || isOf(right, "binary") ? undefined : uuids(left, right);

const oids = eitherWay((left, right) =>
  left.type.name === "oid" && (right.type.name === "oid" || isOf(right, "integer"))
    ? both({ form: "oid" })
    : undefined,
);

const addresses: Comparison = (left, right) =>
  isAddress(left) && isAddress(right) ? both({ form: "address" }) : undefined;

/** The types that compare only with themselves. */
const sameTypes: Comparison = (left, right) => {
  const { name = "", structure } = left.type;
  if (name !== right.type.name) {
    return undefined;
  }
  if (structure !== undefined) {
    return both(structureRule(left));
  }
  return isOf(left, "boolean", "money", "enum") || EQUAL_BY_TEXT.test(name) ? both(BY_VALUE) : undefined;
};

const COMPARISONS = [
  numbers,
  texts,
  timestamps,
  durations,
  bytes,
  uuidsAndText,
  bitStrings,
  jsonb,
  oids,
  addresses,
  sameTypes,
];

/** The rules of `left = right`. Throws `Incomparable`. */
export function postgresRules(left: TypedOperand, right: TypedOperand): KeyRules {
  const rules = left.array || right.array ? arrays(left, right) : firstOf(COMPARISONS, left, right);
  if (rules !== undefined) {
    return rules;
  }

  const [first, second] = [describe(left), describe(right)];
  const types = first === second ? `for ${first}` : `between ${first} and ${second}`;
  const isKnown = !isOf(left, "other") && !isOf(right, "other");
  throw new Incomparable(`the server has no equality ${types}${isKnown ? "" : " that can be reproduced"}`);
}

function isAddress({ type }: TypedOperand): boolean {
  return type.name === "inet" || type.name === "cidr";
}

/** The collation for comparing two columns. Any collation overrides the default, and two different others conflict. */
export function postgresCollation(left: CollationName, right: CollationName): CollationName | undefined {
  if (left.isDefault && right.isDefault) {
    // Two defaults differ only across databases. Neither order is then right, so pick one that `min`, `max`
    // and ORDER BY will reject.
    return left.ordersByCodePoint ? right : left;
  }
  if (left.isDefault || right.isDefault) {
    return left.isDefault ? right : left;
  }
  return left.name === right.name ? left : undefined;
}

function requireExactEquality(left: CollationName | undefined, right: CollationName | undefined): void {
  if (left === undefined || right === undefined) {
    return;
  }

  const collation = postgresCollation(left, right);
  if (collation === undefined) {
    throw new Incomparable(
      `the server cannot choose between the collations "${left.name}" and "${right.name}"`,
    );
  }
  if (collation.isNondeterministic) {
    throw new Incomparable(
      `the server compares text by the nondeterministic collation "${collation.name}", which cannot be reproduced`,
    );
  }
}

function foldedCase(left: CollationName | undefined, right: CollationName | undefined): KeyRule {
  if (left === undefined || left.id !== right?.id) {
    throw new Incomparable("the two databases fold the case of citext by different locales");
  }
  return { form: "collated", collation: left.id };
}

/** The server does not cast array elements, so both sides must have exactly the same type. */
function arrays(left: TypedOperand, right: TypedOperand): KeyRules | undefined {
  if (!left.array || !right.array || left.type.name !== right.type.name) {
    return undefined;
  }

  const arrayOf = (element: KeyRule): KeyRule =>
    element.form === "value" ? element : { form: "array", element, ...collationAmong([element]) };
  const [first, second] = postgresRules({ ...left, array: false }, { ...right, array: false });
  return [arrayOf(first), arrayOf(second)];
}

function structureRule(operand: TypedOperand): KeyRule {
  const { structure = "composite", parts: types = [] } = operand.type;
  const parts = types
    .map(operandOfPart)
    .map((part) => (isOf(part, "integer") ? BY_VALUE : postgresRules(part, part)[0]));

  if (parts.some(({ form }) => form === "array")) {
    throw new Incomparable(
      `the server's equality of the arrays inside ${describe(operand)} cannot be reproduced`,
    );
  }
  return parts.every(({ form }) => form === "value")
    ? BY_VALUE
    : { form: structure, parts, ...collationAmong(parts) };
}

/** Keyed by type name. Types whose text is fixed-length hexadecimal sort as their text does. */
const NAMED_ORDERS: ReadonlyMap<string | undefined, OrderRule> = new Map([
  ["money", { form: "money" }],
  ["oid", { form: "decimal" }],
  ["xid8", { form: "decimal" }],
  ["uuid", { form: "text" }],
  ["macaddr", { form: "text" }],
  ["macaddr8", { form: "text" }],
]);

/** The order of a column's values. Throws `Incomparable`. */
export function postgresOrder(operand: TypedOperand, use: OrderUse): OrderRule {
  if (operand.array) {
    const element = postgresOrder({ ...operand, array: false }, "sort");
    return { form: "array", element, ...collationAmong([element]) };
  }
  if (use === "extreme" && lacksExtremes(operand)) {
    throw new Incomparable(`the server has no min or max of ${describe(operand)}`);
  }

  return (
    standardOrder(operand) ?? NAMED_ORDERS.get(operand.type.name) ?? ownOrder(operand) ?? refuseOrder(operand)
  );
}

function lacksExtremes(operand: TypedOperand): boolean {
  const { structure, name = "" } = operand.type;
  return (
    isOf(operand, "boolean", "binary", "bits", "uuid", "json") ||
    structure !== undefined ||
    name.startsWith("macaddr")
  );
}

function ownOrder(operand: TypedOperand): OrderRule | undefined {
  const { labels, structure, parts: types = [] } = operand.type;
  if (isOf(operand, "text")) {
    return textOrder(operand);
  }
  if (labels !== undefined) {
    return { form: "enum", labels };
  }
  if (structure !== undefined && !types.some(({ array }) => array)) {
    const parts = types.map((part) => postgresOrder(operandOfPart(part), "sort"));
    return { form: structure, parts, ...collationAmong(parts) };
  }
  return isAddress(operand) ? { form: "address" } : undefined;
}

/** Only code point order can be reproduced. Any other depends on libc or ICU on the server's own machine. */
function textOrder({ type: { collation, name, isPadded } }: TypedOperand): OrderRule {
  if (!collation?.ordersByCodePoint) {
    throw new Incomparable(
      `the server orders text by the collation "${collation?.name}", which cannot be reproduced`,
    );
  }
  if (name === "citext") {
    return { form: "collated", collation: collation.id };
  }
  return { form: isPadded ? "unpadded" : "text" };
}

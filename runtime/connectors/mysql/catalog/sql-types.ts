/** Turns what the catalog says of a column into an `SqlType`. */

import type { CollationName, CollationWeights, SqlType } from "../../../connector.ts";
import { learnCollation } from "../collation/learn.ts";
import type { Server } from "../server.ts";
import { type ColumnDefinition, INTEGER_BITS, storedType } from "./definition.ts";

type MySqlTypeTraits = Omit<SqlType, "declared">;

/** The maximum size in bytes of a TEXT or BLOB, keyed by the prefix of its name. */
const LONG_TYPE_BYTES: Readonly<Record<string, number>> = {
  tiny: 2 ** 8 - 1,
  "": 2 ** 16 - 1,
  medium: 2 ** 24 - 1,
  long: 2 ** 32 - 1,
};

/** Keyed by type name. Each function takes the numbers in the type's parentheses, or zeros if there are none. */
const TRAITS: Readonly<Record<string, (first: number, second: number) => MySqlTypeTraits>> = {
  year: () => ({ family: "integer", bits: 16, isUnsigned: true }),
  decimal: (precision, scale) => ({ family: "decimal", precision, scale }),
  float: (precision, scale) => ({ family: "float", bits: 32, ...(precision > 0 && { precision, scale }) }),
  double: (precision, scale) => ({ family: "float", bits: 64, ...(precision > 0 && { precision, scale }) }),
  bit: (bits) => ({ family: "bits", bits }),
  char: (length) => ({ family: "text", length, isPadded: true }),
  varchar: (length) => ({ family: "text", length }),
  binary: (length) => ({ family: "binary", length, isPadded: true }),
  varbinary: (length) => ({ family: "binary", length }),
  enum: () => ({ family: "enum" }),
  set: () => ({ family: "set" }),
  json: () => ({ family: "json" }),
  uuid: () => ({ family: "uuid" }),
  date: () => ({ family: "date" }),
  time: (scale) => ({ family: "time", scale }),
  datetime: (scale) => ({ family: "timestamp", scale }),
  timestamp: (scale) => ({ family: "timestamp", scale, hasZone: true }),
};

/** A column's `SqlType`. MariaDB's JSON has a collation, since the server compares it as text. */
export function sqlTypeOf(server: Server, column: ColumnDefinition): SqlType {
  const { type, declared, labels } = column;
  const collation = collationName(server, column);

  return {
    engine: "mysql",
    ...(column.holdsJson && collation ? { family: "json" } : traitsOf(column)),
    declared: declared === "tinyint(1)" ? declared : storedType(column),
    name: type,
    ...(server.isMariaDb && { isMariaDb: true }),
    ...(labels === undefined && declared.includes("unsigned") && { isUnsigned: true }),
    ...(labels?.every((label) => label !== null) && { labels }),
    ...(collation && { collation }),
  };
}

function traitsOf({ type, declared }: ColumnDefinition): MySqlTypeTraits {
  const bits = INTEGER_BITS[type];
  if (bits !== undefined) {
    return { family: "integer", bits };
  }

  const [, size = "", content] = /^(tiny|medium|long|)(text|blob)$/.exec(type) ?? [];
  if (content !== undefined) {
    return { family: content === "text" ? "text" : "binary", length: LONG_TYPE_BYTES[size] ?? 0 };
  }

  const [, first = 0, second = 0] = /^\w+\((\d+)(?:,(\d+))?\)/.exec(declared) ?? [];
  return TRAITS[type]?.(Number(first), Number(second)) ?? { family: "other" };
}

/** The id does not include the server's identity, so it stays valid after a failover. */
function collationName(
  server: Server,
  { collation, characterSet }: ColumnDefinition,
): CollationName | undefined {
  if (collation === null || characterSet === null || characterSet === "binary") {
    return undefined;
  }
  return { id: idPrefix(server) + collation, name: collation, characterSet };
}

/** Fetches the weights for a `CollationName.id`. Undefined if it is the other product's, or cannot be reproduced. */
export async function learnCollationById(server: Server, id: string): Promise<CollationWeights | undefined> {
  const prefix = idPrefix(server);
  return id.startsWith(prefix) ? await learnCollation(server, id.slice(prefix.length)) : undefined;
}

function idPrefix({ isMariaDb }: Server): string {
  return isMariaDb ? "mariadb:" : "mysql:";
}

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

  // The numbers in the type's parentheses, or zeros if there are none.
  const [length = 0, scale = 0] = /^\w+\(([\d,]+)\)/.exec(declared)?.[1]?.split(",").map(Number) ?? [];
  switch (type) {
    case "year":
      return { family: "integer", bits: 16, isUnsigned: true };
    case "decimal":
      return { family: type, precision: length, scale };
    case "float":
    case "double":
      return {
        family: "float",
        bits: type === "float" ? 32 : 64,
        ...(length > 0 && { precision: length, scale }),
      };
    case "bit":
      return { family: "bits", bits: length };
    case "char":
    case "binary":
      return { family: type === "char" ? "text" : type, length, isPadded: true };
    case "varchar":
      return { family: "text", length };
    case "varbinary":
      return { family: "binary", length };
    case "time":
      return { family: type, scale: length };
    case "datetime":
      return { family: "timestamp", scale: length };
    case "timestamp":
      return { family: type, scale: length, hasZone: true };
    case "enum":
    case "set":
    case "json":
    case "uuid":
    case "date":
      return { family: type };
    default:
      return { family: "other" };
  }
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

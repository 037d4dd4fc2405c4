import type { SqlType } from "../../../connector.ts";
import { integerType, type TargetType } from "../../sql-sink/values/types.ts";
import type { TypeUse } from "../catalog/sql-types.ts";
import type { TypeCatalog } from "../catalog/types.ts";

const MOST_DIGITS = 6;
/** The catalog's own text types, which cut a longer value short. */
const MOST_BYTES = new Map([
  ["name", 63],
  ['"char"', 1],
]);
const MONEY_DIGITS = 2;
/** The sink does not write an interval without seconds. */
export const WITHOUT_SECONDS = /(year|month|day|hour|minute)$/;
const TEXT = { form: "text", holdsNul: false } as const;

/** What a column can hold. */
export function columnTypeOf(types: TypeCatalog, use: TypeUse): TargetType {
  const { delimiters } = types.format(use.type, use.modifier);
  return delimiters.reduceRight<TargetType>(
    (element, delimiter) => ({ form: "array", element, delimiter }),
    scalarOf(types.sqlType(use)),
  );
}

function scalarOf(type: SqlType): TargetType {
  const { family, name, declared, bits, precision, scale, length, isPadded, hasZone = false } = type;
  const digits = scale ?? MOST_DIGITS;

  switch (family) {
    case "integer":
      return integerType(bits as number);
    case "decimal":
      return { form: family, precision, scale, holdsNaN: true };
    case "float":
      return { form: family, bits: bits as 32 | 64, holdsNaN: true };
    case "boolean":
    case "date":
      return { form: family };
    case "bits":
      return { form: family, width: bits, isFixed: name === "bit" && bits !== undefined };
    case "binary":
      return { form: family, prefix: "\\x" };
    case "json":
      return { form: family, roundsNumbers: false, refusesNul: name === "jsonb" };
    case "timestamp":
      return { form: family, digits, hasZone };
    case "time":
      return hasZone ? { ...TEXT, digits } : { form: family, digits, isTimeOfDay: true };
    case "interval":
      return WITHOUT_SECONDS.test(declared)
        ? { form: "unsupported", reason: "an interval without seconds cuts values short" }
        : { ...TEXT, digits: Number(/\d/.exec(declared)?.[0] ?? MOST_DIGITS) };
    case "money":
      return { ...TEXT, digits: MONEY_DIGITS };
    default:
      return {
        ...TEXT,
        characters: length,
        bytes: MOST_BYTES.get(declared),
        isPadded: isPadded && length !== undefined,
        isUuid: family === "uuid",
        isPoint: declared === "point",
      };
  }
}

import { integerType, type TargetType } from "../../sql-sink/values/types.ts";
import type { ColumnDefinition } from "../catalog/definition.ts";
import { sqlTypeOf } from "../catalog/sql-types.ts";
import type { Server } from "../server.ts";

const YEAR: TargetType = { form: "integer", least: 1901n, most: 2155n, holdsZero: true };
const ALL_OF_UNICODE = /^(utf8mb4|utf16|utf32|gb18030)/;
const BYTES = /binary$|blob$|^geom|point$|linestring$|polygon$|^vector$/;

/** What a column can hold. `length` is the catalog's: in characters, but in bytes for TEXT and binary types. */
export function columnTypeOf(
  server: Server,
  column: ColumnDefinition,
  length: number | undefined,
): TargetType {
  const { type, labels, characterSet } = column;
  const {
    family,
    bits = 1,
    isUnsigned,
    precision,
    scale,
    isPadded,
    hasZone = false,
  } = sqlTypeOf(server, column);

  if (labels !== undefined) {
    return { form: "labels", labels, isSet: type === "set" };
  }
  if (BYTES.test(type)) {
    const holdsPoint = type === "point" || type === "geometry";
    return { form: "binary", prefix: "", bytes: length, isFixed: isPadded, holdsPoint };
  }

  switch (family) {
    case "integer":
    case "bits":
      return type === "year" ? YEAR : integerType(bits, isUnsigned || family === "bits");
    case "decimal":
      return { form: family, precision, scale, holdsNaN: false };
    case "float":
      return { form: family, bits: bits as 32 | 64, scale, holdsNaN: false };
    case "json":
      // MariaDB's JSON is text, which is kept as it is given.
      return { form: family, roundsNumbers: type === "json" };
    case "timestamp":
      return { form: family, digits: scale ?? 0, hasZone, isUnixTime: hasZone, holdsZeroDate: true };
    case "date":
      return { form: family, holdsZeroDate: true };
    case "time":
      return { form: family, digits: scale ?? 0, isTimeOfDay: false };
    default: {
      const countsUtf8 = type.endsWith("text") && characterSet?.startsWith("utf8");
      return {
        form: "text",
        holdsNul: true,
        isPadded,
        isUuid: family === "uuid",
        characterSet: characterSet === null || ALL_OF_UNICODE.test(characterSet) ? undefined : characterSet,
        [countsUtf8 ? "bytes" : "characters"]: length,
      };
    }
  }
}

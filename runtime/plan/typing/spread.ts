import {
  asVolatile,
  either,
  eitherField,
  type FieldTrace,
  mapFields,
  type OnLost,
  type RowTrace,
  revealed,
  type Trace,
  UNKNOWN,
  type UnknownTrace,
} from "./trace.ts";

/** The object `{ ...row, ...added }`, without the fields of `added` that are in `except`. */
export function spread(
  row: RowTrace,
  added: Trace,
  onLost: OnLost,
  except: readonly string[] = [],
): RowTrace {
  if (added.is === "null") {
    return row;
  }
  if (added.is !== "row") {
    onLost(added);
    return withUnknownFields(
      row,
      added.is === "unknown" ? added : { ...UNKNOWN, isVolatile: added.isVolatile },
    );
  }

  const base = added.rest === undefined ? row : withUnknownFields(row, added.rest);
  const fields = new Map(base.fields);
  for (const [name, field] of added.fields) {
    if (!except.includes(name)) {
      const isCertain = !field.isOptional && !added.isNullable;
      fields.set(name, isCertain ? field : overlay(fields.get(name), field, onLost));
    }
  }
  const mayGain = (name: string): boolean => [row, added].some((one) => one.mayGain?.(name));
  return { ...base, fields, mayGain, reads: [...new Set([...row.reads, ...added.reads])] };
}

/**
 * A row after unknown fields were spread over it. They may replace its known fields, which keep their types unless
 * probing the function shows otherwise.
 */
function withUnknownFields(row: RowTrace, rest: UnknownTrace): RowTrace {
  const isVolatile = rest.isVolatile || row.rest?.isVolatile;
  const known = rest.isVolatile ? asVolatile(row) : row;
  return {
    ...known,
    fields: mapFields(known, (trace, name) => replaceable(trace, name, rest)),
    rest: { is: "unknown", isVolatile, reveal: rest.reveal ?? row.rest?.reveal },
  };
}

/** A field that `rest` may have replaced. Probing the function tells whether it has. */
function replaceable(trace: Trace, name: string, rest: UnknownTrace): Trace {
  if (trace.is !== "scalar" || rest.reveal === undefined) {
    return trace;
  }
  const reveal = (): Trace => {
    const row = revealed(rest);
    return (row.is === "row" ? row.fields.get(name)?.trace : undefined) ?? trace;
  };
  return { ...trace, reveal };
}

/** Spreads a field that only some rows have over one that may be there already. */
function overlay(under: FieldTrace | undefined, over: FieldTrace, onLost: OnLost): FieldTrace {
  if (under === undefined) {
    return { ...over, isOptional: true };
  }
  const trace = either([under.trace, over.trace], onLost);
  return { ...eitherField([under, over], trace), isOptional: under.isOptional };
}

import { objectLiteral } from "./row.ts";
import { type Column, TEXTS_PER_RUN } from "./to-column.ts";

/** Reverses `toColumn`. */
export function fromColumn(column: Column): ArrayLike<unknown> {
  if (Array.isArray(column)) {
    return column;
  }

  switch (column.form) {
    case "nulls":
      return new Array(column.length).fill(null);
    case "numbers":
      return column.numbers;
    case "text":
      return splitText(column.runs, column.lengths);
    case "records":
      return assemblerOf(column.keys, column.fields.length)(...column.fields.map(fromColumn));
    case "mixed":
      return interleave(column.choices, column.variants.map(fromColumn));
  }
}

function splitText(runs: readonly string[], lengths: Int32Array): string[] {
  const values: string[] = [];
  for (const run of runs) {
    const last = Math.min(values.length + TEXTS_PER_RUN, lengths.length);
    for (let index = values.length, start = 0; index < last; index++) {
      const end = start + (lengths[index] as number);
      values.push(run.slice(start, end));
      start = end;
    }
  }
  return values;
}

function interleave(choices: Uint8Array, variants: readonly ArrayLike<unknown>[]): unknown[] {
  const taken = new Int32Array(variants.length);
  const values: unknown[] = [];
  for (let index = 0; index < choices.length; index++) {
    const choice = choices[index] as number;
    values.push(variants[choice]?.[(taken[choice] as number)++]);
  }
  return values;
}

type Assembler = (...fields: ArrayLike<unknown>[]) => unknown[];

const MOST_ASSEMBLERS = 1000;
const assemblers = new Map<string, Assembler>();

/** Compiles the loop that builds one form of object, or with no keys, of array. */
function assemblerOf(keys: readonly string[] | null, width: number): Assembler {
  const signature = JSON.stringify(keys ?? width);
  let assembler = assemblers.get(signature);

  if (assembler === undefined) {
    const fields = Array.from({ length: width }, (_, field) => `f${field}`);
    const items = fields.map((field) => `${field}[i]`);
    const literal = keys === null ? `[${items}]` : objectLiteral(keys, items);
    const loop = `const rows = []; for (let i = 0; i < f0.length; i++) rows.push(${literal}); return rows;`;

    if (assemblers.size === MOST_ASSEMBLERS) {
      assemblers.clear();
    }
    assembler = new Function(...fields, loop) as Assembler;
    assemblers.set(signature, assembler);
  }
  return assembler;
}

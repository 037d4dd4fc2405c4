// A digest is the number of rows and the sum of their hashes. A sum ignores order, and a delete takes back what
// its insert added. So two logs of changes have one digest if they end in the same table, by whatever path.

import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";

const NEWLINE = 0x0a;
/** Twice this and a hash is still an exact number. */
const MODULUS = 2 ** 48;
const BRACE = 0x7b;

/** The parts of a line that holds a change, `{"op":"u","before":ROW,"after":ROW}`, where a row may be null. */
const CHANGE = Buffer.from('{"op":');
const BEFORE_AT = '{"op":"u","before":'.length;
const AFTER = Buffer.from(',"after":');

/** Rows in any order, each as its JSON text. */
export class Digest {
  #rows = 0;
  #sum = 0;

  add(json: string | Uint8Array, weight = 1): void {
    this.#rows += weight;
    this.#sum = (this.#sum + weight * Bun.hash.xxHash32(json) + MODULUS) % MODULUS;
  }

  toString(): string {
    return `${this.#rows} rows, ${this.#sum.toString(16)}`;
  }
}

/** The digest of rows that a model gives. */
export function digestRows(rows: Iterable<object>): string {
  const digest = new Digest();
  for (const row of rows) {
    digest.add(JSON.stringify(row));
  }
  return digest.toString();
}

/** The digest of a file of rows or of changes, or of a folder of them. Flink hides the files it has not committed. */
export async function digestOutput(path: string): Promise<string> {
  const files = statSync(path).isDirectory()
    ? readdirSync(path)
        .filter((name) => !name.startsWith("."))
        .map((name) => join(path, name))
    : [path];

  const digest = new Digest();
  for (const file of files) {
    await addFile(digest, file);
  }
  return digest.toString();
}

/** Throws unless the digests are equal, so that no figure comes from a wrong result. */
export function checked(actual: string, expected: string): string {
  if (actual !== expected) {
    throw new Error(`wrong result: ${actual} instead of ${expected}`);
  }
  return actual;
}

async function addFile(digest: Digest, file: string): Promise<void> {
  let rest = Buffer.alloc(0);
  for await (const chunk of Bun.file(file).stream()) {
    const bytes = Buffer.concat([rest, chunk]);
    let start = 0;
    for (let end = bytes.indexOf(NEWLINE); end >= 0; end = bytes.indexOf(NEWLINE, start)) {
      addLine(digest, bytes, start, end);
      start = end + 1;
    }
    rest = bytes.subarray(start);
  }

  if (rest.length > 0) {
    throw new Error(`wrong result: ${file} ends within a line`);
  }
}

function addLine(digest: Digest, bytes: Buffer, start: number, end: number): void {
  if (!startsWith(bytes, start, CHANGE)) {
    digest.add(bytes.subarray(start, end));
    return;
  }

  const before = start + BEFORE_AT;
  const hasBefore = bytes[before] === BRACE;
  const between = hasBefore ? bytes.indexOf(AFTER, before) : before + "null".length;
  const after = between + AFTER.length;
  if (hasBefore) {
    digest.add(bytes.subarray(before, between), -1);
  }
  if (bytes[after] === BRACE) {
    digest.add(bytes.subarray(after, end - "}".length));
  }
}

function startsWith(bytes: Buffer, start: number, prefix: Buffer): boolean {
  let matched = 0;
  while (matched < prefix.length && bytes[start + matched] === prefix[matched]) {
    matched++;
  }
  return matched === prefix.length;
}

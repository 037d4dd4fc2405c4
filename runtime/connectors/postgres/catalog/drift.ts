/**
 * Detects changes to a table's rows that the log does not show.
 *
 * Logical decoding sends nothing for DDL. The source therefore compares the catalog with a fingerprint taken
 * when its stored rows were last known to be correct. The fingerprint is saved in the source's position, so
 * it also catches changes made while the job was stopped.
 */
import { hash } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { PostgresSchema, TablePlan } from "./plan.ts";
import { listingOf, listsByName, type PublicationEntry } from "./publications.ts";
import type { Dependency } from "./types.ts";

/** A compact summary of a table's catalog entry. */
export interface TableFingerprint {
  readonly file: number;
  readonly columns: string;
  /** The catalog rows that put the table in the publication. */
  readonly published: string;
  /** Whether the table is published only through its schema, its parent or FOR ALL TABLES. */
  readonly indirect?: boolean;
  readonly partitions: Digest;
  readonly types: Digest;
}

/**
 * A constant-size hash of a set that is allowed to grow. Members added later have greater oids, so hashing
 * the members up to `newest` again shows whether the original ones have changed.
 */
interface Digest {
  readonly newest: number;
  readonly hash: string;
}

export function fingerprintOf(plan: TablePlan, publication: PublicationEntry | undefined): TableFingerprint {
  return {
    file: plan.entry.members[0].file,
    columns: hashOf(plan.columns.map(({ alteredBy }) => alteredBy)),
    published: publication ? listingOf(publication, plan) : "",
    ...(publication && !listsByName(publication, plan) && { indirect: true }),
    partitions: digestOf(partitionsOf(plan)),
    types: digestOf(plan.typeDependencies),
  };
}

/** Why the stored rows may differ from the table's, or undefined if the log has every change since `known`. */
export function findDrift(
  stored: PostgresSchema,
  known: TableFingerprint,
  plan: TablePlan,
  current: TableFingerprint,
): string | undefined {
  if (stored.definition.oid !== plan.entry.oid) {
    return "another table has taken its name";
  }
  if (!isDeepStrictEqual(stored, plan.schema)) {
    return "its columns or its key changed";
  }
  if (known.published !== current.published) {
    return "it was out of the publication";
  }

  // A new file alone (VACUUM FULL, TRUNCATE) is harmless, and so is an altered column alone (SET DEFAULT, a
  // longer varchar). Together they may mean that the values were converted.
  if (known.file !== current.file && known.columns !== current.columns) {
    return "a column was altered and the table rewritten";
  }
  // SET UNLOGGED followed by SET LOGGED leaves no trace but a new file. A TRUNCATE in the log would explain
  // the new file, but does not prove that the table stayed logged.
  if (known.file !== current.file && current.indirect) {
    return "it was truncated or rewritten, and may have been unlogged meanwhile";
  }
  if (!keepsTypes(known, plan)) {
    return "the type of one of its columns was altered";
  }
  if (!onlyGrew(known.partitions, partitionsOf(plan))) {
    return "a partition was attached, detached, dropped, truncated or rewritten";
  }

  const [, ...partitions] = plan.entry.members;
  const isAttached = partitions.some(
    ({ oid, bornAttached }) => oid > known.partitions.newest && !bornAttached,
  );
  return isAttached ? "a partition was attached" : undefined;
}

/** Whether values of the table's enum and composite types still have the text form that they had at `known`. */
export function keepsTypes(known: TableFingerprint, plan: TablePlan): boolean {
  return onlyGrew(known.types, plan.typeDependencies);
}

function partitionsOf({ entry }: TablePlan): Dependency[] {
  return entry.members.slice(1).map(({ oid, file, attachedBy }) => ({ oid, state: `${file} ${attachedBy}` }));
}

function onlyGrew(known: Digest, dependencies: readonly Dependency[]): boolean {
  return digestOf(dependencies.filter(({ oid }) => oid <= known.newest)).hash === known.hash;
}

function digestOf(dependencies: readonly Dependency[]): Digest {
  return {
    newest: dependencies.reduce((newest, { oid }) => Math.max(newest, oid), 0),
    hash: hashOf(dependencies.map(({ oid, state }) => `${oid} ${state}`).sort()),
  };
}

function hashOf(parts: readonly string[]): string {
  return hash("sha256", parts.join("\0"), "base64").slice(0, 16);
}

// Finds the stored row that a message is about. Without the `key` option, a row is stored under its message's key.
// With it, the given columns identify the row, and several rows may share one message key. A tombstone has only a
// message key, though, and so has a delete whose `before` is incomplete. An index leads from there to the rows.

import { type Key, type KeyedMaps, type KeyedValues, type SourceStore, toJson } from "../../../connector.ts";
import { UnreadableRecord } from "../payload.ts";
import type { GivenKey, Removal, Upsert } from "./change.ts";
import { isOlder } from "./order.ts";
import type { RecentDeletes } from "./recent-deletes.ts";
import type { DebeziumRow } from "./stored-row.ts";

/**
 * The prefix of the stored key of a row that the `key` option identifies. State of format 2 has such rows under their
 * message keys, where they stay, so the two kinds of key must never be equal.
 */
const GIVEN = "@";
/** Put before a message key, it names the recent delete that holds the values of the row which has left that key. */
const MOVED = ">";
/** What Debezium makes up for a column that PostgreSQL leaves out of an old row: null, or its type's zero. */
const PLACEHOLDER = /^(0(\.0*)?|AA==|1970-01-01(T00:00:00(\.0+)?Z?)?|00:00:00(\.0+)?|0{8}(-0{4}){3}-0{12})$/;

/** The keys under which a table's rows are stored. */
export class RowKeys {
  readonly #rows: KeyedValues<DebeziumRow>;
  readonly #deletes: RecentDeletes;
  /** The stored keys of each message key's rows. A row whose given key equals its message key is found without it. */
  readonly #index: KeyedMaps<number | string, Key>;

  constructor(store: SourceStore, rows: KeyedValues<DebeziumRow>, deletes: RecentDeletes) {
    this.#rows = rows;
    this.#deletes = deletes;
    this.#index = store.maps("message-keys");
  }

  /** The key under which a row's new values are stored. */
  keyOf({ key, messageKey, after }: Upsert): Key {
    return after === undefined ? key : this.#locate(messageKey, after);
  }

  /** The key under which the row with these new values was stored until now, if that was not `key`. */
  movedFrom(change: Upsert, key: Key): Upsert["movedFrom"] {
    const { movedFrom, isUpdate, before, after } = change;
    if (movedFrom !== undefined) {
      const left = `${MOVED}${movedFrom.key}`;
      return this.#deletes.get(left) === undefined ? movedFrom : { ...movedFrom, key: left };
    }
    if (!isUpdate || after === undefined || before?.key === after.key) {
      return undefined;
    }

    const [former = key, another] = this.#formerKeys(change);
    return former === key || another !== undefined ? undefined : { key: former, hasOwnDelete: false };
  }

  /** The stored key of the row that a delete or a tombstone ends. */
  removedKey(change: Removal): Key {
    const [key = change.key, another] = this.#formerKeys(change);
    if (another !== undefined) {
      throw new UnreadableRecord(
        "it deletes one of several rows that share its message key, and does not say which. Such a topic must not " +
          "be compacted, and on PostgreSQL its table needs REPLICA IDENTITY FULL. Fix that, and start with --rebuild",
      );
    }
    return key;
  }

  /** A second key for a moved row's delete, since the insert that follows names only the old message key. */
  movedKey({ key, messageKey }: Removal): Key | undefined {
    return messageKey === undefined || key === messageKey ? undefined : `${MOVED}${messageKey}`;
  }

  /** Keeps the index up to date. Call it for every change to a stored row. */
  update(key: Key, before: DebeziumRow | undefined, after: DebeziumRow | undefined): void {
    const [from, to] = [before?.messageKey, after?.messageKey];
    if (from === to) {
      return;
    }
    if (from !== undefined && key !== `${GIVEN}${from}`) {
      this.#index.delete(from, key as string);
    }
    if (to !== undefined && key !== `${GIVEN}${to}`) {
      this.#index.set(to, key as string, key);
    }
  }

  /** A row that format 2 stored under its message key is found there. Any other is under its given key. */
  #locate(messageKey: Key | undefined, given: GivenKey): Key {
    const plain = messageKey ?? given.key;
    const row = this.#rows.get(plain)?.row;
    // The `columns` option may have kept a column of the key out of the row.
    const agrees = ([name, value]: [string, unknown]): boolean =>
      row !== undefined && (!Object.hasOwn(row, name) || toJson(row[name]) === toJson(value));
    return Object.entries(given.values).every(agrees) ? plain : `${GIVEN}${given.key}`;
  }

  /** The stored keys that the row may have had before a change. A list of several may be cut short. */
  #formerKeys({ messageKey, before, place }: Upsert | Removal): Key[] {
    if (before === undefined) {
      return this.#rowsUnder(messageKey as Key);
    }

    const key = this.#locate(messageKey, before);
    if (messageKey === undefined || key === messageKey || !Object.values(before.values).some(mayBeMadeUp)) {
      return [key];
    }
    const deleted = this.#deletes.get(key);
    const isRepeat = deleted?.place !== undefined && !isOlder(deleted.place, place);
    return isRepeat || this.#rows.get(key)?.messageKey === messageKey ? [key] : this.#rowsUnder(messageKey);
  }

  #rowsUnder(messageKey: Key): Key[] {
    const equal = `${GIVEN}${messageKey}`;
    const indexed = this.#index.of(messageKey).take(2);
    return [
      ...(this.#rows.get(messageKey) === undefined ? [] : [messageKey]),
      ...(this.#rows.get(equal)?.messageKey === messageKey ? [equal] : []),
      ...indexed.map(({ value }) => value),
    ];
  }
}

function mayBeMadeUp(value: unknown): boolean {
  return !value || String(value) === "" || PLACEHOLDER.test(String(value));
}

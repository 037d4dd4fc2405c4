/**
 * Decodes a logical replication stream: the walsender's frames, and the `pgoutput` messages inside them. In
 * version 1 of `pgoutput`, transactions arrive whole and in commit order, with values as text.
 */
import { type Lsn, UPPER_HALF } from "./lsn.ts";
import { code, MessageReader, malformed, POSTGRES_EPOCH } from "./message-reader.ts";

const FRAME = { data: code("w"), keepalive: code("k"), status: code("r") };
const MESSAGE = {
  begin: code("B"),
  commit: code("C"),
  origin: code("O"),
  relation: code("R"),
  type: code("Y"),
  insert: code("I"),
  update: code("U"),
  delete: code("D"),
  truncate: code("T"),
};
const FULL_IDENTITY = code("f");
const IDENTITY_FLAG = 1;
const STATUS_BYTES = 34;

/** A table as it was at this point of the log. It is sent before its first row, and after any change to it. */
export interface Relation {
  readonly kind: "relation";
  readonly oid: number;
  /** Whether updates and deletes carry the whole old row. */
  readonly fullIdentity: boolean;
  readonly columns: readonly { readonly name: string; readonly type: number; readonly identity: boolean }[];
}

/** A changed row. Its values are decoded later, because each request reads different columns. */
export interface RowMessage {
  readonly kind: "insert" | "update" | "delete";
  readonly oid: number;
  readonly lsn: Lsn;
  readonly reader: MessageReader;
  readonly tuplesAt: number;
}

export interface Begin {
  readonly kind: "begin";
  readonly commitLsn: Lsn;
  /** When it committed, and when it was sent: both by the server's clock, in epoch milliseconds. */
  readonly time: number;
  readonly sentAt: number;
  readonly xid: number;
}

/** One decoded message. A `keepalive` between transactions means that every commit before `lsn` has been sent. */
export type PgOutputMessage =
  | { readonly kind: "keepalive"; readonly lsn: Lsn; readonly wantsReply: boolean }
  | { readonly kind: "commit"; readonly endLsn: Lsn }
  | { readonly kind: "truncate"; readonly lsn: Lsn; readonly oids: readonly number[] }
  | { readonly kind: "annotation" }
  | Begin
  | Relation
  | RowMessage;

/** Decodes one frame of the stream. */
export function readMessage(bytes: Buffer): PgOutputMessage {
  const reader = new MessageReader(bytes);
  const frame = reader.uint8();
  const lsn = reader.lsn();

  if (frame === FRAME.keepalive) {
    reader.time();
    return reader.finish({ kind: "keepalive", lsn, wantsReply: reader.uint8() !== 0 });
  }
  if (frame !== FRAME.data) {
    throw malformed(`an unknown frame of type ${frame}`);
  }

  // Skip the server's current end of WAL.
  reader.skip(8);
  return readData(reader, lsn, reader.time());
}

function readData(reader: MessageReader, lsn: Lsn, sentAt: number): PgOutputMessage {
  const type = reader.uint8();
  switch (type) {
    case MESSAGE.insert:
      return { kind: "insert", oid: reader.uint32(), lsn, reader, tuplesAt: reader.offset };
    case MESSAGE.update:
      return { kind: "update", oid: reader.uint32(), lsn, reader, tuplesAt: reader.offset };
    case MESSAGE.delete:
      return { kind: "delete", oid: reader.uint32(), lsn, reader, tuplesAt: reader.offset };
    case MESSAGE.begin:
      return reader.finish({
        kind: "begin",
        commitLsn: reader.lsn(),
        time: reader.time(),
        xid: reader.uint32(),
        sentAt,
      });
    case MESSAGE.commit:
      return readCommit(reader);
    case MESSAGE.relation:
      return readRelation(reader);
    case MESSAGE.truncate:
      return { kind: "truncate", lsn, oids: readTruncated(reader) };
    case MESSAGE.origin:
    case MESSAGE.type:
      return { kind: "annotation" };
    default:
      throw malformed(`an unknown message of type ${type}`);
  }
}

function readCommit(reader: MessageReader): PgOutputMessage {
  // Skip the flags and the LSN of the commit record's start.
  reader.skip(1 + 8);
  const endLsn = reader.lsn();

  reader.time();
  return reader.finish({ kind: "commit", endLsn });
}

function readRelation(reader: MessageReader): Relation {
  const oid = reader.uint32();
  // Skip the schema and the name. The oid identifies the table.
  reader.text();
  reader.text();
  const fullIdentity = reader.uint8() === FULL_IDENTITY;

  const columns = Array.from({ length: reader.uint16() }, () => {
    const identity = (reader.uint8() & IDENTITY_FLAG) !== 0;
    const column = { name: reader.text(), type: reader.uint32(), identity };
    // Skip the type modifier.
    reader.skip(4);
    return column;
  });

  return reader.finish({ kind: "relation", oid, fullIdentity, columns });
}

function readTruncated(reader: MessageReader): number[] {
  const count = reader.uint32();
  // Skip the CASCADE and RESTART IDENTITY flags. The list includes the tables that a cascade reached.
  reader.skip(1);

  const oids: number[] = [];
  while (oids.length < count) {
    oids.push(reader.uint32());
  }
  return reader.finish(oids);
}

/** Encodes a standby status update. The server may discard WAL before `flushed`. Zero does not move the slot. */
export function writeStatus(received: Lsn, flushed: Lsn, wantsReply: boolean): Buffer {
  const bytes = Buffer.alloc(STATUS_BYTES);
  const now = (Date.now() - POSTGRES_EPOCH) * 1000;

  let offset = bytes.writeUInt8(FRAME.status);
  for (const field of [received, flushed, flushed, now]) {
    offset = bytes.writeInt32BE(Math.floor(field / UPPER_HALF), offset);
    offset = bytes.writeUInt32BE(field >>> 0, offset);
  }
  bytes.writeUInt8(Number(wantsReply), offset);
  return bytes;
}

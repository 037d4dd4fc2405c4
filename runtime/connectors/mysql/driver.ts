/**
 * Everything that the connector uses of mysql2 beyond its documented API, which is why its version is pinned.
 * The driver's binlog stream drops row bytes, and its rows allocate an object per value, so the connector
 * reads raw packets.
 */

import { Buffer } from "node:buffer";
import type { Socket } from "node:net";
import { checkServerIdentity, type TLSSocket } from "node:tls";
import type { Connection } from "mysql2";
import { Cursor } from "./cursor.ts";

const CLIENT_SSL = 0x800;
const HEADER_BYTES = 4;
const END_MARKER = 0xfe;
/** A row can start with the same byte as an end packet, but is then at least this long. */
const SHORTEST_ROW_WITH_END_MARKER = 9;

interface Packet {
  readonly buffer: Buffer;
  readonly offset: number;
  readonly end: number;
  isError(): boolean;
  asError(encoding: string): Error;
}

/** A mysql2 connection, with the members that its types leave out. */
export interface Driver extends Connection {
  /** The socket that the driver currently reads. It is replaced when TLS starts. */
  readonly stream: Socket;
  /** From the server's handshake packet. */
  readonly serverCapabilityFlags: number;
  addCommand(command: { execute(packet?: Packet): boolean; onResult(error: Error): void }): void;
  writePacket(packet: { buffer: Buffer; length(): number; writeHeader(sequence: number): void }): void;
  startTLS(onSecure: (error?: Error) => void): void;
  _resetSequenceId(): void;
}

/** A command whose reply is a run of packets and then an end packet. */
export interface RawCommand {
  readonly payload: Buffer;
  /** Whether the reply starts with column definitions, as a query's does. They are skipped. */
  readonly hasColumns: boolean;
}

/** Takes the reply to a raw command. */
export interface PacketReceiver {
  packet(payload: Cursor): void;
  end(error?: Error): void;
}

/** Sends a command and hands over the packets of its reply. */
export function sendRaw(driver: Driver, command: RawCommand, receiver: PacketReceiver): void {
  let inColumns = command.hasColumns;

  const execute = (packet?: Packet): boolean => {
    if (packet === undefined) {
      write(driver, command.payload);
      return false;
    }

    if (packet.isError() || (isEnd(packet) && !inColumns)) {
      receiver.end(packet.isError() ? packet.asError("utf8") : undefined);
      return true;
    }

    if (inColumns) {
      inColumns = !isEnd(packet);
    } else {
      // The driver reuses the packet object, but not its bytes.
      receiver.packet(new Cursor(packet.buffer, packet.offset, packet.end));
    }
    return false;
  };

  driver.addCommand({ execute, onResult: (error) => receiver.end(error) });
}

/**
 * Uses TLS if it is required or the server's handshake offers it, and allows the cleartext plugin only with
 * TLS. The driver itself supports only "always" and "never", and trying one after the other would count
 * against the server's `max_connect_errors`.
 */
export function encryptIfOffered(driver: Driver, isRequired: boolean): void {
  const { ssl } = driver.config;
  const isUsed = (): boolean =>
    Boolean(ssl) && (isRequired || (driver.serverCapabilityFlags & CLIENT_SSL) !== 0);

  Object.defineProperties(driver.config, {
    ssl: { get: () => isUsed() && ssl },
    enableCleartextPlugin: { get: isUsed },
  });
}

/** Checks the certificate against `name` before the login. The driver's own check cannot handle an IP address. */
export function requireIdentity(driver: Driver, name: string): void {
  const startTls = driver.startTLS.bind(driver);

  driver.startTLS = (onSecure) =>
    startTls((error) =>
      onSecure(error ?? checkServerIdentity(name, (driver.stream as TLSSocket).getPeerCertificate())),
    );
}

function write(driver: Driver, payload: Buffer): void {
  const buffer = Buffer.concat([Buffer.alloc(HEADER_BYTES), payload]);

  driver._resetSequenceId();
  driver.writePacket({
    buffer,
    length: () => buffer.length,
    writeHeader: (sequence) => {
      buffer.writeUIntLE(payload.length, 0, HEADER_BYTES - 1);
      buffer.writeUInt8(sequence, HEADER_BYTES - 1);
    },
  });
}

function isEnd({ buffer, offset, end }: Packet): boolean {
  return buffer[offset] === END_MARKER && end - offset < SHORTEST_ROW_WITH_END_MARKER;
}

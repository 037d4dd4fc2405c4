// Debezium sends changes again after a crash, and Kafka keeps no order between partitions. A change's place in
// its database's log tells an old change from a new one.

import type { Row } from "../../../data/schema.ts";

/** PostgreSQL has only an `offset`. A snapshot's `server` is 0. */
export type LogPlace = readonly [second: number, server: number, file: number, offset: number | bigint];

/** The place that an envelope's `source` gives, for the connectors whose logs we know. */
export function placeIn({ ts_ms: time, lsn, server_id: server, file, pos }: Row): LogPlace | undefined {
  if (typeof time !== "number") {
    return undefined;
  }

  const second = Math.floor(time / 1000);
  if (typeof lsn === "number" || typeof lsn === "bigint") {
    return [second, 0, 0, lsn];
  }
  const [, number] = /\.(\d+)$/.exec(String(file)) ?? [];
  return number !== undefined && typeof pos === "number"
    ? [second, Number(server ?? 0), Number(number), pos]
    : undefined;
}

/**
 * Whether one change to a row is known to be older than another. A log may start again from a low position after a
 * failover or a restore, so the clock must not disagree, and places on two servers are not compared.
 */
export function isOlder(a: LogPlace | undefined, b: LogPlace | undefined): boolean {
  if (!a || !b) {
    return false;
  }
  const [[secondA, serverA, fileA, offsetA], [secondB, serverB, fileB, offsetB]] = [a, b];
  const isOneServer = serverA === serverB || serverA === 0 || serverB === 0;
  return isOneServer && secondA <= secondB && (fileA === fileB ? offsetA < offsetB : fileA < fileB);
}

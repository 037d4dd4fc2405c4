import { JobError, type SourceDefinition, type Stream, sourceStream } from "../../connector.ts";

/** A TCP server that sends text. */
export interface Socket {
  /** Its lines, without blank ones. A socket cannot replay, so a crash loses what was not yet committed. */
  lines(): Stream<string>;
}

/**
 * Connects to a text server, such as `nc -lk 7777`, and connects again whenever the connection drops.
 *
 * @example
 * socket("127.0.0.1", 7777).lines();
 * socket("127.0.0.1:7777").lines();
 */
export function socket(server: string, port?: number | string): Socket {
  const given = port === undefined ? String(server) : `${server}:${port}`;
  const [, host, digits] = /^\[?(\S+?)\]?:(\d+)$/.exec(given.trim()) ?? [];
  const number = Number(digits);
  if (host === undefined || number < 1 || number > 65_535) {
    throw new JobError(
      "settings",
      `socket needs a host and a port, such as 127.0.0.1:7777, and got "${given}".`,
    );
  }

  const label = `${host}:${number}`;
  const name = `socket ${label}`;
  const definition: SourceDefinition = {
    name,
    address: () => name,
    connectionSettings: label,
    create: async () => (await import("./source.ts")).socketSource(name, host, number),
  };
  return { lines: () => sourceStream(definition, { label, settings: "socket" }) };
}

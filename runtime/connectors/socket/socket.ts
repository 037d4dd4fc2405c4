import { JobError } from "../../errors.ts";
import type { Stream } from "../../job/stream.ts";
import { streamOf } from "../stream-source.ts";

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
 */
export function socket(host: string, port: number | string): Socket {
  const number = Number(port);
  if (typeof host !== "string" || host === "" || !Number.isInteger(number) || number < 1 || number > 65_535) {
    throw new JobError(
      "settings",
      `socket needs a host and a port from 1 to 65535, and got "${host}" and "${port}".`,
    );
  }

  const label = `${host}:${number}`;
  const name = `socket ${label}`;
  return {
    lines: () =>
      streamOf({ name, address: () => name, spelling: label }, label, "socket", async () => {
        const { socketSource } = await import("./source.ts");
        return socketSource(name, host, number);
      }),
  };
}

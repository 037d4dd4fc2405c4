// Parses the list of servers in a connection URL.

import { isIP, isIPv6 } from "node:net";
import { posix } from "node:path";
import type { ConnectionParameters } from "./parameters.ts";
import { badUrl, DIALECTS, type Dialect } from "./url.ts";

/** Where one server listens. */
export interface Host {
  /** A host name or an IP address. It is `localhost` when `socket` is set. */
  readonly name: string;
  readonly port: number;
  /** The path of a Unix socket, which is then used instead of TCP. */
  readonly socket?: string;
}

/** At least one host. */
export type Hosts = readonly [Host, ...Host[]];

const HIGHEST_PORT = 65_535;
const HOST_NAME = /^[\p{L}\p{N}_.-]+$/u;

/** The hosts of a URL, in order. If the URL gives a single port, it applies to every host. */
export function hostsOf(parameters: ConnectionParameters): Hosts {
  const { dialect } = parameters;
  // Prisma allows parentheses around a socket's path.
  const socket = parameters.get("socket")?.replace(/^\((.*)\)$/, "$1");
  if (socket !== undefined) {
    return [{ name: "localhost", port: DIALECTS[dialect].port, socket }];
  }

  const names = (parameters.get("host") ?? "").split(",");
  const ports = (parameters.get("port") ?? "").split(",");
  if (ports.length > 1 && ports.length !== names.length) {
    throw badUrl(dialect, "it has not as many ports as hosts");
  }
  return names.map((name, index) => hostOf(dialect, name, ports[index] ?? ports[0])) as [Host, ...Host[]];
}

/** `host:port` or a socket's path, for messages. */
export function formatHost({ name, port, socket }: Host): string {
  return socket ?? `${isIPv6(name) ? `[${name}]` : name}:${port}`;
}

/** Whether the host is this machine. `localhost` is the only name that is trusted to resolve to it. */
export function isLocal({ name }: Host): boolean {
  return isIP(name) === 0 ? name.toLowerCase() === "localhost" : /^(::1$|(::ffff:)?127\.)/i.test(name);
}

function hostOf(dialect: Dialect, name: string, portText = ""): Host {
  const port = Number(portText || DIALECTS[dialect].port);
  const isSocket = name.startsWith("/");
  const isName = HOST_NAME.test(name) || isIPv6(name);
  if (!(isSocket || isName) || !Number.isInteger(port) || port < 1 || port > HIGHEST_PORT) {
    throw badUrl(dialect, "its host or port cannot be read");
  }

  if (!isSocket) {
    return { name, port };
  }
  // libpq takes the socket's directory, whereas MySQL's clients take the socket's own path.
  const socket = dialect === "postgres" ? posix.join(name, `.s.PGSQL.${port}`) : name;
  return { name: "localhost", port, socket };
}

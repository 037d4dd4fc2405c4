import { isTransient, JobError } from "../../connector.ts";
import { formatHost } from "./hosts.ts";
import type { DatabaseSettings } from "./settings.ts";

/** What `connectToPrimary` needs of a database's connection. */
type HostConnection = (Disposable | AsyncDisposable) & { isPrimary(): Promise<boolean> };

/** Shared by all of a URL's hosts, so that a sink tries the last host before its own timeout expires. */
const CONNECT_TIMEOUT_SECONDS = 10;

/**
 * Connects to the URL's only host or, if there are several, to the first one that answers and is the primary.
 *
 * The connection's settings list only the host that it reached, so further connections opened from them reach
 * the same server. That matters because a position in one server's log means nothing on another.
 */
export async function connectToPrimary<Connection extends HostConnection>(
  settings: DatabaseSettings,
  signal: AbortSignal | undefined,
  connect: (settings: DatabaseSettings, timeoutSeconds: number) => Promise<Connection>,
): Promise<Connection> {
  if (settings.hosts.length === 1) {
    return await connect(settings, CONNECT_TIMEOUT_SECONDS);
  }

  const reasons: string[] = [];
  for (const host of settings.hosts) {
    try {
      const narrowed: DatabaseSettings = { ...settings, hosts: [host], server: formatHost(host) };
      await using attempt = new AsyncDisposableStack();
      const connection = attempt.use(
        await connect(narrowed, CONNECT_TIMEOUT_SECONDS / settings.hosts.length),
      );
      if (await connection.isPrimary()) {
        attempt.move();
        return connection;
      }
      reasons.push(`${narrowed.server} is read-only.`);
    } catch (error) {
      if (!isTransient(error) || signal?.aborted) {
        throw error;
      }
      reasons.push(error.message);
    }
  }
  throw new JobError("transient", `None of the URL's hosts answers as the primary. ${reasons.join(" ")}`);
}

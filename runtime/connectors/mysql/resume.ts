import { readFileCreated } from "./binlog/stream.ts";
import { failure } from "./errors.ts";
import { formatMark, isBefore, type LogPosition, type Mark } from "./position.ts";
import type { Server } from "./server.ts";

/** Where to read on, or why the log no longer reaches back to the position. */
export type Resumption = { readonly from: Mark } | { readonly gap: string };

/** Finds a stored position in the server's log. It throws if this is not the server that was read before. */
export async function locate(
  server: Server,
  position: LogPosition,
  signal?: AbortSignal,
): Promise<Resumption> {
  if (server.identity !== position.server) {
    throw differentServer(server, `it is ${server.identity}, and the job has read ${position.server}`);
  }

  const files = await server.logFiles();
  const end = files.find(({ file }) => file === position.file);
  if (end === undefined && files.every((later) => isBefore(position, later))) {
    return { gap: `${position.file} has been purged` };
  }

  const isSameFile =
    end !== undefined &&
    end.offset >= position.offset &&
    (await readFileCreated(server.settings, position.file, signal)) === position.fileCreated;
  if (!isSameFile) {
    // Many MariaDB servers share a server_id, so only its log tells one from another.
    const problem = `its binlog is not the one that was read up to ${formatMark(position)}`;
    if (server.isMariaDb) throw differentServer(server, problem);
    return { gap: "the binlog has been reset or restored from a backup" };
  }

  // Without the file, the commit of the prepared transaction will be a gap.
  const { prepared } = position;
  return { from: prepared && files.some(({ file }) => file === prepared.file) ? prepared : position };
}

function differentServer({ settings }: Server, evidence: string): Error {
  return failure(
    "settings",
    settings,
    `${settings.server} is a different server than before: ${evidence}. ` +
      "Point the job at the old server, or run it with --rebuild to start again from this one.",
  );
}

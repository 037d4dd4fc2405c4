import { addAbortListener } from "node:events";
import { connect } from "node:net";
import { emitEvent, JobError, messageOf, type Source, type SourceContext } from "../../connector.ts";
import { LineSplitter } from "../lines.ts";

/** Probes a silent connection, so that one whose other end has vanished is noticed. */
const KEEP_ALIVE_MS = 10_000;

/** Reads lines from a TCP server. It has no position, and never ends. */
export function socketSource(name: string, host: string, port: number): Source<null> {
  return {
    async run(context): Promise<void> {
      await context.start();
      context.caughtUp();

      const splitter = new LineSplitter({
        line: (text) => emitEvent(context, text),
        unreadable: (sample, _number, reason) => context.reject(sample, reason),
      });
      const connection = connect({ host, port, keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MS });
      using _listener = addAbortListener(context.signal, () => connection.destroy());
      connection.once("connect", () => context.connected());

      const failure = await readChunks(connection, (chunk) => transact(context, () => splitter.push(chunk)));
      if (context.signal.aborted) {
        return;
      }

      // After a clean close, a last line without a line feed is whole. After a reset it may not be.
      if (splitter.unfinished > 0) {
        await transact(context, () =>
          failure ? splitter.abandon("the connection broke inside it") : splitter.finish(),
        );
      }
      throw new JobError("transient", `${name}: ${failure ?? "the server closed the connection"}.`);
    },
  };
}

function transact(context: SourceContext<null>, emit: () => void): Promise<void> | undefined {
  context.begin();
  emit();
  context.checkpoint(null);
  return context.ready();
}

/** Gives why the connection failed, or undefined if it was closed cleanly. Errors of `take` pass through. */
async function readChunks(
  connection: AsyncIterable<Uint8Array>,
  take: (chunk: Uint8Array) => Promise<void> | undefined,
): Promise<string | undefined> {
  try {
    for await (const chunk of connection) {
      await take(chunk);
    }
    return undefined;
  } catch (error) {
    if (error instanceof JobError) {
      throw error;
    }
    const refused = (error as { code?: string }).code === "ECONNREFUSED";
    return refused ? "nothing is listening there" : messageOf(error);
  }
}

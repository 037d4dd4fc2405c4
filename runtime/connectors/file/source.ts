import { Buffer } from "node:buffer";
import { type FileHandle, open } from "node:fs/promises";
import { fromJson } from "../../data/json.ts";
import { JobError, messageOf } from "../../errors.ts";
import { type LineReceiver, LineSplitter } from "../lines.ts";
import type { Source, SourceContext } from "../source.ts";
import { emitEvent } from "../stream-source.ts";
import { type Edge, edgeAt, hasEdge } from "./edge.ts";

const CHUNK_BYTES = 256 * 1024;

/** The end of the last whole line that was read. */
interface FilePosition extends Edge {
  readonly lines: number;
}

/** Reads a JSON Lines file from its position to its end. */
export function fileSource(path: string): Source<FilePosition> {
  return {
    async check(position): Promise<[]> {
      await (await openAt(path, position)).close();
      return [];
    },
    async run(context, position): Promise<void> {
      await context.start();
      context.connected();

      await using file = await openAt(path, position);
      const splitter = new LineSplitter(jsonReceiver(context), position?.lines);

      for (let offset = position?.length ?? 0, ended = false; !ended && !context.signal.aborted; ) {
        const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
        const { bytesRead } = await file.read(chunk, 0, CHUNK_BYTES, offset);
        offset += bytesRead;
        ended = bytesRead === 0;

        context.begin();
        splitter.push(chunk.subarray(0, bytesRead));
        if (ended) {
          splitter.finish();
        }
        context.checkpoint({ ...(await edgeAt(file, offset - splitter.unfinished)), lines: splitter.lines });
        await context.ready();
      }
    },
  };
}

async function openAt(path: string, position: FilePosition | undefined): Promise<FileHandle> {
  const file = await open(path, "r").catch((cause: unknown) => {
    throw new JobError("settings", `${path} cannot be read: ${messageOf(cause)}. Check the path.`, { cause });
  });

  const problem = !(await file.stat()).isFile()
    ? "is not a regular file. Save its content to one, so that a restart can resume."
    : position !== undefined && !(await hasEdge(file, position))
      ? `has changed before line ${position.lines + 1}, where the job would resume. Start with --rebuild.`
      : undefined;
  if (problem !== undefined) {
    await file.close();
    throw new JobError("settings", `${path} ${problem}`);
  }
  return file;
}

function jsonReceiver(context: SourceContext<FilePosition>): LineReceiver {
  const unreadable: LineReceiver["unreadable"] = (text, number, reason) =>
    context.reject(text, `line ${number}: ${reason}`);

  return {
    unreadable,
    line(text, number): void {
      let row: unknown;
      try {
        // Rows pasted out of a JSON array keep their comma.
        row = fromJson(text.endsWith("},") ? text.slice(0, -1) : text);
      } catch (error) {
        unreadable(
          text,
          number,
          `it is not one JSON value (${messageOf(error)}). Put each row on one line, as jq -c does`,
        );
        return;
      }

      if (row === null) {
        unreadable(text, number, "null is not a row");
      } else {
        emitEvent(context, row);
      }
    },
  };
}

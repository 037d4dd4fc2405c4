import * as v from "valibot";
import type { Source, SourceContext, SourceRead, Stream } from "../../connector.ts";
import {
  copyRow,
  describeThrown,
  emitEvent,
  excerpt,
  JobError,
  parseOptions,
  sourceStream,
} from "../../connector.ts";

/** One event of a custom source. A restart resumes after the last `position` that was committed. */
export interface SourceItem<T, Position> {
  readonly row: T;
  readonly position?: Position;
}

/**
 * Makes a custom source's events, from the one after `position`. The stream ends when it returns.
 * One that never returns calls `caughtUp` when it has given all that there is, for `--until-caught-up`.
 */
export type SourceGenerator<T, Position> = (
  signal: AbortSignal,
  position: Position | undefined,
  caughtUp: () => void,
) => AsyncIterable<SourceItem<T, Position>> | Iterable<SourceItem<T, Position>>;

/** The options of `customSource`. */
export interface CustomSourceOptions {
  /**
   * Whether the generator gives its rows without a position again after a restart, in the same order. If true, those
   * that were committed are skipped. If false, all that it gives is new. A generator whose first row has no
   * position must say which, to feed a sink that is exactly once.
   */
  readonly replays?: boolean;
}

const OPTIONS = { replays: v.optional(v.boolean()) };

/** Numbers the calls in this thread, so that each has an address, and so a source, of its own. */
let calls = 0;

/**
 * A stream from the job's own code, which runs in a thread of its own.
 *
 * @example
 * customSource("ticks", async function* (signal, last: number = 0) {
 *   for (let tick = last + 1; !signal.aborted; tick++) {
 *     yield { row: { tick }, position: tick };
 *     await sleep(1000);
 *   }
 * });
 */
export function customSource<T, Position = unknown>(
  name: string,
  generator: SourceGenerator<T, Position>,
  options?: CustomSourceOptions,
): Stream<T> {
  if (typeof name !== "string" || typeof generator !== "function") {
    throw new JobError("settings", "customSource needs a name and an async generator function.");
  }

  const { replays } = parseOptions("customSource", OPTIONS, options);
  const address = `custom source ${++calls}`;
  const create = async (reads: readonly SourceRead<unknown>[]): Promise<Source<GeneratorPosition>> =>
    generatorSource({
      name,
      generate: generator as GeneratorRequest["generate"],
      replays,
      exactlyOnceSink: reads.map((read) => read.exactlyOnceSink).find((sink) => sink !== undefined),
    });
  return sourceStream(
    { name, address: () => address, connectionSettings: "", create },
    { label: name, settings: { customSource: name } },
  );
}

/** One `customSource` call, and where its rows go. */
interface GeneratorRequest {
  readonly name: string;
  readonly generate: SourceGenerator<unknown, unknown>;
  readonly replays: boolean | undefined;
  /** The name of a sink that the rows reach and that promises exactly once, if there is one. */
  readonly exactlyOnceSink: string | undefined;
}

/** The generator's last position, and how many rows without one came after it. */
interface GeneratorPosition {
  readonly position: unknown;
  readonly after: number;
}

function generatorSource(request: GeneratorRequest): Source<GeneratorPosition> {
  return {
    async run(context, from): Promise<void> {
      await context.start();
      context.connected();

      // The generator may be in a long wait when the job stops, so this returns without waiting for it.
      const stopped = new Promise((resolve) => context.signal.addEventListener("abort", resolve));
      await Promise.race([stopped, drain(request, context, from)]).catch((cause: unknown) => {
        if (!context.signal.aborted) {
          throw cause instanceof JobError
            ? cause
            : new JobError("fatal", `${request.name}: ${describeThrown(cause)}`, { cause });
        }
      });
    },
    progress: (from) => (from?.position === undefined ? {} : { position: excerpt(from.position) }),
  };
}

async function drain(
  request: GeneratorRequest,
  context: SourceContext<GeneratorPosition>,
  from: GeneratorPosition | undefined,
): Promise<void> {
  let position = from?.position;
  let after = 0;
  // By default, a generator that resumes from a position is assumed to repeat the rows that followed it.
  const replays = request.replays ?? position !== undefined;
  const committed = replays ? (from?.after ?? 0) : 0;
  let skipping = committed > 0;

  const take = (item: SourceItem<unknown, unknown>): Promise<void> | undefined => {
    if (item?.row === undefined || item.row === null) {
      throw new TypeError(`the generator gave ${excerpt(item)}. It must yield { row } or { row, position }.`);
    }

    after = item.position === undefined ? after + 1 : 0;
    position = item.position === undefined ? position : copyRow(item.position);
    if (position === undefined) {
      requireReplaysOption(request);
    }
    skipping &&= after > 0 && after <= committed;
    if (!skipping) {
      context.begin();
      emitEvent(context, item.row);
      context.checkpoint({ position, after });
    }
    return context.ready();
  };
  const stopsAfter = (wait: Promise<void>): Promise<boolean> => wait.then(() => context.signal.aborted);

  const items = request.generate(context.signal, position, () => context.caughtUp());
  if (items instanceof Object && Symbol.iterator in items) {
    // Awaiting each item would take longer than all else that this thread does with it.
    for (const item of items) {
      const wait = take(item instanceof Promise ? await item : item);
      if (wait !== undefined && (await stopsAfter(wait))) {
        return;
      }
    }
  } else {
    for await (const item of items) {
      const wait = take(item);
      if (wait !== undefined && (await stopsAfter(wait))) {
        return;
      }
    }
  }
}

/** Until the generator gives a position, only `replays` can say whether a row after a restart is a repeat or new. */
function requireReplaysOption({ name, replays, exactlyOnceSink }: GeneratorRequest): void {
  if (replays === undefined && exactlyOnceSink !== undefined) {
    throw new JobError(
      "settings",
      `${name}: its first row has no position, so a restart could write rows to ${exactlyOnceSink} twice. Yield ` +
        "{ row, position } and resume from it, or give customSource a third argument: { replays: true } if the " +
        "generator gives the same rows in the same order at each start, or { replays: false } if it gives only new ones.",
    );
  }
}

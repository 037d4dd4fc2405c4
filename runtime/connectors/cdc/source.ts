import type { Endpoint, JobIdentity, Schema, Source, SourceContext, SourceRead } from "../../connector.ts";
import { consumersOf } from "../../connector.ts";
import type { DatabaseSettings } from "../connection/settings.ts";
import { DatabaseCapture, type RequestUse } from "./capture.ts";
import { findOwnTargets } from "./own-targets.ts";
import { PlannedTables } from "./planned-tables.ts";
import type { CreateReader, QualifiedName, TableRequest } from "./reader.ts";
import type { RowForm } from "./row-builder.ts";

/** One `table(...)` call. */
export interface DatabaseRequest extends TableRequest, RowForm {
  /** Equal for calls that give the same rows. They share one copy of the table. */
  readonly identity: string;
  readonly onGap: "stop" | "repair";
}

type DatabaseRead = SourceRead<DatabaseRequest>;

/** A database's reader as a source. All of the job's tables in that database share it. */
export function databaseSource(
  createReader: CreateReader,
  settings: DatabaseSettings,
  reads: readonly DatabaseRead[],
  job: JobIdentity,
  sinks: readonly Endpoint[] = [],
): Source {
  const requests = [...new Map(reads.map(({ request }) => [request.identity, request])).values()];
  const indexOf = ({ request }: DatabaseRead): number =>
    requests.findIndex(({ identity }) => identity === request.identity);
  let planned: readonly PlannedTables[] = [];
  let ownTargets: readonly QualifiedName[] = [];
  let running: SourceContext | undefined;
  let capture: DatabaseCapture | undefined;

  const forReader = (request: DatabaseRequest): TableRequest => ({
    ...request,
    get from() {
      return running?.started ? "snapshot" : request.from;
    },
    get ownTargets() {
      return ownTargets;
    },
  });
  const reader = createReader(settings, requests.map(forReader), job);

  function captureOn(context: SourceContext): DatabaseCapture {
    running = context;
    capture ??= new DatabaseCapture(
      context,
      settings.dialect,
      requests.map((request, index) => {
        const own = [...reads.entries()].filter(([, read]) => indexOf(read) === index);
        return useOf(request, own, planned[index] as PlannedTables, context);
      }),
    );
    return capture;
  }

  return {
    ...reader,
    async check(position): Promise<Schema[]> {
      if (requests.some(({ table }) => table instanceof RegExp)) {
        ownTargets = await findOwnTargets(reader, settings.dialect, sinks);
      }

      const tables = await reader.check(position);
      planned = requests.map((request, index) => new PlannedTables(tables[index] ?? [], request));
      return reads.map((read) => (planned[indexOf(read)] as PlannedTables).schema);
    },
    replay: (context) => captureOn(context).replay(),
    run: (context, position) => reader.run(captureOn(context), position),
    progress: (position) => ({
      ...capture?.progress(),
      position: position === undefined ? undefined : reader.describe(position),
    }),
  };
}

function useOf(
  request: DatabaseRequest,
  reads: readonly (readonly [index: number, read: DatabaseRead])[],
  planned: PlannedTables,
  context: SourceContext,
): RequestUse {
  const uses = reads.flatMap(([index]) => context.columns[index] ?? []);
  const eventReads = reads
    .map(([, read]) => read)
    .filter(({ view, historical }) => view !== undefined || historical);

  return {
    ...request,
    ...consumersOf(context, (read: DatabaseRead) => read.request.identity === request.identity),
    readsEvents: eventReads.length > 0,
    stopsAtGap: eventReads.some((read) => read.request.onGap === "stop"),
    checked: planned.tables,
    admits: (table) => planned.admits(table, uses),
  };
}

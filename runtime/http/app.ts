import { type Context, Hono } from "hono";
import { streamSSE } from "hono/streaming";
import { messageOf } from "../failures/errors.ts";
import { withoutPasswords } from "../failures/redaction.ts";
import type { JobView } from "./job-metadata.ts";
import { METRICS_CONTENT_TYPE, metricsText } from "./metrics.ts";
import { OPENAPI } from "./openapi.ts";
import { page } from "./page/routes.ts";
import { DEFAULT_MAX_LAG_SECONDS, readinessOf } from "./readiness.ts";
import { sendOutput } from "./recent-output.ts";
import { DELETE, HttpError, noSuchJob, parseBody, parseFields, START, SUBMIT } from "./requests.ts";
import type { ServedJob } from "./served-job.ts";
import type { Supervisor } from "./supervisor.ts";
import type { BearerToken } from "./token.ts";

/** The jobs that the HTTP app serves. */
export interface AppOptions {
  readonly jobs: ReadonlyMap<string, ServedJob>;
  /** Without one, jobs can be watched and stopped, but not submitted, started or deleted. */
  readonly supervisor?: Supervisor;
  /** How far a target may be behind while its job counts as ready. */
  readonly maxLagSeconds?: number;
}

/** Builds the routes that `openapi.ts` describes. Event streams end when `closing` aborts. */
export function createApp(served: AppOptions, token: BearerToken, closing: AbortSignal): Hono {
  const { jobs, supervisor, maxLagSeconds = DEFAULT_MAX_LAG_SECONDS } = served;
  const app = new Hono({ strict: false });
  const view = (job: ServedJob): JobView => {
    const status = job.status();
    const { state, ...details } = status;
    const readiness = readinessOf(status, maxLagSeconds);
    return {
      id: job.id,
      job: job.file,
      status: state,
      readiness,
      idleSlots: job.idleSlots?.() ?? [],
      ...details,
    };
  };
  const views = (): JobView[] => [...jobs.values()].map(view);

  app.get("/health", (c) => c.json({ status: "ok" }));
  app.get("/ready", (c) => {
    // Under `livejoin serve`, a job that was stopped or has finished does not make the server unready.
    const unready = views()
      .filter(
        ({ status, readiness }) => !readiness.ready && (status !== "stopped" || supervisor === undefined),
      )
      .map(({ id, readiness: { reasons } }) => ({ id, reasons }));
    const details = token.authorizes(c.req.header("Authorization")) ? { unready } : {};
    const ready = unready.length === 0;
    return c.json({ ready, ...details }, ready ? 200 : 503, { "Cache-Control": "no-store" });
  });
  app.get("/openapi.json", (c) => c.json(OPENAPI));
  app.route("/", page);

  app.use(async (c, next) => {
    c.header("Cache-Control", "no-store");
    if (!token.authorizes(c.req.header("Authorization"))) {
      c.header("WWW-Authenticate", "Bearer");
      throw new HttpError("unauthorized", "Send the server's token, as Authorization: Bearer TOKEN.");
    }
    await next();
  });

  app.get("/metrics", async (c) =>
    c.body(await metricsText(views()), 200, { "Content-Type": METRICS_CONTENT_TYPE }),
  );
  app.get("/jobs", (c) => c.json(views()));
  app.get("/jobs/:id", (c) => c.json(view(named(c, jobs))));
  app.get("/jobs/:id/output", (c) => {
    const job = named(c, jobs);
    const isOpen = (): boolean => !closing.aborted && jobs.get(job.id) === job;
    return streamSSE(c, (stream) => sendOutput(stream, job.output, isOpen));
  });
  app.post("/jobs/:id/stop", async (c) => {
    const job = named(c, jobs);
    await job.stop();
    return c.json(view(job));
  });

  if (supervisor !== undefined) {
    app.get("/files", (c) => c.json(supervisor.files.list()));
    app.get("/files/:id/parameters", async (c) => c.json(await supervisor.parametersOf(c.req.param("id"))));
    app.post("/jobs", async (c) => {
      const job = supervisor.submit(await parseBody(SUBMIT, c));
      return c.json(view(job), 201, { Location: `/jobs/${job.id}` });
    });
    app.post("/jobs/:id/start", async (c) => {
      const job = named(c, supervisor.jobs);
      await job.start(await parseBody(START, c));
      return c.json(view(job));
    });
    app.delete("/jobs/:id", async (c) => {
      const job = named(c, supervisor.jobs);
      const notes = await job.delete({ force: parseFields(DELETE, c.req.query()).force === "true" });
      return c.json({ id: job.id, status: "deleted", notes });
    });
  }

  app.notFound((c) => c.json({ error: "There is no such route here. GET /openapi.json lists them." }, 404));
  app.onError((error, c) =>
    c.json({ error: withoutPasswords(messageOf(error)) }, error instanceof HttpError ? error.status : 500),
  );
  return app;
}

function named<Job>(c: Context, jobs: ReadonlyMap<string, Job>): Job {
  const job = jobs.get(c.req.param("id") ?? "");
  if (job === undefined) {
    throw noSuchJob();
  }
  return job;
}

import { type ErrorKind, JobError, messageOf } from "../../errors.ts";
import type { DatabaseSettings } from "../database/settings.ts";

/** The SQLSTATE codes that the connector tells apart. */
export const SQL_STATE = {
  invalidAuthorization: "28000",
  invalidPassword: "28P01",
  unknownDatabase: "3D000",
  insufficientPrivilege: "42501",
  undefinedTable: "42P01",
  undefinedColumn: "42703",
  undefinedObject: "42704",
  notInPrerequisiteState: "55000",
} as const;

/** Lost connections, deadlocks, exhausted resources, locks not granted, shutdowns and cancellations. */
const TRANSIENT_STATES = /^(08|40|53|57|55006|55P03)/;

const TLS_FAILURE = /CERT|SSL|TLS|SELF_SIGNED|UNABLE_TO_VERIFY/;

/** What the network and the driver call a connection that could not be made or was lost. */
const CONNECTION_FAILURE = /^(E[A-Z]+|EAI_\w+|CONNECT(ION)?_\w+|QUERY_TIMEOUT|ERR_STREAM_PREMATURE_CLOSE)$/;

/** The SQLSTATE of an error that the server sent, whether or not it was explained since. */
export function sqlState(error: unknown): string | undefined {
  if (!(error instanceof Error)) {
    return undefined;
  }
  return error.name === "PostgresError" ? codeOf(error) : sqlState(error.cause);
}

/** Turns a failure to connect into a message with the fix. */
export function explainConnectFailure(cause: unknown, settings: DatabaseSettings): JobError {
  const { server, user, database } = settings;
  const fail = (kind: ErrorKind, message: string): JobError => new JobError(kind, message, { cause });

  switch (sqlState(cause)) {
    case SQL_STATE.invalidPassword:
      return fail(
        "settings",
        `PostgreSQL on ${server} refused the password of "${user}". Check the user and the password.`,
      );
    case SQL_STATE.invalidAuthorization:
      return fail(
        "settings",
        `PostgreSQL on ${server} refused "${user}": ${messageOf(cause)}. ` +
          "Check the role, the server's pg_hba.conf, and whether it wants sslmode=verify-full.",
      );
    case SQL_STATE.unknownDatabase:
      return fail("settings", `There is no database "${database}" on ${server}. Check the name in the URL.`);
    case SQL_STATE.insufficientPrivilege:
      return fail("settings", `PostgreSQL on ${server} refused "${user}": ${describe(cause)}`);
    case undefined:
      break;
    default:
      return explainFailure(cause, settings);
  }

  if (TLS_FAILURE.test(codeOf(cause))) {
    return fail(
      "settings",
      `No verified TLS connection to PostgreSQL on ${server}: ${messageOf(cause)}. ` +
        "Check that the server has ssl = on and a certificate for that name. Give a private CA as sslrootcert=FILE.",
    );
  }
  return cause instanceof JobError
    ? cause
    : fail(
        "transient",
        `PostgreSQL on ${server} cannot be reached (${codeOf(cause) || messageOf(cause)}). ` +
          "Check the host and port, and that the server is running.",
      );
}

/** Says whether a statement's failure is worth a retry, and what the server gave as the reason. */
export function explainFailure(cause: unknown, { server }: DatabaseSettings): JobError {
  if (cause instanceof JobError) {
    return cause;
  }

  const state = sqlState(cause);
  if (CONNECTION_FAILURE.test(codeOf(cause))) {
    const reason = cause instanceof Error && cause.cause ? messageOf(cause.cause) : codeOf(cause);
    return new JobError("transient", `The connection to PostgreSQL on ${server} was lost (${reason}).`, {
      cause,
    });
  }
  return new JobError(kindOf(state), `PostgreSQL on ${server} reported: ${describe(cause)}`, { cause });
}

function kindOf(state: string | undefined): ErrorKind {
  if (state === SQL_STATE.insufficientPrivilege) {
    return "settings";
  }
  return TRANSIENT_STATES.test(state ?? "") ? "transient" : "fatal";
}

/** The server's message, with its detail and hint. */
function describe(error: unknown): string {
  const sentences = [`${messageOf(error)}.`, fieldOf(error, "detail"), fieldOf(error, "hint")];
  return sentences.filter((sentence) => sentence !== "").join(" ");
}

function codeOf(error: unknown): string {
  return fieldOf(error, "code");
}

function fieldOf(error: unknown, name: string): string {
  const value: unknown = error instanceof Error ? Reflect.get(error, name) : undefined;
  return typeof value === "string" ? value : "";
}

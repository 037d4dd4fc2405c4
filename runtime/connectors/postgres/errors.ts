import { JobError, messageOf } from "../../connector.ts";
import type { DatabaseSettings } from "../connection/settings.ts";

/** The SQLSTATE codes that the connector tells apart. */
export const SQL_STATE = {
  protocolViolation: "08P01",
  invalidParameterValue: "22023",
  invalidAuthorization: "28000",
  invalidPassword: "28P01",
  unknownDatabase: "3D000",
  insufficientPrivilege: "42501",
  undefinedTable: "42P01",
  undefinedColumn: "42703",
  undefinedObject: "42704",
  notInPrerequisiteState: "55000",
  cannotChangeSetting: "55P02",
} as const;

/** Lost connections, deadlocks, exhausted resources, locks not granted, shutdowns and cancellations. */
const TRANSIENT_STATES = /^(08|40|53|57|55006|55P03)/;

const TLS_FAILURE = /CERT|SSL|TLS|SELF_SIGNED|UNABLE_TO_VERIFY/;

/** PgBouncer uses one SQLSTATE for all its errors. These messages mark the ones that a retry cannot fix. */
const POOLER_REFUSAL = /authentication failed|no such (database|user)|unsupported startup|SSL required/i;

/** The codes that the network and the driver give to a failed or lost connection. */
const CONNECTION_FAILURE = /^(E[A-Z]+|EAI_\w+|CONNECT(ION)?_\w+|QUERY_TIMEOUT|ERR_STREAM_PREMATURE_CLOSE)$/;

/** The SQLSTATE of an error from the server, even if it has since been wrapped in a `JobError`. */
export function sqlState(error: unknown): string | undefined {
  if (!(error instanceof Error)) {
    return undefined;
  }
  return error.name === "PostgresError" ? codeOf(error) : sqlState(error.cause);
}

/** Turns a failure to connect into a message with the fix. */
export function explainConnectFailure(cause: unknown, settings: DatabaseSettings): JobError {
  const state = sqlState(cause);
  if (state === undefined && cause instanceof JobError) {
    return cause;
  }

  const refusal = state === undefined ? driverRefusal(cause, settings) : serverRefusal(cause, settings);
  if (refusal !== undefined) {
    return new JobError("settings", refusal, { cause });
  }
  if (state !== undefined) {
    return explainFailure(cause, settings);
  }
  return new JobError(
    "transient",
    `PostgreSQL on ${settings.server} cannot be reached (${codeOf(cause) || messageOf(cause)}). ` +
      "Check the host and port, and that the server is running.",
    { cause },
  );
}

/** The message for a login that the server or a pooler has refused, unless a retry may help. */
function serverRefusal(cause: unknown, { server, user, database }: DatabaseSettings): string | undefined {
  switch (sqlState(cause)) {
    case SQL_STATE.invalidPassword:
      return `PostgreSQL on ${server} refused the password of "${user}". Check the user and the password.`;
    case SQL_STATE.invalidAuthorization:
      return (
        `PostgreSQL on ${server} refused "${user}": ${messageOf(cause)}. ` +
        "Check the role, the server's pg_hba.conf, and whether it wants sslmode=verify-full."
      );
    case SQL_STATE.unknownDatabase:
      return `There is no database "${database}" on ${server}. Check the name in the URL.`;
    case SQL_STATE.insufficientPrivilege:
      return `PostgreSQL on ${server} refused "${user}": ${describe(cause)}`;
    case SQL_STATE.undefinedObject:
    case SQL_STATE.invalidParameterValue:
    case SQL_STATE.cannotChangeSetting:
      return `PostgreSQL on ${server} refused a setting: ${describe(cause)} Check the URL's options, and PGOPTIONS.`;
    case SQL_STATE.protocolViolation:
      return POOLER_REFUSAL.test(messageOf(cause))
        ? `The pooler on ${server} refused "${user}": ${describe(cause)} ` +
            "Check the URL. A source needs the server's own address, since poolers do not carry replication."
        : undefined;
    default:
      return undefined;
  }
}

/** The message for a login or a TLS handshake that the driver has given up, unless a retry may help. */
function driverRefusal(
  cause: unknown,
  { server, user, tls, parameters }: DatabaseSettings,
): string | undefined {
  const [code, said] = [codeOf(cause), messageOf(cause)];
  if (code === "AUTH_METHOD_REFUSED" && parameters.get("require_auth") === undefined) {
    return (
      `PostgreSQL on ${server} asks for the password of "${user}" in the clear, without TLS, so it was not sent. ` +
      "Use TLS or scram-sha-256 there. On a network that you trust, add require_auth=password to the URL."
    );
  }
  if (code === "AUTH_METHOD_REFUSED" || code === "CHANNEL_BINDING_REQUIRED") {
    return (
      `PostgreSQL on ${server} does not offer "${user}" the login that is required (${said}). ` +
      "Check the server's ssl and pg_hba.conf, and the URL's require_auth and channel_binding."
    );
  }
  if (!TLS_FAILURE.test(code)) {
    return undefined;
  }
  return tls.mode.startsWith("verify")
    ? `No verified TLS connection to PostgreSQL on ${server}: ${said}. Check that the server has ssl = on and a ` +
        "certificate for that name. Give a private CA as sslrootcert=FILE, or only encrypt, with sslmode=no-verify."
    : `No TLS connection to PostgreSQL on ${server}: ${said}. Check its ssl settings, or use sslmode=disable.`;
}

/** Converts a statement's error to a `JobError` with the server's reason, marked transient if a retry may help. */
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
  const kind = TRANSIENT_STATES.test(state ?? "") ? "transient" : "fatal";
  return new JobError(
    state === SQL_STATE.insufficientPrivilege ? "settings" : kind,
    `PostgreSQL on ${server} reported: ${describe(cause)}`,
    { cause },
  );
}

/** The server's message, with its detail and hint. */
function describe(error: unknown): string {
  const sentences = [`${messageOf(error)}.`, fieldOf(error, "detail"), fieldOf(error, "hint")];
  return sentences.filter((sentence) => sentence !== "").join(" ");
}

/** The code that the driver, the network or the server gave an error. */
export function codeOf(error: unknown): string {
  return fieldOf(error, "code");
}

function fieldOf(error: unknown, name: string): string {
  const value: unknown = error instanceof Error ? Reflect.get(error, name) : undefined;
  return typeof value === "string" ? value : "";
}

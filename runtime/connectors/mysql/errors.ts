import { type ErrorKind, JobError, messageOf } from "../../connector.ts";
import type { DatabaseSettings } from "../connection/settings.ts";

/** The server's error numbers for failures that a retry may cure. */
const TRANSIENT_ERRNO = {
  rowChangedSinceRead: 1020,
  tooManyConnections: 1040,
  /** "Unknown command", which a Galera node answers until it has joined its cluster. */
  nodeNotReady: 1047,
  shuttingDown: 1053,
  readFailed: 1158,
  readTimedOut: 1159,
  writeFailed: 1160,
  writeTimedOut: 1161,
  tooManyUserConnections: 1203,
  lockWaitTimedOut: 1205,
  deadlock: 1213,
  userLimitReached: 1226,
  interrupted: 1317,
  definitionChanged: 1412,
  connectionKilled: 1927,
  /** Client errors 2002 to 2013. A proxy forwards them when it cannot reach the server behind it. */
  socketUnreachable: 2002,
  hostUnreachable: 2003,
  serverGone: 2006,
  serverLost: 2013,
  offlineMode: 3032,
  /** Group Replication gives these two for a commit on a member that has left the group, or that lost a conflict. */
  replicationHookFailed: 3100,
  rolledBackAtCommit: 3101,
  idleTooLong: 4031,
  proxySqlTimedOut: 9001,
  proxySqlGaveUp: 9002,
  proxySqlBackendOffline: 9004,
} as const;

/** The server's error numbers. mysql2's names for them are wrong on MariaDB. */
export const ERRNO = {
  ...TRANSIENT_ERRNO,
  databaseDenied: 1044,
  loginDenied: 1045,
  unknownDatabase: 1049,
  unknownColumn: 1054,
  hostBlocked: 1129,
  hostDenied: 1130,
  tableDenied: 1142,
  columnDenied: 1143,
  unknownTable: 1146,
  commandFailed: 1220,
  privilegeMissing: 1227,
  binlogUnreadable: 1236,
  unknownCollation: 1273,
  loginDeniedWithoutPassword: 1698,
  insecureTransport: 3159,
  sameServerId: 4052,
} as const;

const TRANSIENT: ReadonlySet<number> = new Set(Object.values(TRANSIENT_ERRNO));
const UNREACHABLE = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH|ENETUNREACH|ENOENT|ETIMEDOUT)$/;

/** A failure of the database as a whole, rather than of one table. */
export function failure(
  kind: ErrorKind,
  settings: DatabaseSettings,
  message: string,
  cause?: unknown,
): JobError {
  return new JobError(kind, `${settings.database}: ${message}`, { cause });
}

/** The server's error number, even if `explain` has wrapped the error. */
export function errnoOf(error: unknown): number | undefined {
  if (error instanceof JobError) {
    return errnoOf(error.cause);
  }

  const fromServer = error instanceof Error && "sqlMessage" in error && "errno" in error;
  return fromServer ? Number(error.errno) : undefined;
}

/** The error for a connection that is still open, but on which nothing arrives. */
export function silent(settings: DatabaseSettings, timeout: number): JobError {
  const message = `${settings.server} has sent nothing for ${timeout / 1000} s, so the connection counts as lost.`;
  return failure("transient", settings, message);
}

/** The error for a password function that threw. It is transient, since such functions often call another service. */
export function noPassword(settings: DatabaseSettings, cause: unknown): JobError {
  return failure(
    "transient",
    settings,
    `the password for ${settings.server} could not be had: ${messageOf(cause)}`,
    cause,
  );
}

/** Turns what the driver threw into a message with the fix, and says whether a retry may help. */
export function explain(error: unknown, settings: DatabaseSettings): JobError {
  if (error instanceof JobError) {
    return error;
  }

  const errno = errnoOf(error);
  const code = error instanceof Error && "code" in error ? String(error.code) : "";
  const said = messageOf(error) || code;
  const refusal =
    errno === undefined ? driverRefusal(code, said, settings) : serverRefusal(errno, said, settings);
  if (refusal !== undefined) {
    return failure("settings", settings, refusal, error);
  }

  const { server } = settings;
  if (errno !== undefined) {
    return failure(
      TRANSIENT.has(errno) ? "transient" : "fatal",
      settings,
      `${server} answered: ${said} (error ${errno})`,
      error,
    );
  }
  const message = UNREACHABLE.test(code)
    ? `cannot reach ${server} (${code}). Check the host, the port and that the server runs.`
    : `the connection to ${server} was lost (${said}).`;
  return failure("transient", settings, message, error);
}

/** The message for an error of the server that the user must fix in the settings, or undefined for any other. */
function serverRefusal(
  errno: number,
  said: string,
  { server, user, database }: DatabaseSettings,
): string | undefined {
  switch (errno) {
    case ERRNO.loginDenied:
    case ERRNO.loginDeniedWithoutPassword:
      return `${server} refused the login of "${user}". Check the user and the password.`;
    case ERRNO.unknownDatabase:
      return `there is no database "${database}" on ${server}. Check the name in the URL.`;
    case ERRNO.databaseDenied:
      return (
        `"${user}" may not use the database "${database}" on ${server}, or it does not exist. ` +
        "Check the name, and grant the job's tables to that user."
      );
    case ERRNO.hostDenied:
    case ERRNO.hostBlocked:
      return `${server} refuses this machine (${said}). Allow its address for "${user}".`;
    case ERRNO.insecureTransport:
      return `${server} requires TLS. Add sslmode=verify-full to the URL.`;
    default:
      return undefined;
  }
}

/** The message for a TLS or login failure that a retry cannot fix, or undefined for any other failure. */
function driverRefusal(
  code: string,
  said: string,
  { server, user, tls }: DatabaseSettings,
): string | undefined {
  if (code === "HANDSHAKE_NO_SSL_SUPPORT") {
    return `${server} does not offer TLS. Turn it on there, or use sslmode=disable.`;
  }
  if (code === "HANDSHAKE_SSL_ERROR" && tls.mode.startsWith("verify") && /cert|altname/i.test(said)) {
    return (
      `the certificate of ${server} was refused (${said}). Connect by a name that it holds, and give a private CA ` +
      "as sslrootcert=FILE. sslmode=verify-ca leaves the name unchecked, and sslmode=no-verify only encrypts."
    );
  }
  if (code === "HANDSHAKE_SSL_ERROR" && /cert|protocol|version|cipher|handshake.?failure/i.test(said)) {
    return `no TLS connection to ${server} could be made (${said}). Check its TLS settings, or use sslmode=disable.`;
  }
  if (code === "MYSQL_CLEAR_PASSWORD_NOT_ENABLED") {
    return (
      `${server} asks for the password of "${user}" in the clear, which is only sent over TLS. ` +
      "Turn TLS on there, and use sslmode=verify-full."
    );
  }
  // The driver overwrites this error's code in some of its paths.
  if (said.includes("allowPublicKeyRetrieval")) {
    return (
      `the login of "${user}" needs TLS or the public key of ${server}, and whoever answers could send a false key. ` +
      "Use TLS, or give the key as serverRSAPublicKeyFile=FILE. On a network that you trust, add " +
      "allowPublicKeyRetrieval=true to the URL."
    );
  }
  return /AUTH_SWITCH|PLUGIN/.test(code)
    ? `the login method of "${user}" on ${server} cannot be used (${said}). Give it a password.`
    : undefined;
}

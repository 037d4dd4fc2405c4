// Decides whether a connection to a database is encrypted, and what is verified.

import { existsSync } from "node:fs";
import * as v from "valibot";
import { type ConnectionParameters, isTrue, normalize } from "./parameters.ts";

/** Options for `node:tls`. Certificates and keys are PEM text. */
export interface TlsOptions {
  readonly ca?: string;
  readonly cert?: string;
  readonly key?: string;
  /** The name to expect in the server's certificate, if it is not the URL's host. */
  readonly servername?: string;
}

const text = v.optional(v.string());

/** Checks the option `tls`, which is a boolean or `TlsOptions`. */
export const TLS_OPTION = v.optional(
  v.union([v.boolean(), v.strictObject({ ca: text, cert: text, key: text, servername: text })]),
);

/**
 * `prefer` encrypts if the server offers TLS, and `no-verify` always encrypts. Neither checks the
 * certificate. `verify-ca` checks who signed the certificate, and `verify-full` also checks that it names the
 * host.
 */
export type TlsMode = "disable" | "prefer" | "no-verify" | "verify-ca" | "verify-full";

export interface Tls {
  readonly mode: TlsMode;
  /** Reads the certificate files again for each connection, because they may have been renewed. */
  options(): Promise<TlsOptions & { readonly passphrase?: string; readonly rejectUnauthorized: boolean }>;
}

/** A mode as a URL may give it. `require` means `verify-full` unless another parameter relaxes it. */
type WrittenMode = TlsMode | "require";

/** Each mode, followed by its aliases. If a URL gives several modes, the last one in this list wins. */
const MODES: readonly (readonly [WrittenMode, ...string[]])[] = [
  ["disable", "disabled", "false", "0"],
  ["prefer", "preferred", "allow"],
  ["require", "required", "true", "1"],
  ["no-verify", "skip-verify", "trust", '{"rejectUnauthorized":false}'],
  ["verify-ca"],
  ["verify-full", "verify-identity", '{"rejectUnauthorized":true}'],
];

/** The value of `sslrootcert` that stands for the runtime's own list of CAs. */
const SYSTEM = "system";

/** The TLS settings of a URL, which the `tls` option overrides. */
export function tlsOf(parameters: ConnectionParameters, option: boolean | TlsOptions | undefined): Tls {
  const given = typeof option === "object" ? option : {};
  const caParameter = caParameterOf(parameters, given);
  const overriding = option ? "verify-full" : "disable";
  const mode = option === undefined ? modeOf(parameters, caParameter !== undefined) : overriding;

  return {
    mode,
    async options() {
      const rejectUnauthorized = mode === "verify-ca" || mode === "verify-full";
      return {
        ca: rejectUnauthorized && caParameter ? await parameters.file(caParameter) : undefined,
        ...(caParameter !== "sslcert" && (await clientFilesOf(parameters))),
        passphrase: parameters.get("sslpassword"),
        ...given,
        rejectUnauthorized,
      };
    },
  };
}

/**
 * Reads the client's certificate and key. As in libpq, a `PGSSLCERT` that points to a missing file means no
 * certificate: people set it that way to stop libpq from looking in `/root`.
 */
async function clientFilesOf(parameters: ConnectionParameters): Promise<Pick<TlsOptions, "cert" | "key">> {
  const path = parameters.get("sslcert");
  if (path !== undefined && !parameters.inUrl.has("sslcert") && !existsSync(path)) {
    return {};
  }
  return { cert: await parameters.file("sslcert"), key: await parameters.file("sslkey") };
}

/**
 * The parameter that names a private CA's file. Prisma uses `sslcert` for that, whereas other drivers use it
 * for a client certificate. Only a client certificate comes with a key, which tells the two apart.
 */
function caParameterOf(parameters: ConnectionParameters, given: TlsOptions): string | undefined {
  const { inUrl } = parameters;
  const hasKey = (given.key ?? parameters.get("sslkey")) !== undefined;
  if (inUrl.has("sslcert") && !inUrl.has("sslrootcert") && !hasKey) {
    return "sslcert";
  }
  return (parameters.get("sslrootcert") ?? SYSTEM) === SYSTEM ? undefined : "sslrootcert";
}

function modeOf(parameters: ConnectionParameters, hasPrivateCa: boolean): TlsMode {
  const inUrl = modesIn(parameters, parameters.inUrl);
  const isImplied = impliesTls(parameters) && !inUrl.includes("disable");
  // The environment may choose what to verify, but cannot turn off verification that the URL implies.
  const modes =
    inUrl.length > 0
      ? inUrl
      : modesInEnvironment(parameters).filter((one) => !isImplied || one !== "no-verify");
  const [mode = "prefer"] =
    MODES.findLast(([one]) => modes.includes(one) || (one === "require" && isImplied)) ?? [];

  if (mode === "require") {
    return waivesVerification(parameters) ? "no-verify" : "verify-full";
  }
  // A public CA signs certificates for anyone, so its signature proves nothing unless the name is checked.
  return mode === "verify-ca" && !hasPrivateCa ? "verify-full" : mode;
}

/**
 * Other programs read the same variables, so they keep libpq's meaning: `require` verifies only if
 * `PGSSLROOTCERT` is set, and `PGSSLROOTCERT=system` makes `verify-full` the default.
 */
function modesInEnvironment(parameters: ConnectionParameters): WrittenMode[] {
  const modes = modesIn(parameters, parameters.inEnvironment);
  const ca = parameters.inEnvironment.get("sslrootcert");
  if (ca === SYSTEM) {
    return modes.length === 0 ? ["require"] : modes;
  }
  const required = ca === null ? "no-verify" : "verify-ca";
  return modes.map((mode) => (mode === "require" ? required : mode));
}

function modesIn(parameters: ConnectionParameters, given: URLSearchParams): WrittenMode[] {
  const modes = given.getAll("sslmode").map((written) => {
    const [mode] = MODES.find((aliases) => aliases.map(normalize).includes(normalize(written))) ?? [];
    if (mode === undefined) {
      const name = given === parameters.inUrl ? "sslmode" : "PGSSLMODE";
      const known = MODES.map(([one]) => one).join(", ");
      throw parameters.refusal(`${name} is not supported with this value. It may be ${known}.`);
    }
    return mode;
  });
  return isTrue(given.get("requiressl")) ? [...modes, "require"] : modes;
}

/** A certificate in the URL, or a request for verification, implies that the user wants verified TLS. */
function impliesTls(parameters: ConnectionParameters): boolean {
  return (
    parameters.inUrl.has("sslrootcert") ||
    parameters.inUrl.has("sslcert") ||
    parameters.get("sslaccept") === "strict" ||
    parameters.flag("verifyServerCertificate") === true
  );
}

function waivesVerification(parameters: ConnectionParameters): boolean {
  return (
    parameters.get("sslaccept") === "accept_invalid_certs" ||
    parameters.get("sslfactory") === "org.postgresql.ssl.NonValidatingFactory" ||
    parameters.flag("verifyServerCertificate") === false ||
    parameters.flag("trustServerCertificate") === true
  );
}

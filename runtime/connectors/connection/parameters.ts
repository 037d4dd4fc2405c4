import { readFile } from "node:fs/promises";
import { JobError, messageOf } from "../../connector.ts";
import { badUrl, type Dialect, type UrlParts } from "./url.ts";
import { PARAMETER_SPECS, type ParameterSpec } from "./url-parameters.ts";

/** Environment variables by name. */
export type Environment = Readonly<Record<string, string | undefined>>;

/**
 * The connection parameters from a URL and the environment, under their canonical names.
 *
 * As in libpq, the query string overrides the rest of the URL, and environment variables supply what both
 * leave out. An unsupported parameter causes an error that names it, and is never silently dropped.
 */
export class ConnectionParameters {
  readonly dialect: Dialect;
  /** The parameters that the URL itself gives. Only `sslmode` may have several values. */
  readonly inUrl = new URLSearchParams();
  readonly inEnvironment = new URLSearchParams();
  readonly #spec: ParameterSpec;

  constructor(dialect: Dialect, { head, query }: UrlParts, environment: Environment) {
    this.dialect = dialect;
    this.#spec = PARAMETER_SPECS[dialect];
    this.#readQuery(query);

    for (const [name, value] of Object.entries(head)) {
      if (value !== "" && !this.inUrl.has(name)) {
        this.inUrl.set(name, value);
      }
    }
    for (const [variable, name] of Object.entries(this.#spec.variables)) {
      const value = environment[variable];
      if (value && !query.keys().some((written) => normalize(written) === normalize(name))) {
        this.#add(this.inEnvironment, name, value, `the environment variable ${variable}`);
      }
    }
  }

  /** A parameter's value, from the URL or else from the environment. */
  get(name: string): string | undefined {
    return this.inUrl.get(name) ?? this.inEnvironment.get(name) ?? undefined;
  }

  /** The value of a boolean parameter. */
  flag(name: string): boolean | undefined {
    const value = this.get(name);
    return value === undefined ? undefined : isTrue(value);
  }

  /** The text of the file that a parameter names. */
  async file(name: string): Promise<string | undefined> {
    const path = this.get(name);
    try {
      return path === undefined ? undefined : await readFile(path, "utf8");
    } catch (cause) {
      throw new JobError("settings", `${name} cannot be read: ${messageOf(cause)}`, { cause });
    }
  }

  /** Builds the error for an unsupported or invalid parameter. */
  refusal(message: string): JobError {
    return new JobError("settings", `${this.dialect}: ${message}`);
  }

  #readQuery(query: URLSearchParams): void {
    let followsPassword = false;

    for (const [written, value] of query) {
      // This may be the tail of a password with an unescaped `&`, so the message must not name it.
      if (followsPassword && value === "") {
        throw badUrl(this.dialect, "a parameter after the password has no value. In a password, & is %26");
      }
      // The name may run into its value, as when the `=` was escaped. Show only the part that looks like a name.
      const shown = written.replace(/[^\w.-].*/s, "...");
      this.#add(this.inUrl, written, value, `the URL's parameter ${shown}`);
      followsPassword = /password$/i.test(written);
    }
  }

  #add(to: URLSearchParams, written: string, given: string, label: string): void {
    const { supported, ignored, values } = this.#spec;
    const name = this.#nameOf(written);
    const value = this.#checkValue(name, given, label);

    if (supported.includes(name)) {
      if (name !== "sslmode" && to.has(name) && to.get(name) !== value) {
        throw this.refusal(`${label} is given twice, with different values. Keep one.`);
      }
      if (value !== "" || name === "sslmode") {
        to.append(name, value);
      }
    } else if (!ignored.includes(name) && !Object.hasOwn(values, name)) {
      throw this.refusal(
        `${label} is not supported. ${this.#adviceOn(name) ?? "Correct it, or take it out."}`,
      );
    }
  }

  /** The canonical name of a parameter, or the name as written if it is unknown. */
  #nameOf(written: string): string {
    const { supported, aliases, ignored, values, advice } = this.#spec;
    const isSame = (name: string): boolean => normalize(name) === normalize(written);
    const [, canonical] = Object.entries(aliases).find(([alias]) => isSame(alias)) ?? [];
    return (
      canonical ??
      [...supported, ...ignored, ...Object.keys({ ...values, ...advice })].find(isSame) ??
      written
    );
  }

  /** If the parameter has a list of allowed values, checks the value and returns its canonical form. */
  #checkValue(name: string, given: string, label: string): string {
    const { values } = this.#spec;
    const allowed = Object.hasOwn(values, name) ? values[name] : undefined;
    const value = allowed?.find((one) => normalize(one) === normalize(given));

    if (allowed !== undefined && value === undefined) {
      const advice = this.#adviceOn(name) ?? `It may be ${allowed.join(", ")}.`;
      throw this.refusal(`${label} is not supported with this value. ${advice}`);
    }
    return value ?? given;
  }

  #adviceOn(name: string): string | undefined {
    const { advice } = this.#spec;
    return Object.hasOwn(advice, name) ? advice[name] : undefined;
  }
}

/** Whether a boolean parameter's value means true. */
export function isTrue(value: string | null): boolean {
  return value === "true" || value === "1";
}

/** Drops case, `-` and `_`, which are ignored when names and values are matched. */
export function normalize(text: string): string {
  return text.toLowerCase().replace(/[-_]/g, "");
}

import * as v from "valibot";
import { functionOption, JobError } from "../../connector.ts";
import type { TlsOptions } from "../connection/settings.ts";
import { TLS_OPTION } from "../connection/tls.ts";

/** A user name and password for SASL. */
export interface SaslOptions {
  readonly mechanism: "PLAIN" | "SCRAM-SHA-256" | "SCRAM-SHA-512";
  readonly username: string;
  /** A function is called for every new connection. */
  readonly password: string | (() => string | Promise<string>);
}

/** The options of `kafka(brokers, options)`. */
export interface KafkaOptions {
  /** Connects with TLS and verifies each broker's certificate. */
  readonly tls?: boolean | TlsOptions | undefined;
  readonly sasl?: SaslOptions | undefined;
}

/** A list of brokers and their options, checked. */
export interface KafkaSettings extends KafkaOptions {
  /** `host:port` of each, sorted. */
  readonly brokers: readonly string[];
}

/** Which topic, and how to reach it. */
export interface TopicAddress {
  readonly settings: KafkaSettings;
  readonly name: string;
  /** The source or sink that uses it, with which each error message starts, such as `kafka topic "orders"`. */
  readonly subject: string;
}

/** Checks `KafkaOptions`, with `parseOptions`. */
export const CONNECTION = {
  tls: TLS_OPTION,
  sasl: v.optional(
    v.strictObject({
      mechanism: v.picklist(["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"]),
      username: v.string(),
      password: v.union([v.string(), functionOption<() => string | Promise<string>>()]),
    }),
  ),
};

const DEFAULT_PORT = 9092;
const BROKER = /^(?:(?:kafka|plaintext):\/\/)?([\w.-]+|\[[\da-f:.]+\])(?::(\d{1,5}))?$/i;
const HIGHEST_PORT = 65_535;
const TOPIC = /^(?!\.\.?$)[\w.-]{1,249}$/;

/** Reads `"host:port,host:port"` or a list. Errors do not quote it, since someone may have put a password there. */
export function parseSettings(
  brokers: string | readonly string[],
  options: KafkaOptions = {},
): KafkaSettings {
  const entries = [brokers ?? ""]
    .flat()
    .join(",")
    .split(/[\s,]+/);
  const addresses = entries.filter(Boolean).map((entry) => {
    const [, host, port = DEFAULT_PORT] = BROKER.exec(entry) ?? [];
    return host !== undefined && Number(port) <= HIGHEST_PORT ? `${host}:${port}` : undefined;
  });

  if (addresses.length === 0 || addresses.includes(undefined)) {
    const advice = "Write it as host:9092,host:9092, and give TLS and SASL as the options tls and sasl.";
    throw new JobError("settings", `The list of Kafka brokers is not valid. ${advice}`);
  }
  return { brokers: (addresses as string[]).sort(), tls: options.tls, sasl: options.sasl };
}

/** Throws unless Kafka allows a topic to have this name. */
export function checkTopic(call: string, topic: unknown): void {
  if (typeof topic !== "string" || !TOPIC.test(topic)) {
    throw new JobError(
      "settings",
      `${call}() needs a topic's name: up to 249 letters, digits, ".", "_" and "-".`,
    );
  }
}

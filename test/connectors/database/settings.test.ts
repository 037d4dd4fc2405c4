import { expect, test } from "bun:test";
import { parseSettings } from "../../../runtime/connectors/database/settings.ts";

async function parse(url: string) {
  const settings = parseSettings(url.includes("mysql") ? "mysql" : "postgres", url, {});
  const { server, user, database } = settings;
  return {
    server,
    user,
    database,
    password: await settings.password(),
    tls: (await settings.tls()) !== undefined,
  };
}

test.each([
  ["postgres://u:p%40ss@db1/shop", "p@ss", false],
  [" postgresql://u:p@s/s#?:@db1:5432/shop/\n", "p@s/s#?:", false],
  ["postgres://u:100%@db1/shop?application_name=ann@corp/x&sslmode=verify-full", "100%", true],
  ["postgres://u@db1/shop?password=p@s/s", "p@s/s", false],
  ["jdbc:postgresql://db1/shop?user=u&password=p@ss&ssl=true", "p@ss", true],
])("%p is read as it was meant", async (url, password, tls) => {
  expect(await parse(url)).toEqual({ server: "db1:5432", user: "u", database: "shop", password, tls });
});

test.each([
  ["useSSL=true&requireSSL=false", true],
  ["useSSL=false", false],
  ["ssl-mode=VERIFY_IDENTITY", true],
  [`ssl-ca=${import.meta.path}`, true],
])("%p says whether to use TLS", async (query, tls) => {
  expect(await parse(`jdbc:mysql://u:p@db1/shop?${query}`)).toMatchObject({ tls });
});

test.each([
  ["mysql://u:secret@db1/shop?enabledTLSProtocols=TLSv1.3", "enabledTLSProtocols is not supported"],
  ["postgres://u:secret@db1/shop?sslmode=prefer", "leaves open whether the connection is secure"],
  ["postgres://u:secret@db1", "names no database"],
  ["postgres://u:secret@db1:port/shop", "host or port cannot be read"],
  ["u:secret@db1/shop", "does not start with postgres://"],
])("%p is refused without its password", async (url, message) => {
  const error = await parse(url).catch((thrown) => thrown);
  expect(error.message).toContain(message);
  expect(error.message).not.toContain("secret");
});

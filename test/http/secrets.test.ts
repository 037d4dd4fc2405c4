import { expect, test } from "bun:test";
import { Secrets } from "../../runtime/http/secrets.ts";

test.each([
  [{ URL: "postgres://app:s3%40cret@db/shop" }, "s3@cret or s3%40cret at db", "*** or *** at db"],
  [{ URL: "mysql://app:a/b#c@d e@db/shop" }, "tried a/b#c@d e", "tried ***"],
  [{ URL: "postgres://db/shop?user=app&password=opensesame" }, "it is opensesame", "it is ***"],
  [{ DB_PASSWORD: 'quo"te\\d.*' }, JSON.stringify({ given: 'quo"te\\d.*' }), '{"given":"***"}'],
  [{ apiKey: "a b&c=d e f" }, "GET /?k=a%20b%26c%3Dd%20e%20f", "GET /?k=***"],
  [{ PRIVATE_KEY: "first line\nsecond line" }, "bad: second line", "bad: ***"],
  [{ PASS: "on" }, "on connection", "*** connection"],
  [{ A_TOKEN: "12345678", B_TOKEN: "1234567890" }, "x1234567890x", "x***x"],
  [{ PASSWORD: "" }, "nothing to hide", "nothing to hide"],
])("with %j, neither a row nor a message shows a secret", (params, text, shown) => {
  expect(new Secrets(params).hideInRow(text)).toBe(shown);
  expect(new Secrets(params).hideInMessage(text)).toBe(shown);
});

test("a message names a parameter that may be secret, and quotes addresses", () => {
  const secrets = new Secrets({
    LICENCE: "f00dfeedbeef",
    IN: "/data/in.jsonl",
    AT: "db.example:7777",
    N: "12",
  });

  expect(secrets.hideInMessage("f00dfeedbeef /data/in.jsonl db.example:7777 12 x://u:other@h")).toBe(
    "<LICENCE> /data/in.jsonl db.example:7777 12 x://u:***@h",
  );
});

test("a row that holds no secret stays as it is", () => {
  const row = '{"category":"electronics","n":100,"site":"http://shop:80/","mail":"a@b"}';

  expect(new Secrets({ CATEGORY: "electronics", MAX_TOKENS: "100" }).hideInRow(row)).toBe(row);
});

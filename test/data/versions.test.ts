import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { identityOf, isRevised, pairVersion } from "../../runtime/data/version.ts";
import { Encoded, writeValue } from "../../runtime/data/words/value.ts";
import { encodeIdentity, encodePair, hasDot } from "../../runtime/data/words/versions.ts";
import { Words } from "../../runtime/data/words/words.ts";
import { propertySettings } from "../support/random.ts";

const version = fc.oneof(
  fc.nat(),
  fc.maxSafeInteger(),
  fc.constantFrom(0, 9, 10, 2 ** 31 - 1, 2 ** 31, ""),
  fc.string({ unit: fc.constantFrom(..."0179.,()#é球"), maxLength: 30 }),
  fc.string({ unit: fc.constantFrom(..."12."), minLength: 190, maxLength: 600 }),
);

function encoded(value) {
  const words = new Words();
  writeValue(words, value);
  return new Encoded(words, 0, words.length);
}

const wordsOf = (value) => [...encoded(value).words.array.subarray(0, encoded(value).end)];

test("a version that is derived in encoded form has the words of the one that is derived as text", async () => {
  const property = fc.property(version, version, (left, right) => {
    expect(wordsOf(encodePair(left, right))).toEqual(wordsOf(pairVersion(left, right)));
    expect(wordsOf(encodeIdentity(encoded(left)))).toEqual(wordsOf(identityOf(left)));
    expect(hasDot(encoded(`${left}`))).toBe(isRevised(`${left}`));
  });
  await fc.assert(property, propertySettings(2000));
});

import type { Collation, CollationWeights } from "../../../connector.ts";
import { codePointLevel, collationOf, packWeights } from "../../../connector.ts";
import { ERRNO, errnoOf } from "../errors.ts";
import type { Server } from "../server.ts";
import { includes, learnCharacters, learnRepertoire, type Repertoire } from "./characters.ts";
import { learnContractions } from "./contractions.ts";
import { CollationProbe, type Pair } from "./probe.ts";

/** Case, accents, expansions, ignorables, padding, contractions, and characters whose weights are computed. */
const SAMPLE = [
  ...["", " ", "  ", "\0", "\t", "\u00a0", "\u00ad", "\u200b", "\u3000", "\u0301", "-", "_", "1", "²", "?"],
  ...["a", "A", "á", "Á", "a\u0301", "ä", "ae", "æ", "aa", "å", "b", "ab", "aB", "Ab", "áb", "a b", "a-b"],
  ...["c", "ch", "h", "i", "I", "ı", "İ", "l·", "ll", "ß", "ss", "S", "z", "ﬁ", "fi"],
  ...["σ", "ς", "и\u0306", "й", "เก", "กเ", "ก่", "か", "カ", "カー", "中", "丁", "가"],
  ...["\u1100\u1161", "\ufdfa", "\u0378", "\ufffd", "\uffff"],
  ...["😀", "😁", "𝐚", "\u{20000}", "\u{e0100}", "\u{10ffff}"],
];
const ENDINGS = [" ", "\t", "\0", " \u0301", "a"];

/** These order by code point. Those with a word before `bin` are NO PAD. */
const BINARY_UTF8 = /^utf8(?:mb[34])?_(nopad_|0900_)?bin$/;

/**
 * Collations with Unicode's default order, whose contractions are all of the kinds that `learnContractions`
 * tries. A language-specific collation may have any kind, so it is not reproduced if it shows any
 * contraction.
 */
const UNTAILORED = /^[^_]+_(uca1400|0900)_(nopad_)?a[is]_c[is]$/;

/**
 * Fetches a collation's weights from the server, so that a job can compare text as the server does. Returns
 * undefined if the server lacks the collation, or if its weights do not reliably reproduce it.
 */
export async function learnCollation(server: Server, name: string): Promise<CollationWeights | undefined> {
  const binary = BINARY_UTF8.exec(name);
  if (binary !== null) {
    return packWeights([codePointLevel()], binary[1] === undefined);
  }

  const [characterSet = ""] = name.split("_");
  // If two byte sequences decode to one character, the job cannot tell apart values that the server can.
  if ((await server.characterSets.get(characterSet))?.hasDuplicateEncodings !== false) {
    return undefined;
  }

  try {
    return await learn(await CollationProbe.open(server, characterSet, name), characterSet, name);
  } catch (error) {
    if (errnoOf(error) === ERRNO.unknownCollation) {
      return undefined;
    }
    throw error;
  }
}

async function learn(
  probe: CollationProbe,
  characterSet: string,
  name: string,
): Promise<CollationWeights | undefined> {
  const repertoire = await learnRepertoire(probe, characterSet);
  const runs = await learnCharacters(probe, repertoire);
  const levels = await learnContractions(probe, repertoire, runs, UNTAILORED.test(name));
  if (levels === undefined) {
    return undefined;
  }

  const [order] = await probe.compare([["a", "a "]]);
  const weights = packWeights(levels, order === 0, order === 0 || probe.isMariaDb);
  return (await agreesWithServer(probe, repertoire, collationOf(weights))) ? weights : undefined;
}

/**
 * Whether a collation orders a fixed sample of texts as the server's STRCMP does. The server's comparison and its
 * WEIGHT_STRING are separate code, and for some collations they disagree.
 */
async function agreesWithServer(
  probe: CollationProbe,
  repertoire: Repertoire,
  collation: Collation,
): Promise<boolean> {
  const fits = (text: string): boolean =>
    [...text].every((each) => includes(repertoire, each.codePointAt(0) ?? 0));
  const sample = SAMPLE.filter(fits);
  const listed = Array.from(repertoire.listed ?? [], (codePoint) => String.fromCodePoint(codePoint));
  const endings = ENDINGS.filter(fits);
  const extended = sample.flatMap((text) => endings.map((ending) => text + ending));

  const pairs = [
    ...sample.flatMap((a, index) => sample.slice(0, index).map((b): Pair => [a, b])),
    ...adjacentPairs([...sample, ...extended], collation),
    // Each non-Unicode character set has its own comparison code in the server, so check every character.
    ...adjacentPairs(["", ...listed], collation),
  ];
  const orders = await probe.compare(pairs);
  return pairs.every(([a, b], index) => collation.compare(a, b) === orders[index]);
}

/** Pairs each text with its successor. If the server agrees on these pairs, it agrees on the whole order. */
function adjacentPairs(texts: readonly string[], collation: Collation): Pair[] {
  const sorted = texts.toSorted(collation.compare);
  return sorted.slice(1).map((text, index) => [sorted[index] as string, text]);
}

// Finds a collation's contractions: sequences of characters that it weighs as a unit. No server lists them,
// and there are too many pairs to try, so this tries the likely ones: a mark with the letters of its script,
// and an accent or ASCII letter with any Latin, Greek or Cyrillic character. One long text tests a character
// before and after all its partners at once.

import { CollationLevel, type LevelWeights, sameWeights, type WeightRun } from "../../../connector.ts";
import { includes, type Repertoire, range } from "./characters.ts";
import type { CollationProbe, TextWeights } from "./probe.ts";

/** Marks, modifiers such as the Japanese length mark, and vowels that are written before their consonant. */
const JOINER = /[\p{M}\p{Lm}\p{Logical_Order_Exception}]/u;
const LETTER_OR_MARK = /[\p{L}\p{M}]/u;
/** The greatest distance between a script's marks and its letters, in code points. */
const REACH = 80;
const END_OF_ALPHABETS = 0x20000;
const END_OF_CYRILLIC = 0x530;
const ACCENTS = range(0x300, 0x370);
const SINGLE_BYTE_SIZE = 256;

/** A text, and the characters to try before and after it. */
interface Candidate {
  readonly text: string;
  readonly partners: readonly string[];
}

/** The server's weights for each of some texts. */
type WeightsByText = ReadonlyMap<string, TextWeights>;

/**
 * Adds contractions of two and three characters to each level's runs. Returns undefined if any exist and
 * `mayContract` is false, or if the ones found do not explain all the server's answers.
 */
export async function learnContractions(
  probe: CollationProbe,
  repertoire: Repertoire,
  runs: readonly (readonly WeightRun[])[],
  mayContract: boolean,
): Promise<LevelWeights[] | undefined> {
  let found: WeightsByText = new Map();
  let candidates = firstCandidates(repertoire);
  const unexplained = (answers: WeightsByText): WeightsByText => mismatches(levelsOf(runs, found), answers);

  for (let length = 2; candidates.length > 0; length++) {
    const mispredicted = unexplained(await ask(probe, candidates.map(interleave)));
    if (mispredicted.size === 0) {
      break;
    }
    if (!mayContract || length > 3) {
      return undefined;
    }

    const suspects = candidates.filter((candidate) => mispredicted.has(interleave(candidate)));
    const contractions = unexplained(await ask(probe, suspects.flatMap(combinations)));
    found = new Map([...found, ...contractions]);

    // A candidate that is still unexplained holds a longer contraction, or one that was not found.
    const open = unexplained(mispredicted);
    candidates = [
      ...suspects.filter((candidate) => open.has(interleave(candidate))),
      ...[...contractions.keys()].map((text) => ({ text, partners: neighbours(text, repertoire) })),
    ];
  }
  return levelsOf(runs, found);
}

function firstCandidates(repertoire: Repertoire): Candidate[] {
  const all = (first: number, end: number): string[] => characters(range(first, end), repertoire);
  const against = (texts: readonly string[], partners: readonly string[]): Candidate[] =>
    texts.map((text) => ({ text, partners }));

  if (repertoire.listed !== undefined && repertoire.listed.size <= SINGLE_BYTE_SIZE) {
    const every = all(0, repertoire.end);
    return against(every, every);
  }

  const joiners = all(0, END_OF_ALPHABETS).filter((character) => JOINER.test(character));
  const asciiLetters = all(0, 0x80).filter((character) => LETTER_OR_MARK.test(character));
  return [
    ...against([...asciiLetters, ...characters(ACCENTS, repertoire)], all(0, END_OF_CYRILLIC)),
    ...joiners.map((text) => ({ text, partners: neighbours(text, repertoire) })),
  ];
}

/** The letters and marks around the first character of a text. */
function neighbours(text: string, repertoire: Repertoire): string[] {
  const centre = text.codePointAt(0) as number;
  const around = characters(range(Math.max(0, centre - REACH), centre + REACH), repertoire);
  return around.filter((character) => LETTER_OR_MARK.test(character));
}

function characters(codePoints: readonly number[], repertoire: Repertoire): string[] {
  return codePoints.filter((each) => includes(repertoire, each)).map((each) => String.fromCodePoint(each));
}

function interleave({ text, partners }: Candidate): string {
  return text + partners.join(text) + text;
}

function combinations({ text, partners }: Candidate): string[] {
  return partners.flatMap((partner) => [text + partner, partner + text]);
}

async function ask(probe: CollationProbe, texts: readonly string[]): Promise<WeightsByText> {
  const weighings = await probe.weigh(texts);
  return new Map(texts.map((text, index) => [text, weighings[index] as TextWeights]));
}

/** The server's answers that differ from the weights that the levels predict. */
function mismatches(weights: readonly LevelWeights[], answers: WeightsByText): WeightsByText {
  const levels = weights.map((level) => new CollationLevel(level));
  const differs = ([text, weighing]: [string, TextWeights]): boolean =>
    levels.some((level, index) => !sameWeights(level.weigh(text), weighing[index] ?? []));

  return new Map([...answers].filter(differs));
}

function levelsOf(runs: readonly (readonly WeightRun[])[], contractions: WeightsByText): LevelWeights[] {
  return runs.map((each, level) => ({
    runs: each,
    contractions: [...contractions].map(([text, weighing]) => [text, weighing[level] ?? []]),
  }));
}

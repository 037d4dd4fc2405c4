// Fetches the weights of single characters. Asking for each of a million code points would take seconds, but
// in most blocks the weights either count up or stay constant. Weighing one text that holds the whole block
// shows whether they do, so only irregular blocks are fetched character by character.

import {
  appendRun,
  CODE_POINTS,
  isSurrogate,
  sameWeights,
  type WeightRun,
  weighInRun,
} from "../../../connector.ts";
import type { CollationProbe, TextWeights } from "./probe.ts";

const BLOCK_SIZE = 256;
/** The Unicode Collation Algorithm computes the weights of unassigned code points in spans of this size. */
const SPAN_SIZE = 0x8000;
/** Unicode assigns characters only below this code point, and in the span that holds the tag characters. */
const END_OF_ASSIGNED = 0x40000;
const TAG_SPAN = 0xe0000;
/** In a span with no assigned characters, only every 151st code point is checked. This stride ends on the last one. */
const UNASSIGNED_STRIDE = 151;

const BMP_SIZE = 0x10000;

/** The characters that a character set has. */
export interface Repertoire {
  /** Every character is below this code point. */
  readonly end: number;
  /** For a non-Unicode character set, all its code points in order. */
  readonly listed?: ReadonlySet<number>;
}

interface Block {
  readonly first: number;
  readonly size: number;
  /** The code points that must fit a run for the whole block to be treated as that run. */
  readonly checked: readonly number[];
}

/** A run at each level, all over the same code points. */
type Runs = readonly WeightRun[];

/** Finds out which characters the probe's character set has. */
export async function learnRepertoire(probe: CollationProbe, characterSet: string): Promise<Repertoire> {
  if (/^(utf8mb4|utf16|utf16le|utf32)$/.test(characterSet)) {
    return { end: CODE_POINTS };
  }
  if (/^(utf8|utf8mb3|ucs2)$/.test(characterSet)) {
    return { end: BMP_SIZE };
  }

  const blocks = range(0, BMP_SIZE, BLOCK_SIZE).map((first) => range(first, first + BLOCK_SIZE));
  const returned = await probe.roundTrip(blocks.map((block) => String.fromCodePoint(...block)));
  const kept = blocks.flatMap((block, index) =>
    block.filter((codePoint, offset) => returned[index]?.charCodeAt(offset) === codePoint),
  );
  return { end: BMP_SIZE, listed: new Set(kept) };
}

export function includes({ end, listed }: Repertoire, codePoint: number): boolean {
  return codePoint < end && (listed?.has(codePoint) ?? true);
}

/** The code points from `first` up to but not including `end`, without the surrogates. */
export function range(first: number, end: number, stride: number = 1): number[] {
  const codePoints: number[] = [];

  for (let codePoint = first; codePoint < end; codePoint += stride) {
    if (!isSurrogate(codePoint)) {
      codePoints.push(codePoint);
    }
  }
  return codePoints;
}

/** The runs of each level, for every character of the repertoire. */
export async function learnCharacters(
  probe: CollationProbe,
  { end, listed }: Repertoire,
): Promise<WeightRun[][]> {
  const blocks = listed === undefined ? blocksBelow(end) : [];
  const regular = await regularRuns(probe, blocks);

  const irregular = blocks.filter((_, index) => regular[index] === undefined);
  const singles = [...(listed ?? irregular.flatMap(({ first, size }) => range(first, first + size)))];
  const weighings = await probe.weigh(singles.map((codePoint) => String.fromCodePoint(codePoint)));
  const single = weighings.map((levels, index) =>
    levels.map((weights): WeightRun => [singles[index] as number, 1, 0, weights]),
  );

  return byLevel([...regular.filter((runs) => runs !== undefined), ...single]);
}

function blocksBelow(end: number): Block[] {
  return range(0, end, SPAN_SIZE).flatMap((span) =>
    span < END_OF_ASSIGNED || span === TAG_SPAN
      ? range(span, span + SPAN_SIZE, BLOCK_SIZE).map((first) => block(first, BLOCK_SIZE, 1))
      : [block(span, SPAN_SIZE, UNASSIGNED_STRIDE)],
  );
}

function block(first: number, size: number, stride: number): Block {
  return { first, size, checked: range(first, first + size, stride) };
}

/** For each block, one run per level, or undefined if the block is irregular at any level. */
async function regularRuns(probe: CollationProbe, blocks: readonly Block[]): Promise<(Runs | undefined)[]> {
  const firsts = await probe.weigh(blocks.map(({ first }) => String.fromCodePoint(first)));
  const wholes = await probe.weigh(blocks.map(({ checked }) => String.fromCodePoint(...checked)));

  return blocks.map((each, index) => {
    const whole = wholes[index] as TextWeights;
    const runs = (firsts[index] as TextWeights).map((first, level) =>
      fitRun(each, first, whole[level] ?? []),
    );
    return runs.every((run) => run !== undefined) ? runs : undefined;
  });
}

/** Finds a run that starts with `weights` and predicts `whole`, the weights of the block's checked characters. */
function fitRun(block: Block, weights: readonly number[], whole: readonly number[]): WeightRun | undefined {
  const candidates = [1, 0].map((step): WeightRun => [block.first, block.size, step, weights]);

  return candidates.find((run) => {
    const expected: number[] = [];
    for (const codePoint of block.checked) {
      weighInRun(run, codePoint, expected);
    }
    return sameWeights(expected, whole);
  });
}

function byLevel(all: Runs[]): WeightRun[][] {
  const levels: WeightRun[][] = [];

  for (const runs of all.sort((a, b) => (a[0] as WeightRun)[0] - (b[0] as WeightRun)[0])) {
    for (const [level, run] of runs.entries()) {
      levels[level] ??= [];
      appendRun(levels[level], run);
    }
  }
  return levels;
}

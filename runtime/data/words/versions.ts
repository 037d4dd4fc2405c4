// Derives versions as `../version.ts` does, without making a string of each. A join and a sink do this for every row,
// and a string costs more than all else that they do with a version. See `bun run bench live-join`.

import { Buffer } from "node:buffer";
import type { Version } from "../change.ts";
import { identityOf, pairVersion } from "../version.ts";
import { TAG_BITS, TEXT } from "./tags.ts";
import { isText } from "./undecoded.ts";
import { decoded, Encoded } from "./value.ts";
import { WORD_BYTES, Words, wordsFor } from "./words.ts";

const [OPEN, COMMA, CLOSE, DOT, ZERO, NINE] = Buffer.from("(,).09") as unknown as Codes;
type Codes = [number, number, number, number, number, number];

const LAST_ASCII = 0x7f;
/** Times a byte, it gives a word of four such bytes. */
const EACH = 0x01010101;
/** Longer parts go the slow way, so that the scratch buffers need never grow. */
const LONGEST_PART = 200;
const UNFIT = -1;

const pair = new Words();
const identity = new Words();

/** `pairVersion`. An encoded result is valid until the next call. */
export function encodePair(left: Version, right: Version): Version | Encoded {
  const { bytes } = pair;
  bytes[WORD_BYTES] = OPEN;
  const comma = writePart(bytes, WORD_BYTES + 1, left);
  const close = comma === UNFIT ? UNFIT : writePart(bytes, comma + 1, right);
  if (close === UNFIT) {
    return pairVersion(left, right);
  }

  bytes[comma] = COMMA;
  bytes[close] = CLOSE;
  return asText(pair, close + 1);
}

/** `identityOf`. It gives `version` itself if that is text without a revision. Any other encoded result is valid until the next call. */
export function encodeIdentity(version: Encoded): string | Encoded {
  const { words, start, end } = version;
  if (!isText(version) || end - start >= identity.array.length) {
    return identityOf(decoded(version) as Version);
  }
  if (!hasDot(version)) {
    return version;
  }

  const { bytes } = words;
  const first = (start + 1) * WORD_BYTES;
  const last = first + ((words.array[start] as number) >>> TAG_BITS);
  let at = WORD_BYTES;
  let isRevision = false;
  for (let index = first; index < last; index++) {
    const byte = bytes[index] as number;
    isRevision =
      byte === DOT ? index + 1 < last && isDigit(bytes[index + 1] as number) : isRevision && isDigit(byte);
    if (!isRevision) {
      identity.bytes[at++] = byte;
    }
  }
  return asText(identity, at);
}

/** `isRevised`, for encoded text. */
export function hasDot({ words: { array }, start, end }: Encoded): boolean {
  let marks = 0;
  for (let index = start + 1; index < end; index++) {
    // Subtracting 1 from each byte sets a top bit that was clear if, and only if, some byte is 0.
    const others = (array[index] as number) ^ (DOT * EACH);
    marks |= ((others - EACH) | 0) & ~others;
  }
  return (marks & (0x80 * EACH)) !== 0;
}

/** Gives the position after the part, or `UNFIT`. */
function writePart(bytes: Buffer, at: number, part: Version): number {
  if (typeof part === "number" && (part | 0) === part && part >= 0) {
    let end = at + 1;
    for (let rest = part | 0; rest >= 10; rest = (rest / 10) | 0) {
      end++;
    }
    for (let rest = part | 0, digit = end - 1; digit >= at; digit--) {
      const higher = (rest / 10) | 0;
      bytes[digit] = ZERO + rest - higher * 10;
      rest = higher;
    }
    return end;
  }

  const text = String(part);
  let all = text.length > LONGEST_PART ? LAST_ASCII + 1 : 0;
  for (let index = 0; index < text.length && all <= LAST_ASCII; index++) {
    const unit = text.charCodeAt(index);
    bytes[at + index] = unit;
    all |= unit;
  }
  return all > LAST_ASCII ? UNFIT : at + text.length;
}

/** Makes the bytes from the second word up to `end` into an encoded text. */
function asText(words: Words, end: number): Encoded {
  const { bytes } = words;
  bytes[end] = 0;
  bytes[end + 1] = 0;
  bytes[end + 2] = 0;
  words.array[0] = TEXT | ((end - WORD_BYTES) << TAG_BITS);
  return new Encoded(words, 0, wordsFor(end));
}

function isDigit(byte: number): boolean {
  return byte >= ZERO && byte <= NINE;
}

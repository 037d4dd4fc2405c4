// Nexmark's auction site as one stream. Of every 50 events, one is a person, three are auctions and 46 are bids.
// Sellers, bidders and auctions are either the hot one of the moment or one of the recent ones, and may be
// named a little before they exist. Filler brings a person to about 200 bytes, an auction to 500 and a bid to 100.

import { pick } from "./random.ts";

const ROUND = 50;
const AUCTIONS_PER_ROUND = 3;
const EVENTS_PER_MS = 10;
const FIRST_ID = 1000;
const FIRST_CATEGORY = 10;
const CATEGORIES = 5;
const ACTIVE_PEOPLE = 1000;
const OPEN_AUCTIONS = 100;
const ID_LEAD = 10;
/** The hot id changes after this many new ones. */
const HOT_SPAN = 100;

const STATES = ["AZ", "CA", "ID", "OR", "WA", "WY"];
const CHANNELS = ["web", "phone", "mail", "partner"];
const POWERS_OF_TEN = [1, 10, 100, 1000, 10_000, 100_000];
const LETTERS = String.fromCharCode(...Array.from({ length: 4096 }, (_, index) => 97 + pick(index, 0, 26)));

export const WINDOW_MS = 10_000;
export const WANTED_CATEGORY = 10;
export const WANTED_STATES: readonly string[] = ["OR", "ID", "CA"];

export type Person = ReturnType<typeof person>;
export type Auction = ReturnType<typeof auction>;
export type Bid = ReturnType<typeof bid>;

/** Exactly one of the three is set. */
export interface NexmarkEvent {
  readonly person: Person | null;
  readonly auction: Auction | null;
  readonly bid: Bid | null;
  readonly time: number;
}

export function nexmarkEvent(index: number): NexmarkEvent {
  const round = Math.floor(index / ROUND);
  const place = index % ROUND;
  const time = Math.floor(index / EVENTS_PER_MS);

  return {
    person: place === 0 ? person(index, round, time) : null,
    auction: place > 0 && place <= AUCTIONS_PER_ROUND ? auction(index, round, time) : null,
    bid: place > AUCTIONS_PER_ROUND ? bid(index, round, time) : null,
    time,
  };
}

function person(index: number, round: number, time: number) {
  return {
    id: FIRST_ID + round,
    name: text(index, 1, 12),
    email: text(index, 2, 16),
    credit_card: text(index, 3, 19),
    city: text(index, 4, 9),
    state: STATES[pick(index, 5, STATES.length)] as string,
    date_time: time,
    extra: text(index, 6, 126),
  };
}

function auction(index: number, round: number, time: number) {
  const initial = price(index);
  return {
    id: FIRST_ID + round * AUCTIONS_PER_ROUND + (index % ROUND) - 1,
    item_name: text(index, 1, 12),
    description: text(index, 2, 50),
    initial_bid: initial,
    reserve: initial + pick(index, 3, initial),
    date_time: time,
    expires: time + 1 + pick(index, 4, 333),
    seller: FIRST_ID + (pick(index, 5, 4) > 0 ? hot(round) : recent(index, 6, round, ACTIVE_PEOPLE)),
    category: FIRST_CATEGORY + pick(index, 7, CATEGORIES),
    extra: text(index, 8, 382),
  };
}

function bid(index: number, round: number, time: number) {
  const last = (round + 1) * AUCTIONS_PER_ROUND - 1;
  return {
    auction: FIRST_ID + (pick(index, 1, 2) > 0 ? hot(last) : recent(index, 2, last, OPEN_AUCTIONS)),
    bidder: FIRST_ID + (pick(index, 3, 4) > 0 ? hot(round) + 1 : recent(index, 4, round, ACTIVE_PEOPLE)),
    price: price(index),
    channel: CHANNELS[pick(index, 5, CHANNELS.length)] as string,
    url: text(index, 6, 32),
    date_time: time,
    extra: text(index, 7, 32),
  };
}

function hot(last: number): number {
  return last - (last % HOT_SPAN);
}

function recent(index: number, salt: number, last: number, span: number): number {
  const count = Math.min(last + 1, span);
  return last + 1 - count + pick(index, salt, count + ID_LEAD);
}

/** Cents, spread evenly over six orders of magnitude. */
function price(index: number): number {
  return (100 + pick(index, 20, 900)) * (POWERS_OF_TEN[pick(index, 21, POWERS_OF_TEN.length)] as number);
}

function text(index: number, salt: number, length: number): string {
  const start = pick(index, salt, LETTERS.length - length);
  return LETTERS.slice(start, start + length);
}

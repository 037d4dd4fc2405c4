// What each generated job must give, worked out in the plainest way and without either engine.

import {
  type Auction,
  nexmarkEvent,
  type Person,
  WANTED_CATEGORY,
  WANTED_STATES,
  WINDOW_MS,
} from "../inputs/nexmark.ts";
import {
  insertsAmong,
  type LiveInput,
  orderChange,
  product,
  timedOrder,
  timedProduct,
  WINDOWS,
  type WindowedInput,
} from "../inputs/orders.ts";

export function* liveJoin(input: LiveInput): Generator<object> {
  const lastChanges = new Int32Array(insertsAmong(input.orders, input));
  for (let index = 0; index < input.orders; index++) {
    lastChanges[orderChange(index, input).order_id] = index;
  }

  for (const index of lastChanges) {
    const { order_id, order_name, cents, product_id } = orderChange(index, input);
    const product_name = product_id < input.products ? product(product_id).name : null;
    yield { order_id, order_name, cents, product_id, product_name };
  }
}

export function* tumblingJoin(input: WindowedInput): Generator<object> {
  for (let index = 0; index < WINDOWS * input.ordersPerWindow; index++) {
    const { order_id, cents, product_id } = timedOrder(index, input);
    const window = Math.floor(index / input.ordersPerWindow);
    yield {
      order_id,
      cents,
      product_name: timedProduct(window * input.productsPerWindow + product_id, input).name,
    };
  }
}

export const NEXMARK = { q3, q8, q20 };

function* q3(events: number): Generator<object> {
  const { people, auctions } = peopleAndAuctions(events);
  for (const { id, seller, category } of auctions.values()) {
    const person = people.get(seller);
    if (person !== undefined && category === WANTED_CATEGORY && WANTED_STATES.includes(person.state)) {
      yield { name: person.name, city: person.city, state: person.state, id };
    }
  }
}

function* q8(events: number): Generator<object> {
  const { people, auctions } = peopleAndAuctions(events);
  const windowOf = (time: number): number => time - (time % WINDOW_MS);
  const selling = new Set(
    auctions.values().map(({ seller, date_time }) => `${seller} ${windowOf(date_time)}`),
  );

  for (const { id, name, date_time } of people.values()) {
    if (selling.has(`${id} ${windowOf(date_time)}`)) {
      yield { id, name, start_time: new Date(windowOf(date_time)) };
    }
  }
}

function* q20(events: number): Generator<object> {
  const { auctions } = peopleAndAuctions(events);
  for (let index = 0; index < events; index++) {
    const { bid } = nexmarkEvent(index);
    const auction = bid && auctions.get(bid.auction);
    if (bid && auction?.category === WANTED_CATEGORY) {
      const { date_time: bid_time, extra: bid_extra, ...ofBid } = bid;
      const { item_name, description, initial_bid, reserve, date_time, expires, seller, category, extra } =
        auction;
      yield {
        ...ofBid,
        bid_time,
        bid_extra,
        item_name,
        description,
        initial_bid,
        reserve,
        auction_time: date_time,
        expires,
        seller,
        category,
        auction_extra: extra,
      };
    }
  }
}

function peopleAndAuctions(events: number): { people: Map<number, Person>; auctions: Map<number, Auction> } {
  const people = new Map<number, Person>();
  const auctions = new Map<number, Auction>();
  for (let index = 0; index < events; index++) {
    const { person, auction } = nexmarkEvent(index);
    if (person) {
      people.set(person.id, person);
    }
    if (auction) {
      auctions.set(auction.id, auction);
    }
  }
  return { people, auctions };
}

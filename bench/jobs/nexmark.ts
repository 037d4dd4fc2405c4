// Nexmark's three queries that join.

import { count, defineJob, jsonLines, type Stream, type Table, tumbling } from "livejoin";
import {
  type Auction,
  type Bid,
  type NexmarkEvent,
  nexmarkEvent,
  type Person,
  WANTED_CATEGORY,
  WANTED_STATES,
  WINDOW_MS,
} from "../inputs/nexmark.ts";
import { generated } from "./generated.ts";

type Events = Stream<NexmarkEvent>;

export default defineJob(import.meta, ({ param, choice }) => {
  const query = { q3, q8, q20 }[choice("QUERY", ["q3", "q8", "q20"])];
  const events = generated("events", Number(param("EVENTS", "1000000")), nexmarkEvent);
  return query(events).to(jsonLines(param("OUTPUT")).sink());
});

/** Who sells in one category, in three states? */
function q3(events: Events): Table<object> {
  const auctions = events
    .filter(({ auction }) => auction?.category === WANTED_CATEGORY)
    .map(({ auction }) => auction as Auction)
    .map(({ id, seller }) => ({ id, seller }));
  const people = events
    .filter(({ person }) => person !== null && WANTED_STATES.includes(person.state))
    .map(({ person }) => person as Person)
    .map(({ id, name, city, state }) => ({ id, name, city, state }));

  return auctions.toTable().join(people.toTable(), {
    on: ["seller", "id"],
    select: ({ id }, { name, city, state }) => ({ name, city, state, id }),
  });
}

/** Who opened an auction in the window in which they registered? */
function q8(events: Events): Stream<object> {
  const window = tumbling(WINDOW_MS);
  const timed = events.withEventTime("time");
  const people = timed
    .filter(({ person }) => person !== null)
    .map(({ person }) => person as Person)
    .map(({ id, name }) => ({ id, name }))
    .groupBy(["id", "name"], { events: count() }, { window });
  const sellers = timed
    .filter(({ auction }) => auction !== null)
    .map(({ auction }) => ({ seller: (auction as Auction).seller }))
    .groupBy("seller", { events: count() }, { window });

  return people.windowJoin(sellers, {
    on: ["id", "seller"],
    window,
    select: ({ id, name, window_start }) => ({ id, name, start_time: new Date(window_start) }),
  });
}

/** Each bid in one category, with its auction. */
function q20(events: Events): Table<object> {
  const bids = events.filter(({ bid }) => bid !== null).map(({ bid }) => bid as Bid);
  const auctions = events
    .filter(({ auction }) => auction?.category === WANTED_CATEGORY)
    .map(({ auction }) => auction as Auction);

  return bids.toTable().join(auctions.toTable(), {
    on: ["auction", "id"],
    select: (bid, auction) => ({
      auction: bid.auction,
      bidder: bid.bidder,
      price: bid.price,
      channel: bid.channel,
      url: bid.url,
      bid_time: bid.date_time,
      bid_extra: bid.extra,
      item_name: auction.item_name,
      description: auction.description,
      initial_bid: auction.initial_bid,
      reserve: auction.reserve,
      auction_time: auction.date_time,
      expires: auction.expires,
      seller: auction.seller,
      category: auction.category,
      auction_extra: auction.extra,
    }),
  });
}

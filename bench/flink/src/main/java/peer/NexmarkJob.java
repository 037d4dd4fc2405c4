package peer;

import static peer.Main.number;
import static peer.Main.param;

import java.util.List;
import java.util.Map;

/** Nexmark's three queries that join, over views of one stream. */
final class NexmarkJob {
  private static final Map<String, String> QUERIES = Map.of(
      "q3", """
          SELECT p.name, p.city, p.state, a.id
          FROM auctions a JOIN persons p ON a.seller = p.id
          WHERE a.category = 10 AND p.state IN ('OR', 'ID', 'CA')
          """,
      "q8", """
          SELECT id, name, p.window_start AS start_time
          FROM (SELECT id, name, window_start, window_end
                FROM TUMBLE(TABLE persons, DESCRIPTOR(ts), INTERVAL '10' SECOND)
                GROUP BY id, name, window_start, window_end) p
          JOIN (SELECT seller, window_start, window_end
                FROM TUMBLE(TABLE auctions, DESCRIPTOR(ts), INTERVAL '10' SECOND)
                GROUP BY seller, window_start, window_end) a
            ON id = seller AND p.window_start = a.window_start AND p.window_end = a.window_end
          """,
      "q20", """
          SELECT b.auction, b.bidder, b.price, b.channel, b.url, b.date_time AS bid_time, b.extra AS bid_extra,
            a.item_name, a.description, a.initial_bid, a.reserve, a.date_time AS auction_time, a.expires,
            a.seller, a.category, a.extra AS auction_extra
          FROM bids b JOIN auctions a ON b.auction = a.id
          WHERE a.category = 10
          """);

  static void run(Engine engine) throws Exception {
    String query = param("QUERY");
    boolean windowed = query.equals("q8");
    var events = engine.generated(NexmarkEvents.COLUMNS, number("EVENTS"), NexmarkEvents::event);
    if (windowed) {
      engine.events("events", events);
    } else {
      engine.tables.createTemporaryView("events", events);
    }

    for (String kind : List.of("person", "auction", "bid")) {
      engine.tables.executeSql(
          "CREATE TEMPORARY VIEW %1$ss AS SELECT e.%1$s.*, ts FROM events e WHERE e.%1$s IS NOT NULL".formatted(kind));
    }
    engine.toFiles(QUERIES.get(query), !windowed);
  }
}

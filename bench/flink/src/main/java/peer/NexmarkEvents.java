package peer;

import static peer.Inputs.pick;

import java.util.stream.Stream;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;

/** The events of `inputs/nexmark.ts`, which explains them. */
final class NexmarkEvents {
  static final String COLUMNS = """
      person ROW<id INT, name STRING, email STRING, credit_card STRING, city STRING, state STRING,
        date_time INT, extra STRING>,
      auction ROW<id INT, item_name STRING, description STRING, initial_bid INT, reserve INT, date_time INT,
        expires INT, seller INT, category INT, extra STRING>,
      bid ROW<auction INT, bidder INT, price INT, channel STRING, url STRING, date_time INT, extra STRING>,
      ts TIMESTAMP(3)""";

  private static final int ROUND = 50;
  private static final int AUCTIONS_PER_ROUND = 3;
  private static final int EVENTS_PER_MS = 10;
  private static final int FIRST_ID = 1000;
  private static final int FIRST_CATEGORY = 10;
  private static final int CATEGORIES = 5;
  private static final int ACTIVE_PEOPLE = 1000;
  private static final int OPEN_AUCTIONS = 100;
  private static final int ID_LEAD = 10;
  private static final int HOT_SPAN = 100;

  private static final StringData[] STATES = texts("AZ", "CA", "ID", "OR", "WA", "WY");
  private static final StringData[] CHANNELS = texts("web", "phone", "mail", "partner");
  private static final int[] POWERS_OF_TEN = {1, 10, 100, 1000, 10_000, 100_000};
  private static final byte[] LETTERS = new byte[4096];

  static {
    for (int index = 0; index < LETTERS.length; index++) {
      LETTERS[index] = (byte) ('a' + pick(index, 0, 26));
    }
  }

  static RowData event(int index) {
    int round = index / ROUND;
    int place = index % ROUND;
    int time = index / EVENTS_PER_MS;

    return GenericRowData.of(
        place == 0 ? person(index, round, time) : null,
        place > 0 && place <= AUCTIONS_PER_ROUND ? auction(index, round, time) : null,
        place > AUCTIONS_PER_ROUND ? bid(index, round, time) : null,
        TimestampData.fromEpochMillis(time));
  }

  private static RowData person(int index, int round, int time) {
    return GenericRowData.of(
        FIRST_ID + round,
        text(index, 1, 12),
        text(index, 2, 16),
        text(index, 3, 19),
        text(index, 4, 9),
        STATES[pick(index, 5, STATES.length)],
        time,
        text(index, 6, 126));
  }

  private static RowData auction(int index, int round, int time) {
    int initial = price(index);
    return GenericRowData.of(
        FIRST_ID + round * AUCTIONS_PER_ROUND + index % ROUND - 1,
        text(index, 1, 12),
        text(index, 2, 50),
        initial,
        initial + pick(index, 3, initial),
        time,
        time + 1 + pick(index, 4, 333),
        FIRST_ID + (pick(index, 5, 4) > 0 ? hot(round) : recent(index, 6, round, ACTIVE_PEOPLE)),
        FIRST_CATEGORY + pick(index, 7, CATEGORIES),
        text(index, 8, 382));
  }

  private static RowData bid(int index, int round, int time) {
    int last = (round + 1) * AUCTIONS_PER_ROUND - 1;
    return GenericRowData.of(
        FIRST_ID + (pick(index, 1, 2) > 0 ? hot(last) : recent(index, 2, last, OPEN_AUCTIONS)),
        FIRST_ID + (pick(index, 3, 4) > 0 ? hot(round) + 1 : recent(index, 4, round, ACTIVE_PEOPLE)),
        price(index),
        CHANNELS[pick(index, 5, CHANNELS.length)],
        text(index, 6, 32),
        time,
        text(index, 7, 32));
  }

  private static int hot(int last) {
    return last - last % HOT_SPAN;
  }

  private static int recent(int index, int salt, int last, int span) {
    int count = Math.min(last + 1, span);
    return last + 1 - count + pick(index, salt, count + ID_LEAD);
  }

  private static int price(int index) {
    return (100 + pick(index, 20, 900)) * POWERS_OF_TEN[pick(index, 21, POWERS_OF_TEN.length)];
  }

  private static StringData text(int index, int salt, int length) {
    return StringData.fromBytes(LETTERS, pick(index, salt, LETTERS.length - length), length);
  }

  private static StringData[] texts(String... values) {
    return Stream.of(values).map(Inputs::text).toArray(StringData[]::new);
  }
}

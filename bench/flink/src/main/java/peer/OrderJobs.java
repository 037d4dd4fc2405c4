package peer;

import static peer.Inputs.pick;
import static peer.Inputs.text;
import static peer.Main.number;
import static peer.Main.param;

import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.Collector;

/** The joins of orders with products. Their generated rows are those of `inputs/orders.ts`. */
final class OrderJobs {
  private static final String PRODUCT = "id INT NOT NULL, name STRING";
  private static final String ORDER = "order_id INT NOT NULL, order_name STRING, cents INT, product_id INT";
  private static final String STORED_ORDER =
      "order_id INT NOT NULL, order_name STRING, order_date TIMESTAMP(6), order_price DECIMAL(10, 2), product_id INT";
  private static final String LEFT_JOIN =
      "SELECT orders.*, name AS product_name FROM orders LEFT JOIN products ON product_id = id";
  private static final int WINDOWS = 10;
  private static final long WINDOW_MS = 10_000;

  static void liveJoin(Engine engine) throws Exception {
    int products = number("PRODUCTS");
    int updateEvery = number("UPDATE_EVERY");
    int skew = number("SKEW");

    engine.upserts("products", "id", engine.generated(PRODUCT, products, id -> GenericRowData.of(id, text("product " + id))));
    engine.upserts("orders", "order_id", engine.generated(ORDER, number("ORDERS"), index -> {
      int inserted = index - index / updateEvery;
      boolean updates = index % updateEvery == updateEvery - 1;
      int id = updates ? pick(index, 1, inserted) : inserted;
      int share = pick(id, 2, 100);
      int product = share < skew ? 0 : pick(id, 4, products) + (share == 99 ? products : 0);
      RowKind kind = updates ? RowKind.UPDATE_AFTER : RowKind.INSERT;
      return GenericRowData.ofKind(kind, id, text("order " + id), pick(index, 3, 100_000), product);
    }));
    engine.toFiles(LEFT_JOIN, true);
  }

  static void tumblingJoin(Engine engine) throws Exception {
    int orders = number("ORDERS_PER_WINDOW");
    int products = number("PRODUCTS_PER_WINDOW");

    engine.events("products", engine.generated(PRODUCT + ", ts TIMESTAMP(3)", WINDOWS * products, index -> GenericRowData.of(
        index % products,
        text("product " + index % products + " in " + index / products),
        TimestampData.fromEpochMillis(index * WINDOW_MS / products))));
    engine.events("orders", engine.generated(ORDER + ", ts TIMESTAMP(3)", WINDOWS * orders, index -> GenericRowData.of(
        index,
        text("order " + index),
        pick(index, 3, 100_000),
        pick(index, 4, products),
        TimestampData.fromEpochMillis(index * WINDOW_MS / orders))));

    engine.toFiles("""
        SELECT order_id, cents, name AS product_name
        FROM (SELECT * FROM TUMBLE(TABLE orders, DESCRIPTOR(ts), INTERVAL '10' SECOND)) o
        JOIN (SELECT * FROM TUMBLE(TABLE products, DESCRIPTOR(ts), INTERVAL '10' SECOND)) p
          ON product_id = id AND o.window_start = p.window_start AND o.window_end = p.window_end
        """, false);
  }

  /** Both tables of SOURCE_URL, into the table `order_details` of TARGET_URL if there is one, or else into files. */
  static void capture(Engine engine) throws Exception {
    var type = Engine.rowType("product ROW<" + PRODUCT + ">, stored_order ROW<" + STORED_ORDER + ">");
    DataStream<RowData> changes = ShopSource.read(engine.streams, type);
    engine.upserts("products", "id", part(changes, 0, PRODUCT));
    engine.upserts("orders", "order_id", part(changes, 1, STORED_ORDER));

    if (param("TARGET_URL", "").isEmpty()) {
      engine.toFiles(LEFT_JOIN, true);
      return;
    }

    Address target = Address.of(param("TARGET_URL"));
    engine.tables.executeSql("""
        CREATE TABLE order_details (%s, product_name STRING, PRIMARY KEY (order_id) NOT ENFORCED) WITH (
          'connector' = 'jdbc', 'table-name' = 'order_details',
          'url' = 'jdbc:postgresql://%s:%d/%s?reWriteBatchedInserts=true', 'username' = '%s', 'password' = '%s',
          'sink.buffer-flush.max-rows' = '%d', 'sink.buffer-flush.interval' = '%d ms')
        """.formatted(STORED_ORDER, target.host(), target.port(), target.database(), target.user(), target.password(),
            number("FLUSH_ROWS"), number("FLUSH_MS")));
    engine.tables.sqlQuery(LEFT_JOIN).executeInsert("order_details").await();
  }

  private static DataStream<RowData> part(DataStream<RowData> changes, int place, String columns) {
    var type = Engine.rowType(columns);
    int arity = type.toRowSize();
    return changes.flatMap((RowData change, Collector<RowData> out) -> {
      if (!change.isNullAt(place)) {
        out.collect(change.getRow(place, arity));
      }
    }, type).setParallelism(changes.getParallelism());
  }
}

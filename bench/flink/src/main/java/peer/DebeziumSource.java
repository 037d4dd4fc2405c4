package peer;

import static peer.Inputs.text;
import static peer.Main.param;

import io.debezium.embedded.Connect;
import io.debezium.engine.ChangeEvent;
import io.debezium.engine.DebeziumEngine;
import java.math.BigDecimal;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.streaming.api.functions.source.legacy.SourceFunction;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.types.RowKind;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.source.SourceRecord;

/**
 * Inserts and updates of `products` and `orders` from one slot, as rows of (product, order) with one part set.
 * It ends after CHANGES of them. No run restores a checkpoint, so it is spared storing its position in one.
 */
@SuppressWarnings("deprecation")
final class DebeziumSource implements SourceFunction<RowData> {
  private final long changes = Long.parseLong(param("CHANGES", Long.toString(Long.MAX_VALUE)));
  private long seen;
  private transient volatile CompletableFuture<Void> ended;

  @Override
  public void run(SourceContext<RowData> context) throws Exception {
    ended = new CompletableFuture<>();
    var engine = DebeziumEngine.create(Connect.class)
        .using(settings())
        .using((success, message, error) -> ended.completeExceptionally(new IllegalStateException(message, error)))
        .notifying((events, committer) -> emit(events, context))
        .build();

    new Thread(engine, "debezium").start();
    ended.get();
  }

  @Override
  public void cancel() {
    ended.complete(null);
  }

  private void emit(List<ChangeEvent<SourceRecord, SourceRecord>> events, SourceContext<RowData> context) {
    // The benchmark's clock starts at this line, so Debezium's own start-up is not on it.
    if (seen == 0 && !events.isEmpty()) {
      System.out.println("started");
    }
    synchronized (context.getCheckpointLock()) {
      for (var event : events) {
        context.collect(toRow(event.value()));
      }
    }
    seen += events.size();
    if (seen >= changes) {
      ended.complete(null);
    }
  }

  private static RowData toRow(SourceRecord record) {
    Struct envelope = (Struct) record.value();
    Struct row = envelope.getStruct("after");
    RowKind kind = envelope.getString("op").equals("u") ? RowKind.UPDATE_AFTER : RowKind.INSERT;
    if (record.topic().endsWith(".products")) {
      return GenericRowData.of(GenericRowData.ofKind(kind, row.get("id"), text(row.getString("name"))), null);
    }

    long micros = row.getInt64("order_date");
    return GenericRowData.of(null, GenericRowData.ofKind(
        kind,
        row.get("order_id"),
        text(row.getString("order_name")),
        TimestampData.fromEpochMillis(micros / 1000, (int) (micros % 1000) * 1000),
        DecimalData.fromBigDecimal((BigDecimal) row.get("order_price"), 10, 2),
        row.get("product_id")));
  }

  private static Properties settings() {
    Address source = Address.of(param("SOURCE_URL"));
    Properties settings = new Properties();
    settings.put("name", "peer");
    settings.put("topic.prefix", "peer");
    settings.put("connector.class", "io.debezium.connector.postgresql.PostgresConnector");
    settings.put("offset.storage", "org.apache.kafka.connect.storage.MemoryOffsetBackingStore");
    settings.put("database.hostname", source.host());
    settings.put("database.port", Integer.toString(source.port()));
    settings.put("database.dbname", source.database());
    settings.put("database.user", source.user());
    settings.put("database.password", source.password());
    settings.put("plugin.name", "pgoutput");
    settings.put("slot.name", param("SLOT"));
    settings.put("publication.name", param("PUBLICATION"));
    settings.put("publication.autocreate.mode", "disabled");
    settings.put("table.include.list", "public.products,public.orders");
    settings.put("snapshot.mode", param("SNAPSHOT_MODE"));
    settings.put("extended.headers.enabled", "false");
    settings.put("record.processing.threads", "1");
    settings.put("max.batch.size", "4096");
    settings.put("max.queue.size", "16384");
    // The default is 500 ms, which would be most of the latency.
    settings.put("poll.interval.ms", "5");
    return settings;
  }
}

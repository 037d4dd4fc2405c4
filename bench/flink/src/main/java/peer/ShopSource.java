package peer;

import static peer.Inputs.text;
import static peer.Main.number;
import static peer.Main.param;

import java.math.BigDecimal;
import java.util.Properties;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.cdc.connectors.base.options.StartupOptions;
import org.apache.flink.cdc.connectors.postgres.source.PostgresSourceBuilder.PostgresIncrementalSource;
import org.apache.flink.cdc.debezium.DebeziumDeserializationSchema;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.Collector;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.source.SourceRecord;

/**
 * Inserts and updates of `products` and `orders` through Flink CDC, as rows of (product, order) with one part set.
 * Two SQL tables would take two slots, and make the server decode its log twice.
 */
final class ShopSource {
  /** Of the whole cluster, which is in this process. */
  private static final AtomicLong SEEN = new AtomicLong();

  /** READ says what to read: the `snapshot`, CHANGES from the `log` of a slot that exists, or `both` for ever. */
  static DataStream<RowData> read(StreamExecutionEnvironment streams, TypeInformation<RowData> type) {
    String what = param("READ");
    long changes = what.equals("log") ? number("CHANGES") : 0;
    Source<RowData, ?, ?> source = switch (what) {
      case "snapshot" -> connector(StartupOptions.snapshot(), type);
      case "log" -> new EndingSource<>(connector(StartupOptions.committed(), type), () -> SEEN.get() >= changes);
      default -> connector(StartupOptions.initial(), type);
    };

    // A log has one reader, and the snapshot before an endless one is small.
    int readers = what.equals("snapshot") ? streams.getParallelism() : 1;
    return streams.fromSource(source, WatermarkStrategy.noWatermarks(), "shop", type).setParallelism(readers);
  }

  private static PostgresIncrementalSource<RowData> connector(StartupOptions start, TypeInformation<RowData> type) {
    Properties debezium = new Properties();
    debezium.put("publication.name", param("PUBLICATION"));
    debezium.put("publication.autocreate.mode", "disabled");
    debezium.put("max.batch.size", "4096");
    debezium.put("max.queue.size", "16384");
    // The default is 500 ms, which would be most of the latency.
    debezium.put("poll.interval.ms", "5");

    Address server = Address.of(param("SOURCE_URL"));
    return PostgresIncrementalSource.<RowData>builder()
        .hostname(server.host())
        .port(server.port())
        .database(server.database())
        .username(server.user())
        .password(server.password())
        .schemaList("public")
        .tableList("public.products", "public.orders")
        .decodingPluginName("pgoutput")
        .slotName(param("SLOT"))
        .startupOptions(start)
        // Each chunk opens a connection and reads the schema.
        .splitSize(200_000)
        .fetchSize(10_000)
        // A backfill would make a slot for each chunk. Without it a change may come twice, which an upsert absorbs.
        .skipSnapshotBackfill(true)
        .debeziumProperties(debezium)
        .deserializer(new Rows(type))
        .build();
  }

  private static final class Rows implements DebeziumDeserializationSchema<RowData> {
    private final TypeInformation<RowData> type;

    Rows(TypeInformation<RowData> type) {
      this.type = type;
    }

    @Override
    public void deserialize(SourceRecord record, Collector<RowData> out) {
      // The benchmark's clock starts at this line, so the connector's own start-up is not on it.
      if (SEEN.getAndIncrement() == 0) {
        System.out.println("started");
      }
      out.collect(toRow(record));
    }

    @Override
    public TypeInformation<RowData> getProducedType() {
      return type;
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
}

package peer;

import static peer.Main.param;

import java.io.Serializable;
import java.util.function.IntFunction;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;
import org.apache.flink.connector.datagen.source.GeneratorFunction;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.api.TableDescriptor;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;
import org.apache.flink.types.Row;

/** Flink SQL over RowData, the form that its operators work on, so that no row is converted on the way in or out. */
final class Engine {
  interface Generator extends IntFunction<RowData>, Serializable {}

  final StreamExecutionEnvironment streams = StreamExecutionEnvironment.getExecutionEnvironment(settings());
  final StreamTableEnvironment tables = StreamTableEnvironment.create(streams);

  /** The benchmark passes Flink's own options, one `name=value` a line. */
  static Configuration settings() {
    Configuration settings = new Configuration();
    param("SETTINGS").lines().map(line -> line.split("=", 2)).forEach(pair -> settings.setString(pair[0], pair[1]));
    return settings;
  }

  static InternalTypeInfo<RowData> rowType(String columns) {
    return InternalTypeInfo.of((RowType) LogicalTypeParser.parse("ROW<" + columns + ">", Engine.class.getClassLoader()));
  }

  /** One ordered source, which prints the line at which the benchmark's clock starts. */
  DataStream<RowData> generated(String columns, long count, Generator generator) {
    GeneratorFunction<Long, RowData> next = index -> {
      if (index == 0) {
        System.out.println("started");
      }
      return generator.apply(index.intValue());
    };
    var source = new DataGeneratorSource<>(next, count, rowType(columns));
    return streams.fromSource(source, WatermarkStrategy.noWatermarks(), "generated").setParallelism(1);
  }

  /** A table of the latest row for each key. */
  @SuppressWarnings("unchecked")
  void upserts(String name, String key, DataStream<RowData> rows) {
    // The method is declared for Row, but goes by the stream's own type and passes RowData through.
    DataStream<Row> changes = (DataStream<Row>) (DataStream<?>) rows;
    Schema schema = Schema.newBuilder().primaryKey(key).build();
    tables.createTemporaryView(name, tables.fromChangelogStream(changes, schema, ChangelogMode.upsert()));
  }

  /** Events that are in the order of their column `ts`. */
  void events(String name, DataStream<RowData> rows) {
    tables.createTemporaryView(name, rows, Schema.newBuilder().watermark("ts", "ts - INTERVAL '0.001' SECOND").build());
  }

  /** Runs a query into the folder OUTPUT, as changes or as plain rows. */
  void toFiles(String query, boolean asChanges) throws Exception {
    Table result = tables.sqlQuery(query);
    var sink = TableDescriptor.forConnector(JsonLinesSink.NAME).option(JsonLinesSink.AS_CHANGES, asChanges);
    result.executeInsert(sink.build()).await();
  }
}

package peer;

import java.util.Set;
import org.apache.flink.api.common.serialization.BulkWriter;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.file.sink.FileSink;
import org.apache.flink.core.fs.Path;
import org.apache.flink.streaming.api.functions.sink.filesystem.bucketassigners.BasePathBucketAssigner;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.SinkV2Provider;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.table.types.logical.RowType;

/** Flink's exactly-once FileSink as a table that takes retractions, which its own file connector does not. */
public final class JsonLinesSink implements DynamicTableSinkFactory {
  static final String NAME = "json-lines";
  static final ConfigOption<Boolean> AS_CHANGES = ConfigOptions.key("as-changes").booleanType().noDefaultValue();

  @Override
  public String factoryIdentifier() {
    return NAME;
  }

  @Override
  public Set<ConfigOption<?>> requiredOptions() {
    return Set.of(AS_CHANGES);
  }

  @Override
  public Set<ConfigOption<?>> optionalOptions() {
    return Set.of();
  }

  @Override
  public DynamicTableSink createDynamicTableSink(Context context) {
    boolean asChanges = Configuration.fromMap(context.getCatalogTable().getOptions()).get(AS_CHANGES);
    return new Sink((RowType) context.getPhysicalRowDataType().getLogicalType(), asChanges);
  }

  private record Sink(RowType type, boolean asChanges) implements DynamicTableSink {
    @Override
    public ChangelogMode getChangelogMode(ChangelogMode requested) {
      return asChanges ? ChangelogMode.all() : ChangelogMode.insertOnly();
    }

    @Override
    public SinkRuntimeProvider getSinkRuntimeProvider(Context context) {
      var files = FileSink.forBulkFormat(new Path(Main.param("OUTPUT")), writers(type, asChanges));
      return SinkV2Provider.of(files.withBucketAssigner(new BasePathBucketAssigner<>()).build());
    }

    private static BulkWriter.Factory<RowData> writers(RowType type, boolean asChanges) {
      return stream -> new JsonLinesWriter(stream, type, asChanges);
    }

    @Override
    public DynamicTableSink copy() {
      return this;
    }

    @Override
    public String asSummaryString() {
      return NAME;
    }
  }
}

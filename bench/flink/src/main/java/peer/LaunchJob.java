package peer;

import java.time.Duration;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;

/** Prints the join of one order with one product. It uses the DataStream API, which starts sooner than SQL. */
public final class LaunchJob {
  public record Named(int product, String name) {}

  static void run() throws Exception {
    var streams = StreamExecutionEnvironment.getExecutionEnvironment(Engine.settings());
    one(streams, "order")
        .join(one(streams, "product"))
        .where(Named::product)
        .equalTo(Named::product)
        .window(TumblingEventTimeWindows.of(Duration.ofSeconds(10)))
        .apply((order, product) -> order.name() + " of " + product.name())
        .print();
    streams.execute();
  }

  private static DataStream<Named> one(StreamExecutionEnvironment streams, String name) {
    var watermarks = WatermarkStrategy.<Named>forMonotonousTimestamps().withTimestampAssigner((row, time) -> 0);
    return streams.fromData(new Named(1, name)).assignTimestampsAndWatermarks(watermarks);
  }
}

package peer;

import java.nio.charset.StandardCharsets;
import org.apache.flink.table.data.StringData;

/** What both generators are made of. */
final class Inputs {
  /** The same function as in `inputs/random.ts`. */
  static int pick(int index, int salt, int bound) {
    int bits = index * 0x9e3779b1 ^ salt * 0x7f4a7c15;
    bits = (bits ^ bits >>> 16) * 0x85ebca6b;
    bits = (bits ^ bits >>> 13) * 0xc2b2ae35;
    return ((bits ^ bits >>> 16) & 0x7fffffff) % bound;
  }

  /** The JDK's encoder is faster than the one that Flink would use later. */
  static StringData text(String value) {
    return StringData.fromBytes(value.getBytes(StandardCharsets.UTF_8));
  }
}

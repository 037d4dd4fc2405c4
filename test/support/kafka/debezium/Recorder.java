import com.fasterxml.jackson.databind.ObjectMapper;
import io.debezium.engine.ChangeEvent;
import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.format.Json;
import java.io.FileReader;
import java.io.FileWriter;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.Properties;

/** Runs Debezium once for each file of settings, and appends each record that it would send to FILE.jsonl. */
public class Recorder {
  public static void main(String[] files) throws IOException {
    for (String file : files) {
      var settings = new Properties();
      settings.load(new FileReader(file));

      var engine = DebeziumEngine.create(Json.class, Json.class, Json.class)
          .using(settings)
          .notifying(event -> append(file + ".jsonl", event))
          .build();
      new Thread(engine).start();
    }
  }

  private static void append(String file, ChangeEvent<String, String> event) {
    try (var output = new FileWriter(file, StandardCharsets.UTF_8, true)) {
      var record = new ObjectMapper().createObjectNode();
      record.put("topic", event.destination()).put("key", event.key()).put("value", event.value());
      var headers = record.putObject("headers");
      event.headers().forEach(header -> headers.put(header.getKey(), String.valueOf(header.getValue())));
      output.write(record + "\n");
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }
}

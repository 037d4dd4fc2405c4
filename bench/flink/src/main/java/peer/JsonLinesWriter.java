package peer;

import java.io.IOException;
import java.io.OutputStream;
import java.time.format.DateTimeFormatter;
import org.apache.flink.api.common.serialization.BulkWriter;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.core.JsonFactory;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.core.JsonGenerator;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.core.io.SerializedString;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.util.RowDataUtil;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.TimestampType;

/** Writes the bytes that livejoin's `jsonLines` does, straight from RowData and with no tree in between. */
final class JsonLinesWriter implements BulkWriter<RowData> {
  private static final JsonFactory JSON = new JsonFactory().setRootValueSeparator(null);
  private static final DateTimeFormatter MILLIS = DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSS'Z'");
  private static final DateTimeFormatter MICROS = DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSSSSS");
  private static final SerializedString BEFORE_INSERT = new SerializedString("{\"op\":\"c\",\"before\":null,\"after\":");
  private static final SerializedString AFTER_INSERT = new SerializedString("}\n");
  private static final SerializedString BEFORE_DELETE = new SerializedString("{\"op\":\"d\",\"before\":");
  private static final SerializedString AFTER_DELETE = new SerializedString(",\"after\":null}\n");

  private final JsonGenerator json;
  private final SerializedString[] names;
  private final LogicalType[] types;
  private final boolean asChanges;

  JsonLinesWriter(OutputStream stream, RowType type, boolean asChanges) throws IOException {
    this.json = JSON.createGenerator(stream);
    this.names = type.getFieldNames().stream().map(SerializedString::new).toArray(SerializedString[]::new);
    this.types = type.getChildren().toArray(LogicalType[]::new);
    this.asChanges = asChanges;
  }

  @Override
  public void addElement(RowData row) throws IOException {
    if (asChanges) {
      boolean inserts = RowDataUtil.isAccumulateMsg(row);
      json.writeRaw(inserts ? BEFORE_INSERT : BEFORE_DELETE);
      writeRow(row);
      json.writeRaw(inserts ? AFTER_INSERT : AFTER_DELETE);
    } else {
      writeRow(row);
      json.writeRaw('\n');
    }
  }

  private void writeRow(RowData row) throws IOException {
    json.writeStartObject();
    for (int column = 0; column < names.length; column++) {
      json.writeFieldName(names[column]);
      if (row.isNullAt(column)) {
        json.writeNull();
      } else {
        writeValue(row, column);
      }
    }
    json.writeEndObject();
  }

  private void writeValue(RowData row, int column) throws IOException {
    switch (types[column].getTypeRoot()) {
      case INTEGER -> json.writeNumber(row.getInt(column));
      case VARCHAR -> {
        byte[] text = row.getString(column).toBytes();
        json.writeUTF8String(text, 0, text.length);
      }
      case DECIMAL -> {
        DecimalType type = (DecimalType) types[column];
        json.writeString(row.getDecimal(column, type.getPrecision(), type.getScale()).toString());
      }
      case TIMESTAMP_WITHOUT_TIME_ZONE -> {
        int precision = ((TimestampType) types[column]).getPrecision();
        json.writeString((precision == 3 ? MILLIS : MICROS).format(row.getTimestamp(column, precision).toLocalDateTime()));
      }
      default -> throw new IllegalArgumentException("No JSON form is defined for " + types[column]);
    }
  }

  @Override
  public void flush() throws IOException {
    json.flush();
  }

  @Override
  public void finish() throws IOException {
    json.flush();
  }
}

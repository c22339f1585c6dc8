package firesteel.shim;

import firesteel.plan.Column;
import firesteel.plan.Field;
import firesteel.plan.Fragment;
import firesteel.plan.Operator;
import firesteel.plan.ReadOptions;
import firesteel.plan.Scan;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** Builds scans of the test files, and reads their results through the shim. */
final class Scans {
  static final Path DICTIONARY = Path.of("src/test/resources/dictionary.parquet");
  static final Path PLAIN = Path.of("src/test/resources/plain.parquet");

  // Not a multiple of 8, so that batches start inside a byte of a bitmap.
  static final int BATCH_ROWS = 13;

  private Scans() {}

  static Scan.Builder scan(Field... fields) {
    Scan.Builder scan = Scan.newBuilder();
    for (Field field : fields) {
      scan.addColumns(Column.newBuilder().setField(field));
    }
    return scan.setOptions(ReadOptions.newBuilder().setSparkMajor(4).setMaxBatchRows(BATCH_ROWS));
  }

  static Fragment plan(Scan.Builder scan) {
    return Fragment.newBuilder().setRoot(Operator.newBuilder().setScan(scan)).build();
  }

  static NativeFragment open(Host host, Field... fields) {
    return NativeFragment.open(plan(scan(fields)), host);
  }

  /** Reads the first column to its end, and closes the fragment. */
  static List<Object> drain(NativeFragment fragment) {
    List<Object> values = new ArrayList<>();
    try (fragment) {
      for (Batch batch = fragment.next(); batch != null; batch = fragment.next()) {
        for (int row = 0; row < batch.rowCount(); row++) {
          values.add(value(batch.column(0), row));
        }
        batch.close();
      }
    }
    return values;
  }

  /** A value in the form that {@link Columns} uses. */
  static Object value(ArrowVector vector, int row) {
    if (vector.isNull(row)) {
      return null;
    }
    if (vector.dictionary() != null) {
      return value(vector.dictionary(), vector.getInt(row));
    }
    return switch (vector.format()) {
      case "b" -> vector.getBoolean(row);
      case "c" -> vector.getByte(row);
      case "s" -> vector.getShort(row);
      case "i", "tdD", "tiM" -> vector.getInt(row);
      case "f" -> vector.getFloat(row);
      case "g" -> vector.getDouble(row);
      case "z" -> ByteBuffer.wrap(vector.getBytes(row));
      case "d:18,2,64" -> vector.getUnscaled(row).longValueExact();
      case "d:38,2" -> vector.getUnscaled(row);
      case "+l", "+m" ->
          IntStream.range(0, vector.getListLength(row))
              .mapToObj(i -> value(vector.child(0), vector.getListStart(row) + i))
              .toList();
      case "+s" ->
          IntStream.range(0, vector.childCount())
              .mapToObj(i -> value(vector.child(i), (int) vector.offset() + row))
              .toList();
      default -> vector.getLong(row);
    };
  }
}

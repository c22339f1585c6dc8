package firesteel.shim;

import static firesteel.plan.TypeKind.*;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Arrays.asList;

import firesteel.plan.Field;
import firesteel.plan.TypeKind;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.IntFunction;

/**
 * The columns that make_files.py writes. Bytes are a {@code ByteBuffer}, a decimal is unscaled, a
 * struct is a list, and a map is a list of such entries.
 */
final class Columns {
  static final int ROWS = 100;

  record Known(Field field, String format, IntFunction<Object> values) {
    Object valueAt(int row) {
      return row % 7 == 6 ? null : values.apply(row);
    }

    @Override
    public String toString() {
      return field.getName();
    }
  }

  static final Field INT = field("int", TYPE_KIND_INT);
  static final Field STRING = field("string", TYPE_KIND_STRING);
  private static final Field POINT =
      field(
          "struct", TYPE_KIND_STRUCT, field("x", TYPE_KIND_INT), field("label", TYPE_KIND_STRING));

  private Columns() {}

  static List<Known> all() {
    return List.of(
        new Known(field("nothing", TYPE_KIND_NULL), "n", row -> null),
        new Known(field("boolean", TYPE_KIND_BOOLEAN), "b", row -> row % 3 == 0),
        new Known(field("byte", TYPE_KIND_BYTE), "c", row -> (byte) (row - 50)),
        new Known(field("short", TYPE_KIND_SHORT), "s", row -> (short) (row * -300)),
        new Known(INT, "i", row -> row),
        new Known(field("long", TYPE_KIND_LONG), "l", row -> (long) -row << 40),
        new Known(field("float", TYPE_KIND_FLOAT), "f", row -> row / 4f),
        new Known(field("double", TYPE_KIND_DOUBLE), "g", row -> row / 3d),
        new Known(decimal("narrow", 18), "d:18,2,64", row -> (row - 50L) << 50),
        new Known(
            decimal("wide", 38),
            "d:38,2",
            row -> BigInteger.valueOf(row - 50).shiftLeft(100).add(BigInteger.valueOf(row))),
        new Known(STRING, "z", Columns::word),
        new Known(field("binary", TYPE_KIND_BINARY), "z", row -> bytes(0, 255, row)),
        new Known(field("date", TYPE_KIND_DATE), "tdD", row -> row * 100),
        new Known(field("timestamp", TYPE_KIND_TIMESTAMP), "tsu:UTC", row -> (long) row << 44),
        new Known(field("local", TYPE_KIND_TIMESTAMP_NTZ), "tsu:", row -> (long) row << 43),
        new Known(field("months", TYPE_KIND_YEAR_MONTH_INTERVAL), "tiM", row -> -row),
        new Known(field("duration", TYPE_KIND_DAY_TIME_INTERVAL), "tDu", row -> (long) row << 33),
        new Known(field("time", TYPE_KIND_TIME), "ttn", row -> row * 1_000_000L),
        new Known(
            field("list", TYPE_KIND_ARRAY, INT),
            "+l",
            row -> asList(row, null, -row).subList(0, row % 4)),
        new Known(
            field("map", TYPE_KIND_MAP, STRING, field("value", TYPE_KIND_LONG)),
            "+m",
            row ->
                List.of(asList(bytes('a'), (long) row), asList(bytes('b'), null))
                    .subList(0, row % 3)),
        new Known(POINT, "+s", Columns::point),
        new Known(
            field("deep", TYPE_KIND_ARRAY, field("inner", TYPE_KIND_ARRAY, POINT)),
            "+l",
            row -> asList(asList(point(row), null), null, List.of()).subList(0, row % 4)),
        new Known(
            field("variant", TYPE_KIND_VARIANT),
            "+s",
            row -> List.of(bytes(12, row), bytes(1, 0, 0))));
  }

  static Field field(String name, TypeKind kind, Field... children) {
    return Field.newBuilder().setName(name).setKind(kind).addAllChildren(asList(children)).build();
  }

  private static Field decimal(String name, int precision) {
    return field(name, TYPE_KIND_DECIMAL).toBuilder().setPrecision(precision).setScale(2).build();
  }

  private static Object word(int row) {
    return ByteBuffer.wrap(List.of("", "spark", "fïre🔥").get(row % 3).getBytes(UTF_8));
  }

  private static Object point(int row) {
    return asList(row % 2 == 1 ? row : null, word(row));
  }

  private static Object bytes(int... values) {
    ByteBuffer bytes = ByteBuffer.allocate(values.length);
    for (int value : values) {
      bytes.put((byte) value);
    }
    return bytes.flip();
  }
}

package firesteel.tools.schema;

import static firesteel.plan.TypeKind.TYPE_KIND_BINARY;
import static firesteel.plan.TypeKind.TYPE_KIND_BYTE;
import static firesteel.plan.TypeKind.TYPE_KIND_DATE;
import static firesteel.plan.TypeKind.TYPE_KIND_DECIMAL;
import static firesteel.plan.TypeKind.TYPE_KIND_DOUBLE;
import static firesteel.plan.TypeKind.TYPE_KIND_FLOAT;
import static firesteel.plan.TypeKind.TYPE_KIND_INT;
import static firesteel.plan.TypeKind.TYPE_KIND_LONG;
import static firesteel.plan.TypeKind.TYPE_KIND_NULL;
import static firesteel.plan.TypeKind.TYPE_KIND_SHORT;
import static firesteel.plan.TypeKind.TYPE_KIND_STRING;
import static firesteel.plan.TypeKind.TYPE_KIND_TIMESTAMP_NTZ;

import firesteel.plan.Field;
import firesteel.plan.TypeKind;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** The type that holds the values of several others. The scan has a conversion for each case. */
final class Widening {
  private static final int MAX_PRECISION = 38;

  // Spark's reader counts an integer's digits by its physical type.
  private static final int INT32_DIGITS = 10;
  private static final int INT64_DIGITS = 20;

  /** From the narrowest to the widest. */
  private static final List<TypeKind> INTEGERS =
      Arrays.asList(TYPE_KIND_BYTE, TYPE_KIND_SHORT, TYPE_KIND_INT, TYPE_KIND_LONG);

  // pandas makes floats of integers with a NULL. The scan refuses a BIGINT that would round.
  private static final Set<TypeKind> FIT_DOUBLE =
      EnumSet.of(
          TYPE_KIND_BYTE,
          TYPE_KIND_SHORT,
          TYPE_KIND_INT,
          TYPE_KIND_LONG,
          TYPE_KIND_FLOAT,
          TYPE_KIND_DOUBLE);
  private static final Set<TypeKind> FIT_DECIMAL =
      EnumSet.of(TYPE_KIND_BYTE, TYPE_KIND_SHORT, TYPE_KIND_INT, TYPE_KIND_LONG, TYPE_KIND_DECIMAL);

  private Widening() {}

  /** Has no name and no children. It is empty if some value would be lost. */
  static Optional<Field> of(List<Field> types) {
    Set<TypeKind> kinds = EnumSet.noneOf(TypeKind.class);
    types.forEach(type -> kinds.add(type.getKind()));
    kinds.remove(TYPE_KIND_NULL);
    if (kinds.isEmpty()) {
      return plain(TYPE_KIND_NULL);
    } else if (kinds.contains(TYPE_KIND_DECIMAL)) {
      return FIT_DECIMAL.containsAll(kinds) ? decimal(types) : Optional.empty();
    } else if (kinds.size() == 1) {
      return plain(kinds.iterator().next());
    } else if (INTEGERS.containsAll(kinds)) {
      return plain(Collections.max(kinds, Comparator.comparingInt(INTEGERS::indexOf)));
    } else if (FIT_DOUBLE.containsAll(kinds)) {
      return plain(TYPE_KIND_DOUBLE);
    } else if (kinds.equals(EnumSet.of(TYPE_KIND_STRING, TYPE_KIND_BINARY))) {
      return plain(TYPE_KIND_BINARY);
    } else if (kinds.equals(EnumSet.of(TYPE_KIND_DATE, TYPE_KIND_TIMESTAMP_NTZ))) {
      return plain(TYPE_KIND_TIMESTAMP_NTZ);
    }
    return Optional.empty();
  }

  private static Optional<Field> plain(TypeKind kind) {
    return Optional.of(Field.newBuilder().setKind(kind).build());
  }

  private static Optional<Field> decimal(List<Field> types) {
    int scale = types.stream().mapToInt(Field::getScale).max().orElse(0);
    int precision = scale + types.stream().mapToInt(Widening::integerDigits).max().orElse(0);
    if (precision > MAX_PRECISION) {
      return Optional.empty();
    }
    Field.Builder type = Field.newBuilder().setKind(TYPE_KIND_DECIMAL);
    return Optional.of(type.setPrecision(precision).setScale(scale).build());
  }

  private static int integerDigits(Field type) {
    if (INTEGERS.contains(type.getKind())) {
      return type.getKind() == TYPE_KIND_LONG ? INT64_DIGITS : INT32_DIGITS;
    }
    return type.getPrecision() - type.getScale();
  }
}

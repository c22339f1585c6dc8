package firesteel.shim;

import firesteel.plan.Fragment;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.arrow.c.ArrowArray;
import org.apache.arrow.c.CDataDictionaryProvider;
import org.apache.arrow.c.Data;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.DurationVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.IntVector;
import org.apache.arrow.vector.IntervalYearVector;
import org.apache.arrow.vector.TimeStampVector;
import org.apache.arrow.vector.complex.ListVector;
import org.apache.arrow.vector.complex.StructVector;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.validate.ValidateVectorBufferVisitor;
import org.apache.arrow.vector.validate.ValidateVectorDataVisitor;

/** Consumes the library's C structs with Arrow Java, which shares no code with the shim. */
final class ArrowJava {
  final List<Object> firstColumn = new ArrayList<>();
  final List<Field> schemas = new ArrayList<>();
  int batches;

  ArrowJava(Fragment plan, Host host) {
    NativeLibrary.load();
    long fragment = Natives.open(plan.toByteArray(), new Callbacks(host));
    try (BufferAllocator allocator = new RootAllocator();
        CDataDictionaryProvider dictionaries = new CDataDictionaryProvider()) {
      for (long batch = Natives.next(fragment); batch != 0; batch = Natives.next(fragment)) {
        consume(batch, allocator, dictionaries);
        batches++;
      }
    } finally {
      Natives.close(fragment);
    }
  }

  private void consume(
      long batch, BufferAllocator allocator, CDataDictionaryProvider dictionaries) {
    var schema = org.apache.arrow.c.ArrowSchema.wrap(batch + ArrowVector.STRUCT_BYTES);
    if (schema.snapshot().release != 0) {
      schemas.add(Data.importField(allocator, schema, dictionaries));
    }
    try (FieldVector root = readable(schemas.get(schemas.size() - 1)).createVector(allocator)) {
      try {
        Data.importIntoVector(allocator, ArrowArray.wrap(batch), root, dictionaries);
      } finally {
        // Arrow Java has moved the array out, so only its own release may free the buffers.
        Natives.release(batch);
      }
      // Not validateFull, whose check of types takes every map for a mistyped list.
      root.accept(new ValidateVectorBufferVisitor(), null);
      root.accept(new ValidateVectorDataVisitor(), null);
      for (int row = 0; row < root.getValueCount(); row++) {
        firstColumn.add(value(root.getChildrenFromFields().get(0), row, dictionaries));
      }
    }
  }

  // Arrow Java parses the format of 64-bit decimals, but has no vector for them.
  private static Field readable(Field field) {
    if (field.getType() instanceof ArrowType.Decimal decimal && decimal.getBitWidth() == 64) {
      return new Field(field.getName(), FieldType.nullable(new ArrowType.Int(64, true)), null);
    }
    List<Field> children = field.getChildren().stream().map(ArrowJava::readable).toList();
    return new Field(field.getName(), field.getFieldType(), children);
  }

  /** A value in the form that {@link Columns} uses. */
  private static Object value(FieldVector vector, int row, DictionaryProvider dictionaries) {
    if (vector.isNull(row)) {
      return null;
    }
    var encoding = vector.getField().getDictionary();
    if (encoding != null) {
      FieldVector values = dictionaries.lookup(encoding.getId()).getVector();
      return value(values, ((IntVector) vector).get(row), dictionaries);
    }
    if (vector instanceof ListVector list) {
      return IntStream.range(list.getElementStartIndex(row), list.getElementEndIndex(row))
          .mapToObj(i -> value(list.getDataVector(), i, dictionaries))
          .toList();
    }
    if (vector instanceof StructVector struct) {
      return struct.getChildrenFromFields().stream()
          .map(child -> value(child, row, dictionaries))
          .toList();
    }
    if (vector instanceof TimeStampVector timestamps) {
      return timestamps.get(row);
    }
    if (vector instanceof IntervalYearVector months) {
      return months.get(row);
    }
    if (vector instanceof DurationVector) {
      return DurationVector.get(vector.getDataBuffer(), row);
    }
    Object value = vector.getObject(row);
    if (value instanceof BigDecimal decimal) {
      return decimal.unscaledValue();
    }
    return value instanceof byte[] bytes ? ByteBuffer.wrap(bytes) : value;
  }
}

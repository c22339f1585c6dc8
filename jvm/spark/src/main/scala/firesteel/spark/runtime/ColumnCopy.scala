package firesteel.spark.runtime

import java.nio.ByteBuffer
import java.util.Arrays

import firesteel.spark.common.{NativeTypes, SparkLine}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters
import org.apache.spark.sql.catalyst.types.PhysicalDataType
import org.apache.spark.sql.catalyst.util.ArrayData
import org.apache.spark.sql.execution.vectorized.OnHeapColumnVector
import org.apache.spark.sql.types._
import org.apache.spark.sql.vectorized.{ColumnarArray, ColumnVector}
import org.apache.spark.unsafe.types.UTF8String

/** Gathers the values of one column for [[PlainColumns]], by the getters that every vector has. */
private abstract class ColumnCopy {
  private var count = 0

  /** A set bit for each NULL. Empty until there is one. */
  private val nulls = new java.util.BitSet

  protected def addValue(from: SpecializedGetters, at: Int): Unit

  /** Fills the place of a NULL. */
  protected def addBlank(): Unit

  protected def parts: Seq[Bytes] = Nil

  protected def children: Seq[ColumnCopy] = Nil

  final def rows: Int = count

  final def add(from: SpecializedGetters, at: Int): Unit =
    if (from.isNullAt(at)) addNull()
    else {
      addValue(from, at)
      count += 1
    }

  final def addNull(): Unit = {
    addBlank()
    nulls.set(count)
    count += 1
  }

  def addAll(values: ArrayData): Unit = {
    val end = values.numElements()
    var at = 0
    while (at < end) {
      add(values, at)
      at += 1
    }
  }

  /** `count` rows of a whole column. A loop over one class of vector is several times as fast. */
  def addRows(vector: ColumnVector, start: Int, count: Int): Unit =
    addAll(new ColumnarArray(vector, start, count))

  /** The column's first byte, apart from whether it has NULLs. */
  protected def flags: Int = 0

  protected final def countValues(added: Int): Unit = count += added

  def size: Long = 1L + validityBytes + parts.map(_.size.toLong).sum + children.map(_.size).sum

  /** Writes the column, and starts an empty one. */
  def moveTo(record: ByteBuffer): Unit = {
    record.put((flags | (if (nulls.isEmpty) 0 else ColumnCopy.HasNulls)).toByte)
    if (!nulls.isEmpty) {
      val length = validityBytes
      nulls.flip(0, count)
      record.put(Arrays.copyOf(nulls.toByteArray, length))
    }
    nulls.clear()
    count = 0
    parts.foreach(_.moveTo(record))
    children.foreach(_.moveTo(record))
  }

  private def validityBytes: Int = if (nulls.isEmpty) 0 else (count + 7) / 8
}

private[runtime] object ColumnCopy {

  /** The bits of a column's first byte, as in `plain_columns.rs`. */
  val HasNulls = 1
  val IsDictionary = 2

  /** `dataType` must hold no user-defined type. */
  def of(dataType: DataType): ColumnCopy = dataType match {
    case NullType                                     => new Nulls
    case kind: DecimalType                            => new Decimals(kind)
    case _: StringType | _: CharType | _: VarcharType => new Texts
    case BinaryType => new Strings((from, at) => UTF8String.fromBytes(from.getBinary(at)))
    case ArrayType(element, _)  => new Lists(Seq(element), (from, at) => Seq(from.getArray(at)))
    case MapType(key, value, _) => new Lists(Seq(key, value), sidesOfMap)
    case StructType(fields) =>
      new Structs(fields.toList.map(_.dataType), _.getStruct(_, fields.length))
    case CalendarIntervalType =>
      new Structs(Seq(IntegerType, IntegerType, LongType), partsOfInterval)
    case _ if NativeTypes.isVariant(dataType) =>
      new Structs(Seq(BinaryType, BinaryType), SparkLine.partsOfVariant)
    case _ => new NumberCopy(PhysicalDataType(dataType), dataType.defaultSize)
  }

  private def sidesOfMap(from: SpecializedGetters, at: Int): Seq[ArrayData] = {
    val map = from.getMap(at)
    Seq(map.keyArray(), map.valueArray())
  }

  private def partsOfInterval(from: SpecializedGetters, at: Int): InternalRow = {
    val interval = from.getInterval(at)
    InternalRow(interval.months, interval.days, interval.microseconds)
  }

  private final class Nulls extends ColumnCopy {
    override protected def addValue(from: SpecializedGetters, at: Int): Unit = ()

    override protected def addBlank(): Unit = ()

    override def size: Long = 0

    override def moveTo(record: ByteBuffer): Unit =
      super.moveTo(ByteBuffer.allocate(super.size.toInt))
  }

  private final class Decimals(kind: DecimalType) extends ColumnCopy {
    private val values = new Bytes
    private val isWide = DecimalType.isByteArrayDecimalType(kind)

    override protected val parts: Seq[Bytes] = Seq(values)

    override protected def addBlank(): Unit = {
      values.add(0, 8)
      if (isWide) values.add(0, 8)
    }

    override protected def addValue(from: SpecializedGetters, at: Int): Unit = {
      val value = from.getDecimal(at, kind.precision, kind.scale)
      if (isWide) {
        val unscaled = value.toJavaBigDecimal.setScale(kind.scale).unscaledValue
        values.add(unscaled.longValue, 8)
        values.add(unscaled.shiftRight(64).longValue, 8)
      } else values.add(value.toUnscaledLong, 8)
    }
  }

  /** Values whose ends are listed, after a first zero. */
  private abstract class WithOffsets extends ColumnCopy {
    protected final val offsets = new Bytes
    offsets.add(0, Integer.BYTES)

    protected def end: Int

    override protected final def addBlank(): Unit = offsets.add(end.toLong, Integer.BYTES)

    override final def moveTo(record: ByteBuffer): Unit = {
      super.moveTo(record)
      offsets.add(0, Integer.BYTES)
    }
  }

  private class Strings(get: Getter[UTF8String]) extends WithOffsets {
    private val bytes = new Bytes

    override protected val parts: Seq[Bytes] = Seq(offsets, bytes)

    override protected def end: Int = bytes.size

    override protected def addValue(from: SpecializedGetters, at: Int): Unit = addText(
      get(from, at)
    )

    protected final def addText(text: UTF8String): Unit = {
      bytes.addAll(text.getBaseObject, text.getBaseOffset, text.numBytes)
      addBlank()
    }
  }

  private final class Texts extends Strings(_.getUTF8String(_)) {
    override def addRows(vector: ColumnVector, start: Int, count: Int): Unit = vector match {
      case heap: OnHeapColumnVector =>
        var at = start
        while (at < start + count) {
          if (heap.isNullAt(at)) addNull()
          else {
            addText(heap.getUTF8String(at))
            countValues(1)
          }
          at += 1
        }
      case _ => super.addRows(vector, start, count)
    }
  }

  /** An array has one side, and a map two. */
  private final class Lists(sides: Seq[DataType], get: Getter[Seq[ArrayData]]) extends WithOffsets {
    override protected val parts: Seq[Bytes] = Seq(offsets)

    override protected val children: Seq[ColumnCopy] = sides.map(of)

    override protected def end: Int = children.head.rows

    override protected def addValue(from: SpecializedGetters, at: Int): Unit = {
      val items = get(from, at).iterator
      children.foreach(_.addAll(items.next()))
      addBlank()
    }
  }

  private final class Structs(types: Seq[DataType], get: Getter[InternalRow]) extends ColumnCopy {
    override protected val children: IndexedSeq[ColumnCopy] = types.map(of).toVector

    override protected def addBlank(): Unit = children.foreach(_.addNull())

    override protected def addValue(from: SpecializedGetters, at: Int): Unit = {
      val fields = get(from, at)
      children.indices.foreach(field => children(field).add(fields, field))
    }
  }

  /** Unlike a function, it does not box the position. */
  @FunctionalInterface
  private trait Getter[T] {
    def apply(from: SpecializedGetters, at: Int): T
  }
}

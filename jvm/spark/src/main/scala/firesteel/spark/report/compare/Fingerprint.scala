package firesteel.spark.report.compare

import scala.collection.mutable

import firesteel.spark.common.NativeTypes
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{SpecializedGetters, UnsafeProjection, XXH64}
import org.apache.spark.sql.catalyst.util.ArrayData
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.Platform

/**
 * Tells rows apart. Spark's own hashes would not: they skip NULLs, and so miss in which column one is.
 *
 * @param keepsFloats
 *   whether floating-point values are set aside, and only their signs hashed
 */
private[compare] final class Fingerprint(schema: StructType, keepsFloats: Boolean) {
  private val rowType = NativeTypes.withoutUdts(schema).asInstanceOf[StructType]
  private val projections = mutable.Map.empty[DataType, UnsafeProjection]
  private val floats = mutable.ArrayBuffer.empty[Double]
  private var hash = 0L

  /** The hash of `row`, and the values that were set aside. */
  def of(row: InternalRow): (Long, Array[Double]) = {
    hash = 0
    floats.clear()
    addFields(row, rowType)
    (hash, floats.toArray)
  }

  private def addFields(row: InternalRow, of: StructType): Unit =
    of.fields.indices.foreach(at => add(row, at, of.fields(at).dataType))

  private def addElements(array: ArrayData, of: DataType): Unit = {
    addLong(array.numElements().toLong)
    (0 until array.numElements()).foreach(add(array, _, of))
  }

  private def add(from: SpecializedGetters, at: Int, dataType: DataType): Unit = {
    addLong(if (from.isNullAt(at)) 0 else 1)
    if (!from.isNullAt(at)) dataType match {
      case FloatType             => addFloat(from.getFloat(at).toDouble)
      case DoubleType            => addFloat(from.getDouble(at))
      case IntegerType           => addLong(from.getInt(at).toLong)
      case LongType              => addLong(from.getLong(at))
      case _: StringType         => hash = XXH64.hashUTF8String(from.getUTF8String(at), hash)
      case struct: StructType    => addFields(from.getStruct(at, struct.length), struct)
      case ArrayType(element, _) => addElements(from.getArray(at), element)
      case MapType(key, value, _) =>
        addElements(from.getMap(at).keyArray(), key)
        addElements(from.getMap(at).valueArray(), value)
      case other =>
        val toUnsafe = projections.getOrElseUpdate(other, UnsafeProjection.create(Array(other)))
        val bytes = toUnsafe(InternalRow(from.get(at, other))).getBytes
        hash = XXH64.hashUnsafeBytes(bytes, Platform.BYTE_ARRAY_OFFSET.toLong, bytes.length, hash)
    }
  }

  private def addFloat(value: Double): Unit =
    if (!keepsFloats) addLong(java.lang.Double.doubleToLongBits(value))
    else {
      floats += value
      // No relative tolerance bridges signs, NaNs or infinities. The two zeros are alike.
      val kind = if (value.isInfinite) value else math.signum(value) + 0.0
      addLong(java.lang.Double.doubleToLongBits(kind))
    }

  private def addLong(value: Long): Unit = hash = XXH64.hashLong(value, hash)
}

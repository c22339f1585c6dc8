package firesteel.spark.runtime

import java.nio.ByteBuffer
import java.util.Arrays

import scala.collection.mutable

import org.apache.spark.sql.catalyst.expressions.SpecializedGetters
import org.apache.spark.sql.execution.vectorized.{ConstantColumnVector, WritableColumnVector}
import org.apache.spark.sql.types.DataType
import org.apache.spark.sql.vectorized.{ColumnarArray, ColumnVector}

/** Gathers strings that Spark holds as a dictionary or a constant, and copies each of them once. */
private final class DictionaryCopy(dataType: DataType) extends ColumnCopy {
  private val keys = new Bytes
  private val entries = ColumnCopy.of(dataType)
  private val entryCount = new Bytes

  /** By Spark's id: the entry's key plus one, or zero until a row has it. */
  private var keysById = new Array[Int](1)
  private val usedIds = mutable.ArrayBuffer.empty[Int]

  /** Of the rows that are being added. */
  private var ids: Option[WritableColumnVector] = None
  private var firstRow = 0

  override protected val parts: Seq[Bytes] = Seq(keys, entryCount)

  override protected val children: Seq[ColumnCopy] = Seq(entries)

  override protected def flags: Int = ColumnCopy.IsDictionary

  override def addRows(vector: ColumnVector, start: Int, count: Int): Unit = {
    ids = Some(vector).collect { case encoded: WritableColumnVector => encoded.getDictionaryIds }
    firstRow = start
    addAll(new ColumnarArray(vector, start, count))
  }

  override protected def addValue(from: SpecializedGetters, at: Int): Unit = {
    val id = if (ids.isEmpty) 0 else ids.get.getDictId(firstRow + at)
    if (id >= keysById.length) keysById = Arrays.copyOf(keysById, 2 * id)
    if (keysById(id) == 0) {
      entries.add(from, at)
      usedIds += id
      keysById(id) = entries.rows
    }
    keys.add(keysById(id) - 1L, Integer.BYTES)
  }

  override protected def addBlank(): Unit = keys.add(0, Integer.BYTES)

  override def size: Long = super.size + Integer.BYTES

  override def moveTo(record: ByteBuffer): Unit = {
    entryCount.add(entries.rows.toLong, Integer.BYTES)
    super.moveTo(record)
    usedIds.foreach(keysById(_) = 0)
    usedIds.clear()
  }
}

private[runtime] object DictionaryCopy {
  def canRead(vector: ColumnVector): Boolean = vector match {
    case writable: WritableColumnVector => writable.hasDictionary
    case other                          => other.isInstanceOf[ConstantColumnVector]
  }
}

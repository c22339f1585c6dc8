package firesteel.spark.sources

import java.io.DataOutputStream
import java.util.function.LongConsumer

import scala.collection.mutable

import com.google.protobuf.ByteString
import org.roaringbitmap.RoaringBitmap

/** Gathers positions of rows in a file, for `TableSplit.deleted_rows`. */
private[sources] final class RowPositions extends LongConsumer {

  /** The low 32 bits of the positions, by their high bits. */
  private val bitmaps = mutable.LongMap.empty[RoaringBitmap]

  override def accept(position: Long): Unit =
    bitmaps.getOrElseUpdate(position >>> 32, new RoaringBitmap).add(position.toInt)

  // The format is little-endian.
  def bytes: ByteString = {
    val buffer = ByteString.newOutput()
    val out = new DataOutputStream(buffer)
    out.writeLong(java.lang.Long.reverseBytes(bitmaps.size.toLong))
    bitmaps.toList.sortBy(_._1).foreach { case (high, bitmap) =>
      out.writeInt(Integer.reverseBytes(high.toInt))
      bitmap.serialize(out)
    }
    buffer.toByteString
  }
}

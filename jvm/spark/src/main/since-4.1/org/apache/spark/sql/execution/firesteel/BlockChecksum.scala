package org.apache.spark.sql.execution.firesteel

import org.apache.spark.shuffle.checksum.RowBasedChecksum
import org.apache.spark.sql.catalyst.InternalRow

/** A plain sum, since Spark's way of combining records would show how rows fell into blocks. */
private final class BlockChecksum(ofRecord: InternalRow => Long) extends RowBasedChecksum {
  private var sum = 0L

  override def update(key: Any, value: Any): Unit = sum += calculateRowChecksum(key, value)

  override def getValue: Long = sum

  override def calculateRowChecksum(key: Any, value: Any): Long = ofRecord(
    value.asInstanceOf[InternalRow]
  )
}

private object BlockChecksum {

  /** One for each partition, or none. */
  def of(shuffle: BlockShuffle): Array[RowBasedChecksum] =
    shuffle.checksumOf.toList
      .flatMap(it => Seq.fill(shuffle.partitions)(new BlockChecksum(it)))
      .toArray
}

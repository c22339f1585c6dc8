package org.apache.spark.sql.execution.firesteel

import org.apache.spark.ShuffleDependency
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.internal.SQLConf

/** Before 4.1, Spark has no checksums of rows. */
private class BlockDependency(shuffle: BlockShuffle, conf: SQLConf)
    extends ShuffleDependency[Int, InternalRow, InternalRow](
      shuffle.records,
      shuffle.partitioner,
      shuffle.serializer,
      shuffleWriterProcessor = shuffle.writer
    )

package org.apache.spark.sql.execution.firesteel

import org.apache.spark.ShuffleDependency
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.internal.SQLConf

/** From 4.2, Spark can also roll back the whole query. */
private class BlockDependency(shuffle: BlockShuffle, conf: SQLConf)
    extends ShuffleDependency[Int, InternalRow, InternalRow](
      shuffle.records,
      shuffle.partitioner,
      shuffle.serializer,
      shuffleWriterProcessor = shuffle.writer,
      rowBasedChecksums = BlockChecksum.of(shuffle),
      _checksumMismatchFullRetryEnabled =
        shuffle.checksumOf.isDefined && conf.shuffleChecksumMismatchFullRetryEnabled,
      checksumMismatchQueryLevelRollbackEnabled =
        shuffle.checksumOf.isDefined && conf.shuffleChecksumMismatchQueryLevelRollbackEnabled
    )

package firesteel.spark.sinks

import firesteel.spark.runtime.{Fragments, NativeConsumer}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.catalog.BucketSpec
import org.apache.spark.sql.catalyst.expressions.{
  Attribute,
  AttributeMap,
  AttributeReference,
  Expression
}
import org.apache.spark.sql.connector.write.WriterCommitMessage
import org.apache.spark.sql.execution.{ColumnarToRowExec, SparkPlan}
import org.apache.spark.sql.execution.datasources._
import org.apache.spark.sql.types.{BinaryType, LongType}
import org.apache.spark.sql.vectorized.ColumnarBatch

/**
 * Encodes Parquet files natively, in place of a `WriteFilesExec`. It is a subclass, because Spark
 * 3.5 finds the node of a planned write by that class.
 */
final class FiresteelWriteFilesExec(
    rows: SparkPlan,
    format: FileFormat,
    partitions: Seq[Attribute],
    buckets: Option[BucketSpec],
    writerOptions: Map[String, String],
    fixedPartitions: Map[String, String]
) extends WriteFilesExec(rows, format, partitions, buckets, writerOptions, fixedPartitions)
    with NativeConsumer {

  override protected def doExecuteWrite(spec: WriteFilesSpec): RDD[WriterCommitMessage] = {
    val job = spec.description
    val hadoop = job.serializableHadoopConf.value
    val settings = new ParquetSettings(hadoop, hadoop.get("parquet.compression"))
    // Spark's own commands have no other, and another would want to see the rows.
    if (job.statsTrackers.exists(_.getClass != classOf[BasicWriteJobStatsTracker]))
      copy(child = if (child.supportsColumnar) ColumnarToRowExec(child) else child)
        .executeWrite(spec)
    else {
      val task = new WriteTask(job, spec.committer, settings.rowGroupBytes)
      val pieces = encode(job, settings, task.keys)
      // An empty result still needs a task, which writes its schema.
      val tasks =
        if (pieces.getNumPartitions > 0) pieces
        else Fragments.onePartition[ColumnarBatch](sparkContext)(() => Iterator.empty)
      tasks.mapPartitions(batches => Iterator(task.run(batches)))
    }
  }

  private def encode(
      job: WriteJobDescription,
      settings: ParquetSettings,
      keys: Seq[Attribute]
  ): RDD[ColumnarBatch] = {
    // The job's columns are those of the query before it was optimized.
    val current = AttributeMap(job.allColumns.zip(child.output))
    val wanted: Seq[Expression] =
      job.dataColumns ++ job.partitionColumns ++ job.bucketSpec.map(_.bucketIdExpression)
    val columns = wanted.map(_.transformUp { case column: Attribute => current(column) })
    val output = Seq(BinaryType, LongType).map(AttributeReference("", _)()) ++ keys
    Fragments.run(output) { fragment =>
      val projected = fragment
        .operator(columns.map(it => AttributeReference("", it.dataType)()), fragment.input(child))
        .setProject(fragment.projection(columns, child.output))
      val write = WriteMessage.build(job, settings, conf, fragment.encoder)
      fragment.operator(output, projected).setWriteParquet(write)
    }
  }

  override protected def withNewChildInternal(newChild: SparkPlan): WriteFilesExec =
    FiresteelWriteFilesExec.of(this, newChild)

  // A rule's result that equals its input is dropped.
  override def canEqual(other: Any): Boolean = other.isInstanceOf[FiresteelWriteFilesExec]

  override def equals(other: Any): Boolean = canEqual(other) && super.equals(other)

  override def hashCode: Int = super.hashCode
}

private[sinks] object FiresteelWriteFilesExec {
  def of(write: WriteFilesExec, rows: SparkPlan): FiresteelWriteFilesExec = {
    import write._
    new FiresteelWriteFilesExec(
      rows,
      fileFormat,
      partitionColumns,
      bucketSpec,
      options,
      staticPartitions
    )
  }
}

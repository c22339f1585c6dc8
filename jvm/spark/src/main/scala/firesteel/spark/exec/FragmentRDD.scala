package firesteel.spark.exec

import firesteel.plan.Fragment
import firesteel.spark.memory.{MemoryAccount, MemoryPool}
import firesteel.spark.plugin.NativeRuntime
import firesteel.spark.scan.{FileInput, SplitFeed}
import org.apache.spark.{Partition, SparkContext, SparkEnv, TaskContext}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.execution.datasources.FilePartition
import org.apache.spark.sql.types.DataType
import org.apache.spark.sql.vectorized.ColumnarBatch

/** Runs one native fragment over each partition of `input`. */
private final class FragmentRDD(
    spark: SparkContext,
    fragment: Array[Byte],
    outputTypes: Array[DataType],
    input: FileInput,
    metrics: FragmentMetrics
) extends RDD[ColumnarBatch](spark, Nil) {

  override protected def getPartitions: Array[Partition] = input.partitions.toArray[Partition]

  override protected def getPreferredLocations(partition: Partition): Seq[String] =
    partition.asInstanceOf[FilePartition].preferredLocations().toList

  override def compute(partition: Partition, task: TaskContext): Iterator[ColumnarBatch] = {
    val runtime = NativeRuntime.of(SparkEnv.get.conf)
    val files = partition.asInstanceOf[FilePartition].files
    val host = new TaskHost(
      task,
      new SplitFeed(input, files, runtime.readAhead, task),
      new MemoryAccount(MemoryPool.of(task, runtime.budget))
    )
    val batches = new FragmentIterator(Fragment.parseFrom(fragment), host, outputTypes, metrics)
    task.addTaskCompletionListener[Unit](_ => batches.close())
    batches
  }
}

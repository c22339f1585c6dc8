package firesteel.spark.runtime

import firesteel.plan.Fragment
import firesteel.spark.expr.HostExpressions
import org.apache.spark.{Dependency, OneToOneDependency, Partition, SparkContext, SparkEnv}
import org.apache.spark.TaskContext
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.connector.read.InputPartition
import org.apache.spark.sql.types.DataType
import org.apache.spark.sql.vectorized.ColumnarBatch

/** One task's splits, and its partition of each input that has partitions. */
private final class FragmentPartition(
    override val index: Int,
    val splits: Option[InputPartition],
    val parents: Vector[Option[Partition]]
) extends Partition

/**
 * Runs one native fragment over the corresponding partitions of `files` and `inputs`.
 *
 * @param partitionCount
 *   that of a source which needs neither
 * @param origin
 *   the node whose rows these are
 */
private final class FragmentRDD(
    spark: SparkContext,
    fragment: Array[Byte],
    outputTypes: Array[DataType],
    files: Option[SplitSource],
    inputs: Vector[FragmentInput],
    partitionCount: Option[Int],
    expressions: Vector[HostExpressions],
    metrics: FragmentMetrics,
    times: FragmentTimes,
    @transient val origin: Option[NativeExec]
) extends RDD[ColumnarBatch](spark, FragmentRDD.dependenciesOn(inputs)) {

  private def parents: Vector[Option[RDD[_]]] = inputs.map {
    case input: PartitionedInput => Some(input.rdd)
    case _: BroadcastInput       => None
  }

  override protected def getPartitions: Array[Partition] = {
    val splits = files.map(_.partitions.toVector)
    val counts = (splits.map(_.length).toList ++ partitionCount ++ parents.flatten.map(
      _.getNumPartitions
    )).distinct
    require(counts.length <= 1, s"A fragment's inputs have unequal numbers of partitions: $counts")
    Array.tabulate(counts.headOption.getOrElse(1)) { index =>
      new FragmentPartition(index, splits.map(_(index)), parents.map(_.map(_.partitions(index))))
    }
  }

  // Without any, Spark's scheduler follows the dependencies.
  override protected def getPreferredLocations(partition: Partition): Seq[String] =
    partition.asInstanceOf[FragmentPartition].splits.toList.flatMap(_.preferredLocations())

  override def compute(partition: Partition, task: TaskContext): Iterator[ColumnarBatch] = {
    val own = partition.asInstanceOf[FragmentPartition]
    val runtime = NativeRuntime.of(SparkEnv.get.conf)
    val splits = files.map(_.open(own.splits.get, runtime.readAhead, task))
    val records = inputs.zip(own.parents).flatMap {
      case (input: PartitionedInput, parent) => input.open(parent.get, task)
      case (input: BroadcastInput, _)        => Seq(input.open())
    }
    val tables = inputs.collect { case BroadcastInput(source, Some(key)) => key -> source.value }
    val memory = runtime.memory.open(task, tables)
    val host = new TaskHost(task, own.index, splits, records, expressions, memory)
    // Protobuf merges messages that follow each other, so the operators need no parsing here.
    val ofTask =
      Fragment.newBuilder
        .setPartition(own.index)
        .setEncryptSpills(runtime.encryptsSpills)
        .setMemory(memory.limits)
    val plan = Array.concat(fragment, ofTask.build.toByteArray)
    val batches =
      try new FragmentIterator(plan, host, outputTypes, metrics, times)
      catch {
        case failure: Throwable =>
          host.close()
          throw failure
      }
    task.addTaskCompletionListener[Unit](_ => batches.close())
    batches
  }
}

private object FragmentRDD {
  private def dependenciesOn(inputs: Seq[FragmentInput]): Seq[Dependency[_]] =
    inputs.collect { case input: PartitionedInput => new OneToOneDependency(input.rdd) }
}

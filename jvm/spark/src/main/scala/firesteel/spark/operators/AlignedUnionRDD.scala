package firesteel.spark.operators

import scala.reflect.ClassTag

import org.apache.spark.{OneToOneDependency, Partition, SparkContext, TaskContext}
import org.apache.spark.rdd.RDD

private final class AlignedPartition(override val index: Int, val parents: Vector[Partition])
    extends Partition

/** Each partition holds the corresponding ones of all `parts`, which it opens in turn. */
private final class AlignedUnionRDD[T: ClassTag](spark: SparkContext, parts: Seq[RDD[T]])
    extends RDD[T](spark, parts.map(new OneToOneDependency(_))) {

  override protected def getPartitions: Array[Partition] =
    Array.tabulate(parts.headOption.fold(0)(_.getNumPartitions)) { index =>
      new AlignedPartition(index, parts.map(_.partitions(index)).toVector)
    }

  override def compute(partition: Partition, task: TaskContext): Iterator[T] = {
    val parents = partition.asInstanceOf[AlignedPartition].parents
    parts.iterator.zip(parents.iterator).flatMap { case (part, own) => part.iterator(own, task) }
  }
}

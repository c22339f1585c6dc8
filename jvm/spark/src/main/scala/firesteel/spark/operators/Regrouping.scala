package firesteel.spark.operators

import java.nio.ByteBuffer

import scala.reflect.ClassTag

import firesteel.spark.exec.{BlockSource, Fragments}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.expressions.Attribute
import org.apache.spark.sql.catalyst.plans.physical.{Partitioning, UnknownPartitioning}
import org.apache.spark.sql.execution.{CoalesceExec, SparkPlan, UnaryExecNode, UnionExec}
import org.apache.spark.sql.vectorized.ColumnarBatch

/** The rows of all children. */
final case class FiresteelUnionExec(children: Seq[SparkPlan]) extends BlockSource {
  @transient override lazy val output: Seq[Attribute] = UnionExec(children).output

  override def outputPartitioning: Partitioning = UnionExec(children).outputPartitioning

  override def blocks: RDD[ByteBuffer] = unite(children.map(Fragments.asBlocks))

  override protected def doExecuteColumnar(): RDD[ColumnarBatch] =
    unite(children.map(_.executeColumnar()))

  // From Spark 4.1, a union of children that are partitioned alike keeps that partitioning. Spark 4.3
  // also describes one that lists its children's keyed partitions in turn, and so has more of them.
  private def isAligned: Boolean = outputPartitioning match {
    case _: UnknownPartitioning => false
    case own => children.forall(_.outputPartitioning.numPartitions == own.numPartitions)
  }

  private def unite[T: ClassTag](parts: Seq[RDD[T]]): RDD[T] =
    if (isAligned) new AlignedUnionRDD(sparkContext, parts.filter(_.getNumPartitions > 0))
    else sparkContext.union(parts)

  override protected def withNewChildrenInternal(newChildren: IndexedSeq[SparkPlan]): SparkPlan =
    copy(children = newChildren)
}

/** The child's rows in at most `numPartitions` partitions, without a shuffle. */
final case class FiresteelCoalesceExec(numPartitions: Int, child: SparkPlan)
    extends UnaryExecNode
    with BlockSource {

  override def output: Seq[Attribute] = child.output

  override def outputPartitioning: Partitioning =
    CoalesceExec(numPartitions, child).outputPartitioning

  override def blocks: RDD[ByteBuffer] = coalesce(Fragments.asBlocks(child))

  override protected def doExecuteColumnar(): RDD[ColumnarBatch] = coalesce(child.executeColumnar())

  // A single partition must exist even without input.
  private def coalesce[T: ClassTag](input: RDD[T]): RDD[T] =
    if (numPartitions == 1 && input.getNumPartitions == 0) sparkContext.parallelize(Seq.empty[T], 1)
    else input.coalesce(numPartitions, shuffle = false)

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)
}

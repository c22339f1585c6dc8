package firesteel.spark.operators

import firesteel.plan.{Limit, Operator, Sort}
import firesteel.spark.exec.{FragmentBuilder, FragmentMetrics, NativeExec}
import org.apache.spark.sql.catalyst.expressions.{Attribute, SortOrder}
import org.apache.spark.sql.catalyst.plans.physical.{Partitioning, SinglePartition}
import org.apache.spark.sql.execution.{SparkPlan, UnaryExecNode}
import org.apache.spark.sql.execution.metric.SQLMetric

/** A node that sorts each partition. */
sealed trait NativeSort extends UnaryExecNode with NativeExec {
  def sortOrder: Seq[SortOrder]

  protected def finish(sort: Sort.Builder): Sort.Builder

  override def output: Seq[Attribute] = child.output

  override def outputPartitioning: Partitioning = child.outputPartitioning

  override def outputOrdering: Seq[SortOrder] = sortOrder

  override lazy val metrics: Map[String, SQLMetric] = FragmentMetrics.spilling(sparkContext)

  override def describe(fragment: FragmentBuilder): Operator.Builder = {
    val sort = Sort.newBuilder
    sortOrder.foreach(key => sort.addKeys(fragment.encoder.sortKey(key, child.output)))
    fragment.operator(output, fragment.input(child)).setSort(finish(sort))
  }
}

/** Sorts each partition. */
final case class FiresteelSortExec(sortOrder: Seq[SortOrder], global: Boolean, child: SparkPlan)
    extends NativeSort {

  override protected def finish(sort: Sort.Builder): Sort.Builder = sort

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)
}

/** The first `count` rows of each partition in `sortOrder`. If `global`, there is one partition. */
final case class FiresteelTopKExec(
    count: Int,
    sortOrder: Seq[SortOrder],
    global: Boolean,
    child: SparkPlan
) extends NativeSort {

  override def outputPartitioning: Partitioning =
    if (global) SinglePartition else child.outputPartitioning

  override protected def finish(sort: Sort.Builder): Sort.Builder = sort.setCount(count.toLong)

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)
}

/** The rows of each partition from `offset` until `limit`, which is -1 for all, as in Spark. */
final case class FiresteelLimitExec(limit: Int, offset: Int, child: SparkPlan)
    extends UnaryExecNode
    with NativeExec {

  override def output: Seq[Attribute] = child.output

  override def outputPartitioning: Partitioning = child.outputPartitioning

  override def outputOrdering: Seq[SortOrder] = child.outputOrdering

  override lazy val metrics: Map[String, SQLMetric] = FragmentMetrics.basic(sparkContext)

  override def describe(fragment: FragmentBuilder): Operator.Builder = {
    val range = Limit.newBuilder.setSkip(offset.toLong)
    if (limit >= 0) range.setCount(math.max(limit - offset, 0).toLong)
    fragment.operator(output, fragment.input(child)).setLimit(range)
  }

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)
}

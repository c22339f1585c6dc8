package firesteel.spark.python

import firesteel.spark.common.NativeTypes
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.execution.LogicalRDD
import org.apache.spark.sql.firesteel.StreamingInternals

/**
 * One rank's share of a query. Ranks do not talk to each other, so each must come to the same split.
 *
 * @param plan
 *   the query, perhaps with a filter
 * @param rows
 *   which rows of each partition to keep
 * @param partitions
 *   which partitions to run
 */
private final case class Sharding(plan: LogicalPlan, rows: Stride, partitions: Stride)

private object Sharding {
  private val All = Stride(0, 1)
  private val PythonMaps = Set("MapInArrow", "PythonMapInArrow", "MapInPandas")

  def of(plan: LogicalPlan, share: Stride, byPartition: Boolean): Sharding =
    if (share == All) Sharding(plan, All, All)
    else if (isByValues(plan)) Sharding(Filter(byValues(plan, share), plan), All, All)
    else if (byPartition) Sharding(plan, All, share)
    else Sharding(plan, share, All)

  def isByValues(plan: LogicalPlan): Boolean = plan.exists(movesRows)

  /** Whether a row's position after `node` can differ between two runs. */
  private def movesRows(node: LogicalPlan): Boolean = node match {
    case _ if node.subqueries.nonEmpty => true
    // Each application's checkpoint keeps the order that it happened to have.
    case existing: LogicalRDD =>
      existing.rdd.isCheckpointed || !StreamingInternals.isRepeatable(existing.rdd)
    case _: LeafNode | _: Project | _: Filter | _: Generate | _: Union | _: Sample => false
    case _: SubqueryAlias | _: View                                                => false
    case _ => !PythonMaps(node.nodeName)
  }

  private def byValues(plan: LogicalPlan, share: Stride): Expression =
    EqualTo(rankOfRow(plan, share.count), Literal(share.index.toLong))

  def rankOfRow(plan: LogicalPlan, ranks: Int): Expression = {
    val hashable =
      StableColumns.of(plan).filter(column => NativeTypes.findIncomparable(column.dataType).isEmpty)
    require(
      hashable.nonEmpty,
      "To shard this DataFrame, it needs a column that is the same in every run and holds no map, " +
        "such as an id or a grouping key."
    )
    Pmod(new XxHash64(hashable), Literal(ranks.toLong))
  }
}

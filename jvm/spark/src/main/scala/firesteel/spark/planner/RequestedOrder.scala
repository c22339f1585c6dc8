package firesteel.spark.planner

import org.apache.spark.sql.catalyst.expressions.SortOrder
import org.apache.spark.sql.catalyst.plans.logical.{LogicalPlan, Sort}
import org.apache.spark.sql.catalyst.trees.TreeNodeTag
import org.apache.spark.sql.execution.{SparkPlan, SparkStrategy}

/**
 * Notes the order that a query or a write asks for, and plans nothing.
 *
 * Spark removes a sort whose input is in order already, say from a sort-merge join, before any
 * columnar rule sees it. The native join has no order, so that sort has to come back.
 */
private[planner] object RequestedOrder extends SparkStrategy {
  private val Tag = TreeNodeTag[Seq[SortOrder]]("firesteel.requestedOrder")

  override def apply(plan: LogicalPlan): Seq[SparkPlan] = {
    plan match {
      case sort: Sort => sort.child.setTagValue(Tag, sort.order)
      case _          =>
    }
    Nil
  }

  /** The order of the logical sort directly above `plan`, if there is one. */
  def above(plan: SparkPlan): Seq[SortOrder] =
    plan.logicalLink.flatMap(_.getTagValue(Tag)).getOrElse(Nil)
}

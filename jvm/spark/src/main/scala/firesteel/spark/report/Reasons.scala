package firesteel.spark.report

import firesteel.spark.common.Settings
import firesteel.spark.operators.{FiresteelCopyNestedExec, FiresteelFromRowsExec}
import firesteel.spark.planner.{NotAcceleratedExec, OperatorKinds, ReplaceOperators}
import firesteel.spark.planner.ReplaceOperators.ForExchangeAbove
import firesteel.spark.runtime.LoadFailure
import firesteel.spark.sources.FiresteelFromColumnsExec
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.columnar.InMemoryTableScanExec
import org.apache.spark.sql.execution.command.DataWritingCommandExec
import org.apache.spark.sql.execution.exchange.Exchange

/** Why the operators of a plan that has run were not native. */
private[report] object Reasons {
  val SwitchedOff = s"${Settings.Enabled.key} is false"

  /** The reason that the planner has put above a node, and that node. */
  object Marked {
    def unapply(node: SparkPlan): Option[(String, SparkPlan)] = Some(node).collect {
      case NotAcceleratedExec(reason, child) if !reason.startsWith(ForExchangeAbove) =>
        (reason, child)
    }
  }

  /** What a node does that only brings rows to or from the others. It is neither native nor an obstacle. */
  def plumbing(node: SparkPlan): Option[String] = Some(node).collect {
    case _: ColumnarToRowTransition | _: FiresteelCopyNestedExec =>
      "it makes the rows that Spark takes"
    case _: FiresteelFromRowsExec | _: RowToColumnarExec => "it converts Spark's rows"
    case _: FiresteelFromColumnsExec                     => "it converts Spark's columns"
    case _: CollectLimitExec       => "it gathers the first rows for the driver"
    case _: InMemoryTableScanExec  => "it reads the cache"
    case _: DataWritingCommandExec => "it commits the files"
    // Spark 3.5 has no EmptyRelationExec.
    case _ if Set("EmptyRelation", "LocalTableScan")(node.nodeName) =>
      "its rows are constants, or it replaced operators that Spark found to give no rows"
  }

  def isNative(node: SparkPlan): Boolean =
    node.nodeName.startsWith("Firesteel") && plumbing(node).isEmpty

  /** Why any other node stayed with Spark, if it did. `mark` is the reason above it. */
  def obstacle(node: SparkPlan, mark: Option[String]): Option[String] =
    if (isNative(node) || plumbing(node).isDefined) None
    else LoadFailure.obstacle.orElse(mark).orElse(markBelow(node)).orElse(Some(unmarked(node)))

  private def markBelow(node: SparkPlan): Option[String] = {
    def first(below: SparkPlan): Option[String] = below match {
      case NotAcceleratedExec(reason, _) if reason.startsWith(ForExchangeAbove) =>
        Some(reason.stripPrefix(ForExchangeAbove))
      case ColumnarToRowExec(child) => first(child)
      case Wrapper(inner)           => first(inner)
      case _                        => None
    }
    if (node.isInstanceOf[Exchange]) first(node.children.head) else None
  }

  private def unmarked(node: SparkPlan): String =
    node
      .getTagValue(NotAcceleratedExec.RemovedReason)
      .filterNot(_.startsWith(ForExchangeAbove))
      .getOrElse {
        if (OperatorKinds.of(node).isDefined) ReplaceOperators.DoesNotPay
        else ReplaceOperators.noCounterpart(node)
      }
}

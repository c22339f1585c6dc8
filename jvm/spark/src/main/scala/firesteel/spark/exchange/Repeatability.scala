package firesteel.spark.exchange

import scala.util.Try

import firesteel.spark.keys.{FiresteelAwaitKeysExec, FiresteelKeyFilterExec}
import firesteel.spark.operators.FiresteelAggregateExec
import firesteel.spark.planner.NotAcceleratedExec
import firesteel.spark.scan.FiresteelScanExec
import org.apache.spark.sql.catalyst.expressions.{Expression, Literal}
import org.apache.spark.sql.catalyst.expressions.{
  InputFileBlockLength,
  InputFileBlockStart,
  InputFileName
}
import org.apache.spark.sql.catalyst.expressions.aggregate._
import org.apache.spark.sql.catalyst.plans.physical.BroadcastPartitioning
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.adaptive.{AQEShuffleReadExec, ExchangeQueryStageExec}
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.execution.exchange.{Exchange, ReusedExchangeExec}
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec
import org.apache.spark.sql.execution.joins.BaseJoinExec
import org.apache.spark.sql.types.{DataType, DoubleType, FloatType}

/**
 * Spark can checksum each partition's rows, to notice that a retried task gave other rows and then
 * rerun what used the first ones. Blocks have no such checksum, so where it is asked for, a native
 * shuffle takes only a stage that is sure to give the same rows again.
 */
private[exchange] object Repeatability {
  private val ChecksumSettings = Seq(
    "spark.sql.shuffle.orderIndependentChecksum.enabled",
    "spark.sql.shuffle.orderIndependentChecksum.enableFullRetryOnMismatch"
  )

  def obstacle(exchange: ShuffleExchangeExec): Option[String] = {
    // Without a default, this gives the setting's own, and fails where Spark lacks the setting.
    def isOn(key: String) = Try(exchange.conf.getConfString(key).trim.toBoolean).getOrElse(false)
    // One reader takes all of a task's rows from one attempt.
    if (exchange.outputPartitioning.numPartitions == 1) None
    else {
      for {
        key <- ChecksumSettings.find(isOn)
        node <- firstUnrepeatable(exchange.child)
      } yield s"${node.nodeName} may give a retried task other rows, and $key is true"
    }
  }

  /** An earlier stage repeats, or has checksums, unless it ends in a single partition. */
  private def firstUnrepeatable(node: SparkPlan): Option[SparkPlan] = node match {
    case _: Exchange | _: ReusedExchangeExec | _: ExchangeQueryStageExec =>
      val partitioning = node.outputPartitioning
      val isSingle =
        partitioning.numPartitions == 1 && !partitioning.isInstanceOf[BroadcastPartitioning]
      Some(node).filter(_ => isSingle)
    case _ if !repeats(node) => Some(node)
    case _                   => node.children.view.flatMap(firstUnrepeatable).headOption
  }

  private def repeats(node: SparkPlan): Boolean =
    node.expressions.forall(isRepeatable) && (node match {
      case aggregate: BaseAggregateExec =>
        FiresteelAggregateExec.outputsBuffers(aggregate) ||
        aggregate.aggregateExpressions.map(_.aggregateFunction).forall(ignoresOrder)
      case _: FileSourceScanExec | _: FiresteelScanExec | _: RangeExec | _: LocalTableScanExec =>
        true
      case _: FilterExec | _: ProjectExec | _: ExpandExec | _: GenerateExec | _: SortExec => true
      case _: BaseJoinExec | _: UnionExec | _: CoalesceExec | _: AQEShuffleReadExec       => true
      case _: NotAcceleratedExec | _: FiresteelKeyFilterExec | _: FiresteelAwaitKeysExec  => true
      case _                                                                              => false
    })

  // Spark calls these non-deterministic only to keep them next to their scan.
  private def isRepeatable(expression: Expression): Boolean = expression.transform {
    case file @ (_: InputFileName | _: InputFileBlockStart | _: InputFileBlockLength) =>
      Literal.default(file.dataType)
  }.deterministic

  private def ignoresOrder(function: AggregateFunction): Boolean = function match {
    case _: Count | _: Min | _: Max => true
    case _: Sum | _: Average =>
      !function.children.map(_.dataType).exists(Set[DataType](FloatType, DoubleType))
    case _ => false
  }
}

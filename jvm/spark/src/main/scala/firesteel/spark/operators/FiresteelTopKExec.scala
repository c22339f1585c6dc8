package firesteel.spark.operators

import firesteel.plan.Sort
import firesteel.spark.expr.Effects
import firesteel.spark.runtime.rules.{Consumption, Conversion, Demand, OperatorKind, OperatorRule}
import org.apache.spark.sql.catalyst.expressions.{Alias, SortOrder}
import org.apache.spark.sql.catalyst.plans.physical.{Partitioning, SinglePartition}
import org.apache.spark.sql.execution.{ProjectExec, SparkPlan, TakeOrderedAndProjectExec}
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec
import org.apache.spark.sql.internal.SQLConf

final class TopKRule(top: TakeOrderedAndProjectExec) extends OperatorRule(top) {
  override def obstacle(conf: SQLConf, demand: Demand): Option[String] =
    keyObstacle(top.sortOrder.map(_.child), conf)
      .orElse(SortRule.tieBreakerObstacle(top.sortOrder.take(1) ++ newTieBreakers))
      .orElse(repeatedObstacle(top.sortOrder))
      .orElse(valueObstacle(top.projectList, conf))
      .orElse(effectObstacle(top.projectList, demand))

  /** Without those that the input has computed for every row, and so has met the errors of. */
  private def newTieBreakers: Seq[SortOrder] = {
    val computed = top.child match {
      case project: ProjectExec => project.projectList.collect { case Alias(value, _) => value }
      case _                    => Nil
    }
    top.sortOrder.drop(1).filterNot { key =>
      !Effects.runsOnce(key.child) && computed.exists(_.semanticEquals(key.child))
    }
  }

  override def convert(conversion: Conversion): SparkPlan = {
    val child = conversion.input
    val isSingle = child.outputPartitioning.numPartitions == 1
    val local =
      if (isInOrder(child)) FiresteelLimitExec(top.limit, 0, child)
      else if (isSingle) child
      else FiresteelTopKExec(top.limit, top.sortOrder, global = false, child)
    val gathered =
      if (isSingle) local else conversion.add(ShuffleExchangeExec(SinglePartition, local))
    val first = FiresteelTopKExec(top.limit, top.sortOrder, global = true, gathered)
    val kept = if (top.offset > 0) FiresteelLimitExec(-1, top.offset, first) else first
    val shares = conversion.conf.subexpressionEliminationEnabled
    if (top.projectList == child.output) kept
    else FiresteelProjectExec(top.projectList, kept, sharesSubexpressions = shares)
  }

  override def keepsOrder: Boolean = true

  /** Spark's selection is not stable. */
  override def keepsPlacement(conf: SQLConf): Boolean = false

  override def consumption(child: Int): Consumption =
    if (isFedInOrder) Consumption.StopsEarly else Consumption.Blocking

  override def reliesOnOrder(child: Int, isNative: Boolean): Boolean = isFedInOrder

  override def saving: Int = 3

  override def hasRequestedOrder: Boolean = true

  override def seesOrder(outputIsSeen: Boolean): Boolean = true

  private lazy val isFedInOrder = isInOrder(top.child)

  private def isInOrder(input: SparkPlan) =
    SortOrder.orderingSatisfies(input.outputOrdering, top.sortOrder)
}

object TopKRule {
  val Kind: OperatorKind = OperatorKind("topK", classOf[TakeOrderedAndProjectExec]) {
    case node: TakeOrderedAndProjectExec => new TopKRule(node)
  }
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

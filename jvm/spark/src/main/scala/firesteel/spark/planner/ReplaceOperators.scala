package firesteel.spark.planner

import firesteel.spark.exchange._
import firesteel.spark.operators._
import firesteel.spark.planner.Transitions.isNative
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.physical.SinglePartition
import org.apache.spark.sql.catalyst.trees.TreeNodeTag
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.execution.exchange._
import org.apache.spark.sql.execution.joins.BaseJoinExec
import org.apache.spark.sql.internal.SQLConf

/** Makes each operator above the scans native, or marks it with the reason why not. */
private final class ReplaceOperators(conf: SQLConf) {
  import ReplaceOperators._

  private val support = new OperatorSupport(conf)

  /**
   * For a whole adaptive plan, whose joins must keep Spark's classes for now. It decides the
   * broadcasts, whose stages are converted without their joins, and marks what EXPLAIN can tell.
   */
  def prepare(plan: SparkPlan): SparkPlan = {
    def visit(node: SparkPlan, inherited: Option[String]): SparkPlan = {
      val reason = decide(node, inherited)
      val visited = node.mapChildren(visit(_, pinBelow(node, inherited)))
      if (node.isInstanceOf[BroadcastExchangeExec]) visited
      else reason.fold(visited)(mark(visited, _))
    }
    visit(plan, None)
  }

  /** For a plan that is about to run, or one adaptive stage. */
  def replace(plan: SparkPlan): SparkPlan = convert(DeferColumns(plan), None, None)

  private def convert(
      node: SparkPlan,
      parent: Option[SparkPlan],
      pin: Option[String]
  ): SparkPlan = {
    val reason = decide(node, pin)
    val children = node.children.map(convert(_, Some(node), pinBelow(node, pin)))
    val converted = convertNode(node, children, reason)
    val isSortedAnyway = parent.exists {
      case _: SortExec | _: Exchange | _: TakeOrderedAndProjectExec => true
      case other => other.logicalLink.exists(link => node.logicalLink.exists(_ eq link))
    }
    if (isSortedAnyway) converted else keepOrder(RequestedOrder.above(node), node, converted)
  }

  /** `node` over its converted `children`, as a native node unless there is a reason against it. */
  private def convertNode(node: SparkPlan, children: Seq[SparkPlan], reason: Option[String]) = {
    def sparks = {
      val sorted = node.requiredChildOrdering.zip(node.children).zip(children).map {
        case ((order, original), child) => keepOrder(order, original, child)
      }
      node.withNewChildren(sorted)
    }
    if (children.isEmpty) node
    else if (reason.isDefined || OperatorKinds.of(node).isEmpty)
      reason.fold(sparks)(mark(sparks, _))
    else {
      val inputs = children.zip(node.requiredChildOrdering).map((withoutSort _).tupled)
      inputObstacle(node, inputs) match {
        case None =>
          val replacement = native(node, inputs)
          replacement.copyTagsFrom(node)
          replacement
        // Nothing here was ever going to be native, so there is nothing to explain.
        case Some(DoesNotPay) if !children.exists(_.exists(concernsFiresteel)) => sparks
        case Some(obstacle) => mark(sparks, obstacle)
      }
    }
  }

  /** Why `node` stays with Spark, whatever feeds it. A broadcast below learns of its join. */
  private def decide(node: SparkPlan, pin: Option[String]): Option[String] = {
    val reason =
      if (support.isSparksOnly(node)) Some(noCounterpart(node))
      else if (OperatorKinds.of(node).isEmpty) None
      else pin.orElse(streaming(node)).orElse(support.obstacle(node)).orElse(partner(node))
    Joins.broadcastChild(node).foreach(_.setTagValue(FeedsNativeJoin, reason.isEmpty))
    reason
  }

  /**
   * A broadcast and its join are both native, or both Spark's. A broadcast without a join prunes
   * partitions, and is native so that it can be the join's own. Spark can read it all the same.
   */
  private def partner(node: SparkPlan): Option[String] = node match {
    case _: BroadcastExchangeExec if node.getTagValue(FeedsNativeJoin).contains(false) =>
      Some("its join stays with Spark")
    case _ => Joins.broadcastChild(node).flatMap(_ => support.switchedOff("broadcast"))
  }

  private def inputObstacle(node: SparkPlan, inputs: Seq[SparkPlan]): Option[String] = {
    val rows = inputs.filterNot(isNative)
    if (rows.isEmpty) None
    else if (Joins.broadcastChild(node.withNewChildren(inputs)).exists(!isNative(_))) {
      Some("its broadcast stays with Spark")
    } else if (!repaysConversion(node)) Some(DoesNotPay)
    else rows.flatMap(support.rowObstacle).headOption
  }

  private def native(node: SparkPlan, inputs: Seq[SparkPlan]): SparkPlan = {
    val child = inputs.head
    node match {
      case filter: FilterExec    => FiresteelFilterExec(filter.condition, child)
      case project: ProjectExec  => FiresteelProjectExec(project.projectList, child)
      case expand: ExpandExec    => FiresteelExpandExec(expand.projections, expand.output, child)
      case local: LocalLimitExec => FiresteelLimitExec(local.limit, 0, child)
      case all: GlobalLimitExec  => FiresteelLimitExec(all.limit, all.offset, child)
      case _: UnionExec          => FiresteelUnionExec(inputs)
      case fewer: CoalesceExec   => FiresteelCoalesceExec(fewer.numPartitions, child)
      case sort: SortExec        => FiresteelSortExec(sort.sortOrder, sort.global, child)
      case top: TakeOrderedAndProjectExec => topK(top, child)
      case aggregate: BaseAggregateExec   => FiresteelAggregateExec.of(aggregate, child)
      case join: BaseJoinExec             => Joins.native(join, child, inputs(1))
      case shuffle: ShuffleExchangeExec => FiresteelShuffleExchangeExec(shuffle.copy(child = child))
      case all: BroadcastExchangeExec   => FiresteelBroadcastExchangeExec(all.copy(child = child))
      // The driver's part stays, because it runs only as many partitions as it needs.
      case collect: CollectLimitExec =>
        collect.copy(child = FiresteelLimitExec(collect.limit, 0, child))
      case other => throw new IllegalStateException(noCounterpart(other))
    }
  }

  private def topK(top: TakeOrderedAndProjectExec, child: SparkPlan): SparkPlan = {
    val isSingle = child.outputPartitioning.numPartitions == 1
    val local =
      if (SortOrder.orderingSatisfies(child.outputOrdering, top.sortOrder)) {
        FiresteelLimitExec(top.limit, 0, child)
      } else if (isSingle) child
      else FiresteelTopKExec(top.limit, top.sortOrder, global = false, child)
    val gathered = if (isSingle) local else added(ShuffleExchangeExec(SinglePartition, local))
    val first = FiresteelTopKExec(top.limit, top.sortOrder, global = true, gathered)
    val kept = if (top.offset > 0) FiresteelLimitExec(-1, top.offset, first) else first
    if (top.projectList == child.output) kept else FiresteelProjectExec(top.projectList, kept)
  }

  /** `converted`, sorted if it has lost an `order` that `original` had. */
  private def keepOrder(order: Seq[SortOrder], original: SparkPlan, converted: SparkPlan) = {
    def hasOrder(plan: SparkPlan) = SortOrder.orderingSatisfies(plan.outputOrdering, order)
    if (order.isEmpty || hasOrder(converted) || !hasOrder(original)) converted
    else added(SortExec(order, global = false, converted))
  }

  /** Converts a new node over a converted child. */
  private def added(node: SparkPlan): SparkPlan =
    convertNode(node, node.children, support.obstacle(node))
}

private[spark] object ReplaceOperators {
  private val FeedsNativeJoin = TreeNodeTag[Boolean]("firesteel.feedsNativeJoin")

  val DoesNotPay = "its input is Spark's rows, and converting them would not pay"

  /** Starts the reason of a mark that is below the node that it explains. */
  val ForExchangeAbove = "for the exchange above, "

  def noCounterpart(node: SparkPlan): String = s"${node.nodeName} has no native counterpart"

  private def repaysConversion(node: SparkPlan): Boolean = node match {
    // Without keys, Spark's generated loop costs less than the conversion alone.
    case aggregate: BaseAggregateExec => aggregate.groupingExpressions.nonEmpty
    case _: Exchange | _: SortExec | _: TakeOrderedAndProjectExec | _: BaseJoinExec => true
    case _                                                                          => false
  }

  /** `child` without the sort that is there only to give its parent the `required` order. */
  private def withoutSort(child: SparkPlan, required: Seq[SortOrder]): SparkPlan = {
    def isRequired(order: Seq[SortOrder]) =
      order.length == required.length && SortOrder.orderingSatisfies(order, required)
    child match {
      case FiresteelSortExec(order, false, input) if isRequired(order)                  => input
      case NotAcceleratedExec(_, SortExec(order, false, input, _)) if isRequired(order) => input
      case _                                                                            => child
    }
  }

  /** Stateful operators, and the stream's progress, count on the operators that Spark planned. */
  private def streaming(node: SparkPlan): Option[String] = node match {
    case _: FilterExec | _: ProjectExec                        => None
    case _ if node.exists(_.logicalLink.exists(_.isStreaming)) => Some("it is part of a stream")
    case _                                                     => None
  }

  /** Why the operators below `node` stay with Spark, which passes one row at a time. */
  private def pinBelow(node: SparkPlan, inherited: Option[String]): Option[String] = node match {
    case _ if node.expressions.exists(_.exists(readsCurrentFile)) =>
      Some("an operator above asks which file each row comes from")
    case _: Exchange => None
    case _           => inherited
  }

  private def readsCurrentFile(expression: Expression): Boolean = expression match {
    case _: InputFileName | _: InputFileBlockStart | _: InputFileBlockLength => true
    case _                                                                   => false
  }

  private def concernsFiresteel(node: SparkPlan): Boolean =
    isNative(node) || node.isInstanceOf[NotAcceleratedExec]

  // Spark's rules expect an exchange itself at the top of a stage and below a join.
  private def mark(node: SparkPlan, reason: String): SparkPlan = node match {
    case _: Exchange => node.mapChildren(NotAcceleratedExec(ForExchangeAbove + reason, _))
    case _           => NotAcceleratedExec.around(node, reason)
  }
}

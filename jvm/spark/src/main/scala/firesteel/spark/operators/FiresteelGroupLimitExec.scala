package firesteel.spark.operators

import firesteel.plan.{Filter, GroupLimit, Operator, RankingKind}
import firesteel.plan.RankingKind._
import firesteel.spark.common.Obstacles.when
import firesteel.spark.expr.{Columns, Failures}
import firesteel.spark.runtime.{FragmentBuilder, FragmentMetrics, NativeExec, Projections}
import firesteel.spark.runtime.rules.{Conversion, Demand, OperatorKind, OperatorRule}
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.execution.{SortExec, SparkPlan, UnaryExecNode}
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.execution.window.{Final, WindowGroupLimitExec}
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.IntegerType

/**
 * Spark sorts all rows to keep the first of each partition. Natively they are chosen first. Only a
 * final limit then sorts those, and drops any that should not have passed.
 */
final class GroupLimitRule(limit: WindowGroupLimitExec) extends OperatorRule(limit) {
  private def isFinal = limit.mode == Final

  private def kind: Option[RankingKind] = WindowCall.RankingFunction
    .unapply(limit.rankLikeFunction)
    .filter(Set(RANKING_KIND_ROW_NUMBER, RANKING_KIND_RANK, RANKING_KIND_DENSE_RANK))

  override def obstacle(conf: SQLConf, demand: Demand): Option[String] =
    when(kind.isEmpty, s"a limit on ${limit.rankLikeFunction.prettyName} is not supported")
      .orElse(keyObstacle(limit.partitionSpec ++ limit.orderSpec.map(_.child), conf))
      .orElse(repeatedObstacle(limit.expressions))
      .orElse(when(!limit.orderSpec.forall(Failures.isHarmless), "a sort key can fail"))

  override def convert(conversion: Conversion): SparkPlan = {
    val order = limit.requiredChildOrdering.head
    def over(input: SparkPlan, isSorted: Boolean) =
      FiresteelGroupLimitExec(
        limit.partitionSpec,
        limit.orderSpec,
        kind.get,
        limit.limit,
        isSorted,
        input
      )
    if (SortOrder.orderingSatisfies(conversion.input.outputOrdering, order)) {
      over(conversion.input, isSorted = true)
    } else {
      val chosen = over(conversion.input, isSorted = false)
      if (isFinal) over(conversion.add(SortExec(order, global = false, chosen)), isSorted = true)
      else chosen
    }
  }

  override def keepsOrder: Boolean = isFinal

  /** It stands for Spark's sort too, which is not always stable. */
  override def keepsPlacement(conf: SQLConf): Boolean = false

  /** The first of the rows that tie is kept. */
  override def seesOrder(outputIsSeen: Boolean): Boolean = true

  override def reliesOnOrder(child: Int, isNative: Boolean): Boolean = true

  override def saving: Int = 3
}

object GroupLimitRule {
  val Kind: OperatorKind = OperatorKind("groupLimit", classOf[WindowGroupLimitExec]) {
    case node: WindowGroupLimitExec => new GroupLimitRule(node)
  }
}

/** Keeps the rows whose rank in their partition is at most `limit`. Of unsorted rows it may keep more. */
final case class FiresteelGroupLimitExec(
    partitionSpec: Seq[Expression],
    orderSpec: Seq[SortOrder],
    kind: RankingKind,
    limit: Int,
    isSorted: Boolean,
    child: SparkPlan
) extends UnaryExecNode
    with NativeExec {

  override def output: Seq[Attribute] = child.output

  override def outputPartitioning: Partitioning = child.outputPartitioning

  override def outputOrdering: Seq[SortOrder] = child.outputOrdering

  override def stringArgs: Iterator[Any] = {
    val function = kind.name.stripPrefix("RANKING_KIND_").toLowerCase(java.util.Locale.ROOT)
    Iterator(
      partitionSpec,
      orderSpec,
      s"$function <= $limit",
      if (isSorted) "sorted" else "unsorted"
    )
  }

  override lazy val metrics: Map[String, SQLMetric] = FragmentMetrics.spilling(sparkContext)

  override def operatorCount: Int = if (isSorted) 4 else 1

  override def describe(fragment: FragmentBuilder): Operator.Builder =
    if (isSorted) filterByRank(fragment)
    else {
      val chosen = GroupLimit.newBuilder.setKind(kind).setLimit(limit)
      partitionSpec.foreach(key => chosen.addPartitionKeys(fragment.encode(key, output)))
      orderSpec.foreach(key => chosen.addOrder(fragment.encoder.sortKey(key, output)))
      fragment.operator(output, fragment.input(child)).setGroupLimit(chosen)
    }

  private def filterByRank(fragment: FragmentBuilder): Operator.Builder = {
    val rank = AttributeReference("rank", IntegerType)()
    val ranked =
      new WindowInput(fragment, child, partitionSpec, orderSpec, Seq(WindowCall.Ranked(kind)))
        .withResults(Seq(rank))
    val isFirst = fragment.encoder.encode(LessThanOrEqual(rank, Literal(limit)), ranked.columns)
    val first = fragment
      .operator(ranked.columns.attributes, ranked.operator)
      .setFilter(Filter.newBuilder.addConditions(isFirst))
    Projections.keep(fragment, ranked.copy(first), Columns(output)).operator
  }

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)
}

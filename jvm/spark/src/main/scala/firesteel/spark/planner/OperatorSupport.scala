package firesteel.spark.planner

import firesteel.spark.{NativeTypes, Settings}
import firesteel.spark.Obstacles.{firstOf, when}
import firesteel.spark.exchange.FiresteelShuffleExchangeExec
import firesteel.spark.expr.Expressions
import firesteel.spark.operators._
import org.apache.spark.sql.catalyst.expressions.{Alias, Attribute, Expression, SortOrder}
import org.apache.spark.sql.catalyst.expressions.aggregate.{AggregateExpression, First}
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.aggregate._
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec
import org.apache.spark.sql.execution.joins._
import org.apache.spark.sql.internal.SQLConf

/** Decides which of Spark's operators native code can do exactly, whatever feeds them. */
private final class OperatorSupport(conf: SQLConf) {

  /** Whether `plan` is an ordinary operator with no native counterpart, which EXPLAIN points out. */
  def isSparksOnly(plan: SparkPlan): Boolean = plan match {
    case _: GenerateExec | _: SampleExec | _: CartesianProductExec => true
    case _ => plan.nodeName.contains("Window") || plan.nodeName.endsWith("EvalPython")
  }

  /** Why `plan` must stay with Spark, if it must. */
  def obstacle(plan: SparkPlan): Option[String] = OperatorKinds
    .of(plan)
    .flatMap(switchedOff)
    .orElse(firstOf(plan +: plan.children)(node => firstOf(node.output)(column)))
    .orElse(ownObstacle(plan))

  def switchedOff(kind: String): Option[String] = {
    val setting = Settings.operator(kind)
    when(!setting.in(conf), s"${setting.key} is false")
  }

  /** Why the rows of `plan`, an operator of Spark's, cannot enter native code. */
  def rowObstacle(plan: SparkPlan): Option[String] = switchedOff(OperatorKinds.FromRows).orElse {
    plan.output
      .find(column => NativeTypes.holdsVariant(column.dataType))
      .map(column => s"column ${column.name} holds a VARIANT in Spark's rows")
  }

  private def ownObstacle(plan: SparkPlan): Option[String] = plan match {
    case FilterExec(condition, child)   => expressions(FiresteelFilterExec(condition, child).steps)
    case project: ProjectExec           => expressions(project.projectList)
    case expand: ExpandExec             => expressions(expand.projections.flatten)
    case sort: SortExec                 => order(sort.sortOrder)
    case top: TakeOrderedAndProjectExec => order(top.sortOrder).orElse(expressions(top.projectList))
    case node: BaseAggregateExec        => aggregate(node)
    case node: BaseJoinExec             => join(node)
    case shuffle: ShuffleExchangeExec   => FiresteelShuffleExchangeExec.obstacle(shuffle)
    case _                              => None
  }

  private def aggregate(node: BaseAggregateExec): Option[String] = {
    val isFinal = !FiresteelAggregateExec.outputsBuffers(node)
    keys(node.groupingExpressions)
      .orElse(firstOf(node.aggregateExpressions)(function(_, isFinal)))
      .orElse(expressions(node.resultExpressions))
  }

  private def function(call: AggregateExpression, isFinal: Boolean): Option[String] = {
    val function = call.aggregateFunction
    AggregateCalls.translate(function) match {
      case None =>
        val types = function.children.map(_.dataType.catalogString).mkString(", ")
        Some(s"the aggregate function ${function.prettyName}($types) is not supported")
      case Some(_)
          if function.isInstanceOf[First] && !AggregateCalls.merges(call) && !function.children
            .forall(FilterOrder.isHarmless) =>
        Some(s"the argument of ${function.prettyName} may fail on rows that Spark skips")
      case Some(native) =>
        val inputs =
          if (AggregateCalls.merges(call)) Nil
          else AggregateCalls.guarded(native, call.filter) ++ call.filter.toList
        val result = if (isFinal) Seq(AggregateCalls.finalValue(function)) else Nil
        firstOf(function.aggBufferAttributes ++ inputs ++ result)(Expressions.obstacle(_, conf))
    }
  }

  private def join(node: BaseJoinExec): Option[String] =
    when(FiresteelJoinExec.kindOf(node.joinType).isEmpty, s"${node.joinType} is not supported")
      .orElse(keys(node.leftKeys ++ node.rightKeys))
      .orElse(expressions(node.condition.toList))
      .orElse(Some(node).collect {
        case loop: BroadcastNestedLoopJoinExec
            if Joins.needsOneTask(loop) &&
              SizeEstimate.bytes(Joins.probeSide(loop)) > conf.filesMaxPartitionBytes =>
          "the broadcast side is the outer one, and the other is too large for one task"
      })

  private def order(sortOrder: Seq[SortOrder]): Option[String] = keys(sortOrder.map(_.child))

  /** Keys are compared, so even a bare column needs a type that native code understands. */
  private def keys(values: Seq[Expression]): Option[String] = firstOf(values) { key =>
    Expressions.obstacle(key, conf).orElse {
      NativeTypes
        .findIncomparable(key.dataType)
        .map(kind => s"a key holds the type ${kind.catalogString}")
    }
  }

  private def expressions(values: Seq[Expression]): Option[String] = firstOf(values) {
    case _: Attribute | Alias(_: Attribute, _) => None
    case computed                              => Expressions.obstacle(computed, conf)
  }

  private def column(attribute: Attribute): Option[String] =
    NativeTypes.obstacle(attribute.dataType).map(fact => s"column ${attribute.name} $fact")
}

package firesteel.spark.operators

import firesteel.plan.Operator
import firesteel.spark.common.Obstacles.{all, allOf, when}
import firesteel.spark.expr.Failures
import firesteel.spark.runtime.{FragmentBuilder, FragmentMetrics, NativeExec, Projections}
import firesteel.spark.runtime.rules.{Conversion, Demand, OperatorKind, OperatorRule}
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.execution.{SparkPlan, UnaryExecNode}
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.execution.window.WindowExec
import org.apache.spark.sql.internal.SQLConf

final class WindowRule(window: WindowExec) extends OperatorRule(window) {
  override def obstacle(conf: SQLConf, demand: Demand): Option[String] = {
    val (calls, columns) = FiresteelWindowExec.callsAndColumns(window.windowExpression)
    all(
      keyObstacle(window.partitionSpec ++ window.orderSpec.map(_.child), conf),
      repeatedObstacle(window.expressions),
      skippedObstacle(window.orderSpec),
      allOf(calls.map(_._1))(callObstacle(_, conf)),
      valueObstacle(columns, conf)
    )
  }

  override def convert(conversion: Conversion): SparkPlan = FiresteelWindowExec(
    window.windowExpression,
    window.partitionSpec,
    window.orderSpec,
    conversion.input
  )

  override def keepsOrder: Boolean = true

  /** Rows that tie get their numbers and their frames in the order in which they come. */
  override def seesOrder(outputIsSeen: Boolean): Boolean = true

  override def needsSortedInput: Boolean = true

  override def reliesOnOrder(child: Int, isNative: Boolean): Boolean =
    window.requiredChildOrdering(child).nonEmpty

  override def saving: Int = 2

  private def callObstacle(original: WindowExpression, conf: SQLConf): Option[String] = {
    val function = original.windowFunction match {
      case aggregate: AggregateExpression => aggregate.aggregateFunction
      case other                          => other
    }
    WindowCall
      .of(original)
      .fold(Option(s"this use of ${function.prettyName} in a window is not supported")) { call =>
        skippedObstacle(function.children)
          .orElse(valueObstacle(call.inputs, conf))
          .orElse(call.obstacle(conf))
          .orElse(call.frame.flatMap(new WindowFrames(window.orderSpec, conf).obstacle))
      }
  }

  /** Spark's analyzer puts nearly all such values into a projection below. */
  private def skippedObstacle(values: Seq[Expression]): Option[String] = when(
    values.exists {
      case UnscaledValue(decimal) => !Failures.isHarmless(decimal)
      case other                  => !Failures.isHarmless(other)
    },
    "an argument or a sort key can fail, on rows that Spark may skip"
  )
}

object WindowRule {
  val Kind: OperatorKind =
    OperatorKind("window", classOf[WindowExec]) { case node: WindowExec => new WindowRule(node) }
}

/** Adds the results of window functions to an input that is sorted by partition and order. */
final case class FiresteelWindowExec(
    windowExpression: Seq[NamedExpression],
    partitionSpec: Seq[Expression],
    orderSpec: Seq[SortOrder],
    child: SparkPlan
) extends UnaryExecNode
    with NativeExec {

  override def output: Seq[Attribute] = child.output ++ windowExpression.map(_.toAttribute)

  override def outputPartitioning: Partitioning = child.outputPartitioning

  override def outputOrdering: Seq[SortOrder] = child.outputOrdering

  override lazy val metrics: Map[String, SQLMetric] = FragmentMetrics.spilling(sparkContext)

  override def operatorCount: Int = 3

  override def describe(fragment: FragmentBuilder): Operator.Builder = {
    val (results, columns) = FiresteelWindowExec.callsAndColumns(windowExpression)
    val calls = results.map { case (call, _) => WindowCall.of(call).get }
    val input = new WindowInput(fragment, child, partitionSpec, orderSpec, calls)
    Projections(fragment, input.withResults(results.map(_._2)), child.output ++ columns).operator
  }

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)
}

object FiresteelWindowExec {

  /** The distinct calls in `columns`, each with a column for its result, and `columns` over those. */
  private[operators] def callsAndColumns(
      columns: Seq[NamedExpression]
  ): (Seq[(WindowExpression, Attribute)], Seq[NamedExpression]) = {
    val plain = columns.map(WindowCall.withoutDefaults)
    val calls = plain.flatMap(_.collect { case call: WindowExpression => call }).distinct
    val results = calls.map(call => call -> AttributeReference("result", call.dataType)())
    val resultOf = results.toMap
    val overResults = plain.map(_.transform { case call: WindowExpression => resultOf(call) })
    (results, overResults.map(_.asInstanceOf[NamedExpression]))
  }
}

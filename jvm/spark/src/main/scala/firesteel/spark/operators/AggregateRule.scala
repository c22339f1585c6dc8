package firesteel.spark.operators

import firesteel.spark.common.Obstacles.{all, allOf}
import firesteel.spark.expr.{Aggregates, Effects, Expressions, Failures, SqlName, Subexpressions}
import firesteel.spark.runtime.rules.{Consumption, Conversion, Demand, OperatorKind, OperatorRule}
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate._
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.aggregate._
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types._

final class AggregateRule(aggregate: BaseAggregateExec) extends OperatorRule(aggregate) {
  private def isFinal = !FiresteelAggregateExec.outputsBuffers(aggregate)
  private def hasGroupingKeys = aggregate.groupingExpressions.nonEmpty
  private def functions = aggregate.aggregateExpressions.map(_.aggregateFunction)
  private def isInterpreted = FiresteelAggregateExec.isInterpreted(aggregate)

  override def obstacle(conf: SQLConf, demand: Demand): Option[String] =
    all(
      groupingObstacle(conf),
      repeatedObstacle(aggregate.groupingExpressions),
      allOf(aggregate.aggregateExpressions)(callObstacle(_, conf))
        .orElse(repeatedObstacle(if (updatesOnce(conf)) Nil else aggregate.aggregateExpressions)),
      valueObstacle(aggregate.resultExpressions, conf),
      effectObstacle(aggregate.resultExpressions, demand)
    )

  override def convert(conversion: Conversion): SparkPlan = FiresteelAggregateExec(
    aggregate.requiredChildDistributionExpressions,
    aggregate.groupingExpressions,
    aggregate.aggregateExpressions,
    aggregate.aggregateAttributes,
    aggregate.initialInputBufferOffset,
    aggregate.resultExpressions,
    conversion.lazyPositions(aggregate.output),
    conversion.conf.subexpressionEliminationEnabled &&
      !GeneratedCode.covers(aggregate, conversion.conf),
    conversion.input
  )

  override def keepsOrder: Boolean = !hasGroupingKeys

  override def passesOrder(child: Int): Boolean = false

  override def seesOrder(outputIsSeen: Boolean): Boolean = !functions.forall(ignoresOrder)

  override def consumption(child: Int): Consumption = Consumption.Blocking

  /** Sums of floating-point numbers round by their order, and so do moments. */
  override def repeats: Boolean = !isFinal || functions.forall {
    case adding @ (_: Sum | _: Average) =>
      !adding.children.map(_.dataType).exists(Set[DataType](FloatType, DoubleType))
    case other => ignoresOrder(other) && !isOfMoments(other)
  }

  /** Without grouping keys, Spark's generated loop costs less than the conversion alone. */
  override def saving: Int = if (hasGroupingKeys || isInterpreted) 2 else 0

  override def lazyOutputs: Seq[NamedExpression] =
    if (isFinal && hasGroupingKeys) aggregate.resultExpressions.filter(_.deterministic) else Nil

  override def lazyInputs(child: Int, output: AttributeSet): AttributeSet = AttributeSet.empty

  private def ignoresOrder(function: AggregateFunction): Boolean = function match {
    case _: Count | _: Min | _: Max | _: Sum | _: Average | _: BitAggregate   => true
    case _: PercentileBase | _: HyperLogLogPlusPlus | _: BloomFilterAggregate => true
    // The aggregate below it gives one row for each key.
    case _: PivotFirst => true
    case other         => isOfMoments(other)
  }

  private def isOfMoments(function: AggregateFunction): Boolean = function match {
    case _: CentralMomentAgg | _: Covariance | _: PearsonCorrelation => true
    case _: RegrSlope | _: RegrIntercept                             => true
    case _                                                           => false
  }

  /** The arguments that Spark evaluates only for the rows that the function keeps. */
  private def skippedArguments(function: AggregateFunction): Seq[Expression] = function match {
    case first: First      => Seq(first.child)
    case best: MaxMinBy    => Seq(best.valueExpr)
    case pivot: PivotFirst => Seq(pivot.valueColumn)
    case _                 => Nil
  }

  /** Whether Spark's updates call each user's function as often as computing the arguments does. */
  private def updatesOnce(conf: SQLConf): Boolean = {
    val calls = aggregate.aggregateExpressions.filterNot(AggregateCalls.merges)
    val withEffects = calls.filter(Effects.runsOnce)
    def updates = withEffects.flatMap(call => AggregateCalls.updates(call.aggregateFunction))
    def arguments = withEffects.flatMap(_.aggregateFunction.children)
    def sharesCalls = Subexpressions.common(arguments).exists(Effects.runsOnce)
    withEffects.isEmpty || conf.subexpressionEliminationEnabled && !(isInterpreted && sharesCalls) &&
    withEffects.forall(it => it.filter.isEmpty && hasOneArgument(it.aggregateFunction)) &&
    Subexpressions.usersCalls(updates) == Subexpressions.usersCalls(arguments)
  }

  private def hasOneArgument(function: AggregateFunction): Boolean = function match {
    case _: ImperativeAggregate => function.children.count(!_.foldable) == 1
    case _                      => function.children.length == 1
  }

  /** A map can be a key, because Spark's plan has sorted its entries. */
  private def groupingObstacle(conf: SQLConf): Option[String] = {
    def parts(dataType: DataType): Seq[DataType] = dataType match {
      case MapType(key, value, _) => parts(key) ++ parts(value)
      case ArrayType(element, _)  => parts(element)
      case StructType(fields)     => fields.toSeq.flatMap(field => parts(field.dataType))
      case other                  => Seq(other)
    }
    val keys = aggregate.groupingExpressions
    val compared =
      keys.flatMap(key => parts(key.dataType)).map(BoundReference(0, _, nullable = true))
    valueObstacle(keys, conf).orElse(keyObstacle(compared, conf))
  }

  private def callObstacle(call: AggregateExpression, conf: SQLConf): Option[String] = {
    val function = call.aggregateFunction
    val updates = !AggregateCalls.merges(call)
    Aggregates.translate(function) match {
      case None =>
        val types = function.children.map(_.dataType.catalogString).mkString(", ")
        Some(s"the aggregate function ${SqlName.of(function)}($types) is not supported")
      case Some(_) if hasGroupingKeys && function.isInstanceOf[BloomFilterAggregate] =>
        Some("it makes a Bloom filter for each group")
      case Some(_) if updates && !skippedArguments(function).forall(Failures.isHarmless) =>
        Some(s"the argument of ${function.prettyName} may fail on rows that Spark skips")
      case Some(_) =>
        val inputs = AggregateCalls.inputs(call)
        val result = if (isFinal) Seq(AggregateCalls.finalValue(function)) else Nil
        allOf(function.aggBufferAttributes ++ inputs ++ result)(Expressions.obstacle(_, conf))
    }
  }
}

object AggregateRule {
  val Kind: OperatorKind = OperatorKind(
    "aggregate",
    classOf[HashAggregateExec],
    classOf[ObjectHashAggregateExec],
    classOf[SortAggregateExec]
  ) { case node: BaseAggregateExec => new AggregateRule(node) }
}

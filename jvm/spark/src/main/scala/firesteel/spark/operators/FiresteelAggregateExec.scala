package firesteel.spark.operators

import firesteel.plan.{Aggregate, Expr, Operator}
import firesteel.spark.expr.{Columns, Expressions}
import firesteel.spark.runtime.{Described, FragmentBuilder, FragmentMetrics, LazyExec, Projections}
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate._
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.execution.metric.SQLMetric

/**
 * Stands for Spark's hash, object hash and sort aggregates. Its buffers are Spark's, so the
 * aggregates before and after it may run on either side. Its output has no order.
 *
 * @param lazyColumns
 *   the positions of the results that must not fail before they are used
 * @param resultsShareSubexpressions
 *   as they do in Spark outside generated code
 */
final case class FiresteelAggregateExec(
    requiredChildDistributionExpressions: Option[Seq[Expression]],
    groupingExpressions: Seq[NamedExpression],
    aggregateExpressions: Seq[AggregateExpression],
    aggregateAttributes: Seq[Attribute],
    initialInputBufferOffset: Int,
    resultExpressions: Seq[NamedExpression],
    lazyColumns: Seq[Int],
    resultsShareSubexpressions: Boolean,
    child: SparkPlan
) extends BaseAggregateExec
    with LazyExec {

  override def isStreaming: Boolean = false

  override def numShufflePartitions: Option[Int] = None

  // Canonicalization renumbers these.
  @transient override lazy val allAttributes: AttributeSeq =
    child.output ++ aggregateBufferAttributes ++ aggregateAttributes ++
      aggregateExpressions.flatMap(_.aggregateFunction.inputAggBufferAttributes)

  override lazy val metrics: Map[String, SQLMetric] = FragmentMetrics.spilling(sparkContext)

  override def simpleString(maxFields: Int): String = {
    def list(items: Seq[Expression]) = items.take(maxFields).mkString("[", ", ", "]")
    s"$nodeName(keys=${list(groupingExpressions)}, functions=${list(aggregateExpressions)})"
  }

  /** Projections of its arguments, its values and its results, and itself. */
  override def operatorCount: Int = 4

  override def mayHaveLazyColumns: Boolean = lazyColumns.nonEmpty

  override def describeLazily(fragment: FragmentBuilder): Described = {
    val groupingKeys = groupingExpressions.map(_.toAttribute)
    val (input, encode) = withArgumentsFromSpark(fragment)
    val buffered = fragment
      .operator(groupingKeys ++ aggregateBufferAttributes, input)
      .setAggregate(aggregate(fragment, encode))
    if (FiresteelAggregateExec.outputsBuffers(this)) Described(buffered, Columns(output))
    else {
      val keyColumns = groupingKeys.zipWithIndex.map { case (key, index) => column(key, index) }
      val evaluated = fragment
        .operator(groupingKeys ++ aggregateAttributes, buffered)
        .setProject(fragment.projection(keyColumns ++ values, Nil))
      Projections(
        fragment,
        Described(evaluated, Columns(groupingKeys ++ aggregateAttributes)),
        resultExpressions,
        AttributeSet(lazyColumns.map(output.toIndexedSeq)),
        resultsShareSubexpressions
      )
    }
  }

  /**
   * The input, with a column for each argument that needs Spark, so that they share what they have
   * in common. Also how to encode an expression over it.
   */
  private def withArgumentsFromSpark(
      fragment: FragmentBuilder
  ): (Operator.Builder, Expression => Expr) = {
    // Spark shares nothing among calls with FILTER, whose parts it may have to skip.
    val unfiltered = aggregateExpressions.filter(_.filter.isEmpty)
    val arguments = unfiltered.flatMap(AggregateCalls.inputs).distinct
    val added = arguments.filter(Expressions.partsInSpark(_).nonEmpty).map(Alias(_, "argument")())
    val input = Described(fragment.input(child), Columns(child.output))
    val shares = !FiresteelAggregateExec.isInterpreted(this)
    val rows =
      if (added.isEmpty) input
      else Projections(fragment, input, child.output ++ added, sharesSubexpressions = shares)
    val columns = added.map(it => it.child -> it.toAttribute).toMap[Expression, Expression]
    (rows.operator, value => fragment.encoder.encode(columns.getOrElse(value, value), rows.columns))
  }

  private def aggregate(
      fragment: FragmentBuilder,
      encode: Expression => Expr
  ): Aggregate.Builder = {
    val builder = Aggregate.newBuilder.setIsPartial(requiredChildDistributionExpressions.isEmpty)
    groupingExpressions.foreach(key => builder.addKeys(encode(key)))
    // Buffers are found by position, because planning a subquery gives them new ids.
    val incoming = child.output.zipWithIndex.drop(initialInputBufferOffset).iterator
    aggregateExpressions.foreach { call =>
      val buffer = call.aggregateFunction.aggBufferAttributes
      val merged = if (AggregateCalls.merges(call)) buffer.map(_ => incoming.next()).toList else Nil
      val columns = merged.map { case (attribute, index) => column(attribute, index) }
      builder.addFunctions(AggregateCalls.describe(call, columns, encode, fragment))
    }
    builder
  }

  /** Each function's final value, over the grouping keys and buffers. */
  private def values: Seq[Expression] = {
    val functions = aggregateExpressions.map(_.aggregateFunction)
    val starts = functions.scanLeft(groupingExpressions.length)(_ + _.aggBufferAttributes.length)
    functions.zip(starts).map { case (function, start) =>
      val positions = function.aggBufferAttributes.map(_.exprId).zipWithIndex.toMap
      AggregateCalls.finalValue(function).transformUp { case part: Attribute =>
        column(part, start + positions(part.exprId))
      }
    }
  }

  private def column(attribute: Attribute, index: Int): Expression =
    BoundReference(index, attribute.dataType, attribute.nullable)

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)
}

object FiresteelAggregateExec {

  /** Whether Spark evaluates the arguments of some function on their own, without generated code. */
  def isInterpreted(node: BaseAggregateExec): Boolean =
    node.aggregateExpressions.exists(_.aggregateFunction.isInstanceOf[ImperativeAggregate])

  /** Whether the output is the grouping keys and buffers, whatever its columns are called. */
  def outputsBuffers(node: BaseAggregateExec): Boolean = node.aggregateExpressions.nonEmpty &&
    !node.aggregateExpressions.exists(call => call.mode == Final || call.mode == Complete)
}

package firesteel.spark.operators

import scala.annotation.tailrec

import firesteel.plan.Filter
import firesteel.spark.common.Settings
import firesteel.spark.expr.{Effects, Subexpressions}
import firesteel.spark.runtime.{Described, FragmentBuilder, FragmentMetrics, LazyExec}
import firesteel.spark.runtime.{OnceColumns, Projections}
import firesteel.spark.runtime.rules.{Conversion, Demand, OperatorKind, OperatorRule}
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.execution.{FilterExec, SparkPlan, UnaryExecNode}
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.internal.SQLConf

final class FilterRule(filter: FilterExec) extends OperatorRule(filter) {
  override def obstacle(conf: SQLConf, demand: Demand): Option[String] =
    valueObstacle(native(filter.child, conf).steps, conf)
      .orElse(effectObstacle(Seq(filter.condition), demand))
      .orElse(repeatedObstacle(sharedAcrossSteps(conf)))

  override def convert(conversion: Conversion): SparkPlan =
    native(conversion.input, conversion.conf)

  override def keepsOrder: Boolean = true

  override def repeats: Boolean = true

  override def saving: Int = savingOn(Seq(filter.condition))

  override def passesBatches: Boolean = true

  override def runsInStreams: Boolean = true

  override def lazyInputs(child: Int, output: AttributeSet): AttributeSet =
    super.lazyInputs(child, output) --
      AttributeSet(
        native(filter.child, filter.conf).steps.take(1).flatMap(GeneratedCode.alwaysUsed)
      )

  /** From Spark 4.2, a generated filter can share subexpressions too. */
  private def sharedAcrossSteps(conf: SQLConf): Seq[Expression] = {
    val key = "spark.sql.subexpressionElimination.filterExec.enabled"
    val shares = Effects.runsUsersCode(filter.condition) && GeneratedCode.covers(filter, conf) &&
      conf.subexpressionEliminationEnabled && Settings.isOnInSpark(key, conf)
    if (shares) Subexpressions.common(Seq(filter.condition)) else Nil
  }

  private def native(child: SparkPlan, conf: SQLConf) = FiresteelFilterExec(
    filter.condition,
    GeneratedCode.covers(filter, conf),
    conf.subexpressionEliminationEnabled,
    child
  )
}

object FilterRule {
  val Kind: OperatorKind =
    OperatorKind("filter", classOf[FilterExec]) { case node: FilterExec => new FilterRule(node) }
}

/**
 * Keeps the rows that meet `condition`.
 *
 * @param isGenerated
 *   whether Spark's filter would be part of a generated stage
 */
final case class FiresteelFilterExec(
    condition: Expression,
    isGenerated: Boolean,
    sharesSubexpressions: Boolean,
    child: SparkPlan
) extends UnaryExecNode
    with LazyExec
    with PredicateHelper {

  @transient override lazy val output: Seq[Attribute] = FilterExec(condition, child).output

  override def outputPartitioning: Partitioning = child.outputPartitioning

  override def outputOrdering: Seq[SortOrder] = child.outputOrdering

  override def stringArgs: Iterator[Any] = Iterator(condition)

  override lazy val metrics: Map[String, SQLMetric] = FragmentMetrics.evaluating(sparkContext)

  /** What `FilterExec` evaluates, in its order. A row stops at the first that is not true. */
  def steps: Seq[Expression] =
    if (isGenerated) generatedSteps
    else shared.map(value => Or(IsNull(value), Literal.TrueLiteral)) :+ condition

  /** A condition with effects goes to Spark whole, and is shared there. */
  private def shared: Seq[Expression] =
    if (isGenerated || !sharesSubexpressions || Effects.runsOnce(condition)) Nil
    else Subexpressions.commonValues(Seq(condition))

  // Generated code tests a column for NULL just before its first other use, or else at the end.
  private def generatedSteps: Seq[Expression] = {
    val (nullTests, others) = splitConjunctivePredicates(condition).partition {
      case IsNotNull(value) => isNullIntolerant(value)
      case _                => false
    }
    val neverNull = AttributeSet(nullTests)
    val guarded = others.flatMap { other =>
      other.references.toSeq.filter(neverNull.contains).map(IsNotNull(_)) :+ other
    }
    ExpressionSet(guarded ++ nullTests).toSeq
  }

  override def describeLazily(fragment: FragmentBuilder): Described = {
    val input = fragment.lazyInput(child)
    Projections.keep(fragment, filtered(fragment, input, steps), input.columns)
  }

  /** A step with effects starts another operator, so that it gets only the rows that reach it. */
  @tailrec private def filtered(
      fragment: FragmentBuilder,
      input: Described,
      remaining: Seq[Expression]
  ): Described =
    if (remaining.isEmpty) input
    else {
      val (rows, first) =
        OnceColumns(fragment, input, remaining.take(1), !isGenerated && sharesSubexpressions)
      val (pure, later) = remaining.tail.span(!Effects.runsOnce(_))
      val (filter, columns) = (Filter.newBuilder, rows.columns.sharing(shared))
      (first ++ pure).foreach(step => filter.addConditions(fragment.encoder.encode(step, columns)))
      val operator = fragment.operator(columns.attributes, rows.operator).setFilter(filter)
      filtered(fragment, rows.copy(operator), later)
    }

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)
}

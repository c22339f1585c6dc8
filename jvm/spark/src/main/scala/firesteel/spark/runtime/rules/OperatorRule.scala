package firesteel.spark.runtime.rules

import firesteel.spark.common.NativeTypes
import firesteel.spark.common.Obstacles.{allOf, when}
import firesteel.spark.expr.{Effects, Expressions}
import org.apache.spark.sql.catalyst.expressions.{Alias, Attribute, AttributeSet, Expression}
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.internal.SQLConf

/**
 * Spark's operators that one switch leaves to Spark, and their rule.
 *
 * @param name
 *   ends the switch's key
 */
final case class OperatorKind(name: String, classes: Class[_]*)(
    val rule: PartialFunction[SparkPlan, OperatorRule]
)

/**
 * What a rule is given to make a native node.
 *
 * @param inputs
 *   the converted children, without the sorts that only Spark's operator needs
 * @param lazyColumns
 *   the output columns that must not fail before they are used
 * @param add
 *   converts a further operator of Spark's, whose children are converted already
 * @param inputRepeats
 *   whether the operators below it in its stage are sure to give a retried task the same rows
 */
final case class Conversion(
    inputs: Seq[SparkPlan],
    lazyColumns: AttributeSet,
    add: SparkPlan => SparkPlan,
    inputRepeats: () => Boolean,
    conf: SQLConf
) {
  def input: SparkPlan = inputs.head

  /** Positions, which are the same in a plan's canonical form. */
  def lazyPositions(output: Seq[Attribute]): Seq[Int] =
    output.zipWithIndex.collect { case (column, at) if lazyColumns.contains(column) => at }
}

/**
 * All that the planner knows of an operator that has a native counterpart. To the facts about
 * Spark's operator, it adds those about the native one, which needs no order of its inputs and has
 * the partitioning of Spark's.
 */
abstract class OperatorRule(node: SparkPlan) extends OperatorFacts(node) {

  /** Why native code cannot do this operator, whatever feeds it. */
  def obstacle(conf: SQLConf, demand: Demand): Option[String]

  def convert(conversion: Conversion): SparkPlan

  /** Whether the native operator's rows come in the order that Spark's gives to the same input. */
  def keepsOrder: Boolean

  /** Whether they also go to the same partitions, and tie as in Spark's. */
  def keepsPlacement(conf: SQLConf): Boolean = keepsOrder

  /** Whether it takes just the input rows that Spark's takes, so that their effects are Spark's. */
  def readsAsSparkDoes: Boolean = true

  /** About what the native operator saves for each row, in the units of `ConversionCost`. */
  def saving: Int = 0

  /** Whether it needs the order that Spark's operator does, after all. */
  def needsSortedInput: Boolean = false

  /** Whether it hands on what it makes of each batch before it asks for the next. */
  def passesBatches: Boolean = false

  /** Whether it can be part of a streaming query, whose state counts on most of Spark's operators. */
  def runsInStreams: Boolean = false

  /** Whether the lazy columns of its input can still be lazy in its output. */
  def carriesLazyColumns: Boolean = true

  /** The child that is a broadcast, which is native exactly when this operator is. */
  def broadcastChild: Option[Int] = None

  override def seesOrder(outputIsSeen: Boolean): Boolean = outputIsSeen

  protected final def valueObstacle(values: Seq[Expression], conf: SQLConf): Option[String] =
    allOf(values.filterNot(isCopy))(Expressions.obstacle(_, conf))

  /** For values that are computed once for each row of the output. */
  protected final def effectObstacle(values: Seq[Expression], demand: Demand): Option[String] =
    when(
      !demand.readsAll && values.exists(Effects.runsUsersCode),
      "a user's function would run on rows that an operator above may never ask for"
    )

  /** For values that Spark computes some other number of times. */
  protected final def repeatedObstacle(values: Seq[Expression]): Option[String] = when(
    values.exists(Effects.runsOnce),
    "a user's function would not run as often as in Spark's operator"
  )

  /** Keys are compared, so even a bare column needs a type that native code understands. */
  protected final def keyObstacle(keys: Seq[Expression], conf: SQLConf): Option[String] =
    valueObstacle(keys, conf).orElse(allOf(keys) { key =>
      NativeTypes
        .findIncomparable(key.dataType)
        .map(kind => s"a key holds the type ${kind.catalogString}")
    })

  /** The saving of an operator that only computes `values`. */
  protected final def savingOn(values: Seq[Expression]): Int = {
    val computed = values.filterNot(isCopy)
    if (computed.exists(Expressions.partsInSpark(_).nonEmpty)) -1 else computed.take(1).length
  }

  private def isCopy(value: Expression): Boolean = value match {
    case _: Attribute | Alias(_: Attribute, _) => true
    case _                                     => false
  }
}

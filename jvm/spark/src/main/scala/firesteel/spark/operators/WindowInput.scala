package firesteel.spark.operators

import firesteel.plan.{Expr, Operator, Window, WindowFrame}
import firesteel.spark.expr.Columns
import firesteel.spark.runtime.{Described, FragmentBuilder, Projections}
import org.apache.spark.sql.catalyst.expressions.{WindowFrame => _, _}
import org.apache.spark.sql.execution.SparkPlan

/** The rows of `child`, with a column for each key of a window and each input of its `calls`. */
private[operators] final class WindowInput(
    fragment: FragmentBuilder,
    child: SparkPlan,
    partitionKeys: Seq[Expression],
    order: Seq[SortOrder],
    calls: Seq[WindowCall]
) {
  private val added = (partitionKeys ++ order.map(_.child) ++ calls.flatMap(_.inputs))
    .filterNot(_.isInstanceOf[Attribute])
    .distinct
    .map(Alias(_, "input")())

  private val attributes = child.output ++ added.map(_.toAttribute)

  private val columns = Columns(attributes)

  private val orderOfColumns =
    order.map(key => SortOrder(columnOf(key.child), key.direction, key.nullOrdering, Nil))

  def positionOf(value: Expression): Int = columns.positionOf(columnOf(value))

  def encode(value: Expression): Expr = fragment.encoder.encode(columnOf(value), columns)

  def describe(frame: SpecifiedWindowFrame): WindowFrame.Builder =
    new WindowFrames(orderOfColumns, child.conf)
      .describe(frame, fragment.encoder.encode(_, columns))

  /** These rows, and then the `results` of the calls. */
  def withResults(results: Seq[Attribute]): Described = {
    val window = Window.newBuilder
    partitionKeys.foreach(key => window.addPartitionColumns(positionOf(key)))
    orderOfColumns.foreach(key => window.addOrder(fragment.encoder.sortKey(key, attributes)))
    calls.foreach(call => window.addFunctions(call.describe(this, fragment)))
    val output = attributes ++ results
    Described(fragment.operator(output, rows).setWindow(window), Columns(output))
  }

  private def rows: Operator.Builder = {
    val input = Described(fragment.input(child), Columns(child.output))
    (if (added.isEmpty) input else Projections(fragment, input, child.output ++ added)).operator
  }

  private def columnOf(value: Expression): Attribute = value match {
    case column: Attribute => column
    case _                 => added.find(_.child == value).get.toAttribute
  }
}

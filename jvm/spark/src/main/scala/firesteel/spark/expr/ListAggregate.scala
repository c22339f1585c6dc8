package firesteel.spark.expr

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction

/**
 * The parts of a `listagg`, whose class Spark 3.5 lacks.
 *
 * @param keepsKeys
 *   whether its buffer has the sort keys beside each value
 */
private[expr] final case class ListAggregate(
    value: Expression,
    delimiter: Expression,
    order: Seq[SortOrder],
    keepsKeys: Boolean
) {

  /** What its buffer collects, unless it is NULL. */
  def element: Expression =
    if (!keepsKeys) value
    else {
      val fields = (value +: order.map(_.child)).flatMap(Seq(Literal("field"), _))
      Aggregates.unlessNull(value, CreateNamedStruct(fields))
    }
}

private[expr] object ListAggregate {
  val ClassName = "org.apache.spark.sql.catalyst.expressions.aggregate.ListAgg"

  def of(function: AggregateFunction): Option[ListAggregate] =
    Some(function).filter(_.getClass.getName == ClassName).map { _ =>
      val parts = function.children
      val keepsKeys = function.getClass.getMethod("needSaveOrderValue").invoke(function)
      val order = parts.drop(2).collect { case key: SortOrder => key }
      ListAggregate(parts.head, parts(1), order, keepsKeys.asInstanceOf[Boolean])
    }
}

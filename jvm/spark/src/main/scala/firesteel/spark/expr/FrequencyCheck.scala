package firesteel.spark.expr

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Expression, Literal, UnaryExpression}
import org.apache.spark.sql.catalyst.expressions.aggregate.Percentile
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenFallback
import org.apache.spark.sql.types.DataType

/** Raises the error of Spark's `percentile` if `child` is a negative frequency. */
private[spark] final case class FrequencyCheck(child: Expression)
    extends UnaryExpression
    with CodegenFallback {

  override def dataType: DataType = child.dataType

  override protected def nullSafeEval(frequency: Any): Any = {
    val percentile = new Percentile(Literal(0), Literal(0.5), Literal(frequency))
    percentile.update(percentile.createAggregationBuffer(), InternalRow.empty)
    frequency
  }

  override protected def withNewChildInternal(newChild: Expression): Expression = copy(newChild)
}

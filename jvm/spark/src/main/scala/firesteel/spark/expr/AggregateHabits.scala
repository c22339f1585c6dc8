package firesteel.spark.expr

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate._
import org.apache.spark.sql.types._

/**
 * Where Spark's aggregate functions differ between its versions. Such fixes also reach the patch
 * releases of a line, so each fact comes from the running Spark's own function.
 */
private[expr] object AggregateHabits {
  private val value = BoundReference(0, DoubleType, nullable = true)

  val hasChainedSets: Boolean = !scala.util.Properties.versionNumberString.startsWith("2.12")

  lazy val setNormalizesFloats: Boolean = CollectSet(value).bufferElementType != DoubleType

  lazy val modeNormalizesFloats: Boolean = bufferOf(new Mode(value), 0.0, -0.0).size == 1

  lazy val momentsSkipEmptyBuffers: Boolean = hasOr(VariancePop(value).mergeExpressions)

  /** Whether the variance of a regression's x leaves out the rows without a y. */
  lazy val regressionTakesOnlyPairs: Boolean =
    hasOr(RegrSlope(value, value).updateExpressions.takeRight(1))

  /** Whether a percentile is the lower value plus a step, and not a weighted sum. */
  lazy val percentileStepsFromLower: Boolean = {
    val median = new Percentile(value, Literal(0.5))
    median.eval(bufferOf(median, Double.NegativeInfinity, 0.0)).asInstanceOf[Double].isNaN
  }

  private def hasOr(expressions: Seq[Expression]) = expressions.exists(_.exists(_.isInstanceOf[Or]))

  private def bufferOf[T](function: TypedImperativeAggregate[T], values: Double*): T =
    values.foldLeft(function.createAggregationBuffer()) { (buffer, value) =>
      function.update(buffer, InternalRow(value))
    }
}

package firesteel.spark.expr

import org.apache.spark.sql.catalyst.expressions.{Ceil, Floor}

/** Before Spark 4.3, a result beyond a BIGINT is never an error. */
private[expr] object RoundingOfLine {
  def failsOnOverflow(floor: Floor): Boolean = false

  def failsOnOverflow(ceil: Ceil): Boolean = false
}

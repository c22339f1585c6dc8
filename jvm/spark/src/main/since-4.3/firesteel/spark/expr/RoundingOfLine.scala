package firesteel.spark.expr

import org.apache.spark.sql.catalyst.expressions.{Ceil, Floor}

/** From Spark 4.3, a result beyond a BIGINT can be an error. */
private[expr] object RoundingOfLine {
  def failsOnOverflow(floor: Floor): Boolean = floor.failOnError

  def failsOnOverflow(ceil: Ceil): Boolean = ceil.failOnError
}

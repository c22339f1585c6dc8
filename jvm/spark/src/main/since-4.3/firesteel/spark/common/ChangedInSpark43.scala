package firesteel.spark.common

import org.apache.spark.sql.catalyst.expressions.{Ceil, Floor}

/** The part of [[SparkLine]] that holds from Spark 4.3. */
private[spark] trait ChangedInSpark43 {

  /** Whether a result beyond a BIGINT is an error. */
  def failsOnOverflow(floor: Floor): Boolean = floor.failOnError

  def failsOnOverflow(ceil: Ceil): Boolean = ceil.failOnError

  /** The Parquet reader also takes a TIME in nanoseconds, and cuts each to the requested precision. */
  val truncatesStoredTimes = true
}

package firesteel.spark.common

import org.apache.spark.sql.catalyst.expressions.{Ceil, Floor}

/** The part of [[SparkLine]] that holds before Spark 4.3. */
private[spark] trait ChangedInSpark43 {

  /** A result beyond a BIGINT is never an error. */
  def failsOnOverflow(floor: Floor): Boolean = false

  def failsOnOverflow(ceil: Ceil): Boolean = false

  /** The Parquet reader takes every TIME for microseconds, and keeps them all. */
  val truncatesStoredTimes = false
}

package firesteel.spark.common

import org.apache.spark.sql.catalyst.expressions.{EvalMode, Expression, TimeAdd}
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum
import org.apache.spark.sql.execution.datasources.v2.parquet.ParquetScan
import org.apache.spark.sql.execution.exchange.BroadcastExchangeExec
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.DataType

/** The part of [[SparkLine]] that holds before Spark 4.1. */
private[spark] trait ChangedInSpark41 {

  /** The default resource profile is made before plugins start. */
  val pluginCanRaiseOverhead = false

  def isTime(dataType: DataType): Boolean = false

  def nullStructIfAllFieldsMissing(conf: SQLConf): Boolean = true

  def extractsVariants(scan: ParquetScan): Boolean = false

  def evalModeOfSum(sum: Sum): EvalMode.Value = sum.evalMode

  def addInterval(timestamp: Expression, interval: Expression, zone: Option[String]): Expression =
    TimeAdd(timestamp, interval, zone)

  def maxBroadcastBytes(conf: SQLConf): Long = BroadcastExchangeExec.MAX_BROADCAST_TABLE_BYTES
}

package firesteel.spark.common

import org.apache.spark.sql.catalyst.expressions.{EvalMode, Expression, TimestampAddInterval}
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum
import org.apache.spark.sql.execution.datasources.v2.parquet.ParquetScan
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.{DataType, TimeType}

/** The part of [[SparkLine]] that holds from Spark 4.1. */
private[spark] trait ChangedInSpark41 {

  /** The default resource profile is made after plugins start. */
  val pluginCanRaiseOverhead = true

  def isTime(dataType: DataType): Boolean = dataType.isInstanceOf[TimeType]

  def nullStructIfAllFieldsMissing(conf: SQLConf): Boolean =
    conf.getConf(SQLConf.LEGACY_PARQUET_RETURN_NULL_STRUCT_IF_ALL_FIELDS_MISSING)

  def extractsVariants(scan: ParquetScan): Boolean = scan.pushedVariantExtractions.nonEmpty

  def evalModeOfSum(sum: Sum): EvalMode.Value = sum.evalContext.evalMode

  def addInterval(timestamp: Expression, interval: Expression, zone: Option[String]): Expression =
    TimestampAddInterval(timestamp, interval, zone)

  def maxBroadcastBytes(conf: SQLConf): Long = conf.maxBroadcastTableSizeInBytes
}

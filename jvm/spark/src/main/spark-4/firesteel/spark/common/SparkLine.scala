package firesteel.spark.common

import firesteel.plan.TypeKind
import org.apache.spark.SparkException
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{
  EvalMode,
  Expression,
  SpecializedGetters,
  TimestampAddInterval
}
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum
import org.apache.spark.sql.execution.datasources.VariantMetadata
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.{DataType, TimeType, VariantType}

/** What is particular to Spark 4. */
private[spark] object SparkLine {

  /** The default resource profile is made after plugins start. */
  val pluginCanRaiseOverhead = true

  def kindOfNewerType(dataType: DataType): Option[TypeKind] = dataType match {
    case _: TimeType    => Some(TypeKind.TYPE_KIND_TIME)
    case _: VariantType => Some(TypeKind.TYPE_KIND_VARIANT)
    case _              => None
  }

  def variantObstacle(dataType: DataType, conf: SQLConf): Option[String] = {
    val shredded = SQLConf.VARIANT_ALLOW_READING_SHREDDED
    NativeTypes
      .find(dataType)(VariantMetadata.isVariantStruct(_: DataType))
      .map(_ => s"has fields extracted by ${SQLConf.PUSH_VARIANT_INTO_SCAN.key}")
      .orElse {
        NativeTypes
          .find(dataType)(_.isInstanceOf[VariantType] && conf.getConf(shredded))
          .map(_ => s"holds a VARIANT, and ${shredded.key} is on")
      }
  }

  def partsOfVariant(from: SpecializedGetters, at: Int): InternalRow = {
    val variant = from.getVariant(at)
    InternalRow(variant.getValue, variant.getMetadata)
  }

  def nullStructIfAllFieldsMissing(conf: SQLConf): Boolean =
    conf.getConf(SQLConf.LEGACY_PARQUET_RETURN_NULL_STRUCT_IF_ALL_FIELDS_MISSING)

  def evalModeOfSum(sum: Sum): EvalMode.Value = sum.evalContext.evalMode

  def addInterval(timestamp: Expression, interval: Expression, zone: Option[String]): Expression =
    TimestampAddInterval(timestamp, interval, zone)

  def errorClass(error: SparkException): String = error.getCondition

  def maxBroadcastBytes(conf: SQLConf): Long = conf.maxBroadcastTableSizeInBytes
}

package firesteel.spark.common

import firesteel.plan.TypeKind
import org.apache.spark.SparkException
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters
import org.apache.spark.sql.execution.datasources.VariantMetadata
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.{DataType, VariantType}

/** What is particular to Spark 4. */
private[spark] object SparkLine extends ChangedInSpark41 with ChangedInSpark43 {

  def kindOfNewerType(dataType: DataType): Option[TypeKind] = dataType match {
    case _ if isTime(dataType) => Some(TypeKind.TYPE_KIND_TIME)
    case _: VariantType        => Some(TypeKind.TYPE_KIND_VARIANT)
    case _                     => None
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

  def errorClass(error: SparkException): String = error.getCondition
}

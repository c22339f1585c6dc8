package firesteel.spark.common

import firesteel.plan.TypeKind
import org.apache.spark.SparkException
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.DataType

/** What is particular to Spark 3.5. */
private[spark] object SparkLine extends ChangedInSpark41 with ChangedInSpark43 {

  def kindOfNewerType(dataType: DataType): Option[TypeKind] = None

  def variantObstacle(dataType: DataType, conf: SQLConf): Option[String] = None

  def partsOfVariant(from: SpecializedGetters, at: Int): InternalRow =
    throw new IllegalStateException("Spark 3.5 has no VARIANT")

  def errorClass(error: SparkException): String = error.getErrorClass
}

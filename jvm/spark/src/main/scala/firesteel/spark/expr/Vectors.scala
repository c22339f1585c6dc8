package firesteel.spark.expr

import firesteel.spark.expr.functions.{VectorFunction, VectorMeasure}
import org.apache.spark.sql.catalyst.expressions.objects.StaticInvoke
import org.apache.spark.sql.catalyst.util.ArrayData
import org.apache.spark.unsafe.types.UTF8String

private[expr] object Vectors extends Family("Vectors") {
  private val SparkImplementation =
    "org.apache.spark.sql.catalyst.expressions.VectorFunctionImplUtils"

  vector(VectorMeasure.InnerProduct, "VectorInnerProduct", "vector_inner_product")
  vector(VectorMeasure.CosineSimilarity, "VectorCosineSimilarity", "vector_cosine_similarity")
  vector(VectorMeasure.L2Distance, "VectorL2Distance", "vector_l2_distance")

  private def vector(measure: VectorMeasure, name: String, function: String): Unit = {
    fallible[VectorFunction](measure.name, name = name).callsIf(function)(_.measure == measure)
    // Where Spark has the function, its optimizer makes it a call of a Java method.
    def isSparks(e: StaticInvoke) =
      e.staticObject.getName == SparkImplementation && e.functionName.equalsIgnoreCase(name)
    fallible[StaticInvoke](measure.name, name = name)
      .callsIf(function)(isSparks(_) && addsInDoubles)
      .callsIf(s"${function}_single")(isSparks(_) && !addsInDoubles)
  }

  /** Spark 4.2 adds in single precision, which loses the 1 here. Later releases do not. */
  private lazy val addsInDoubles: Boolean = {
    val product = Class
      .forName(SparkImplementation)
      .getMethod("vectorInnerProduct", classOf[ArrayData], classOf[ArrayData], classOf[UTF8String])
    val left = ArrayData.toArrayData(Array(1e8f, 1f, -1e8f))
    val ones = ArrayData.toArrayData(Array(1f, 1f, 1f))
    product.invoke(null, left, ones, UTF8String.EMPTY_UTF8) == Float.box(1f)
  }
}

package firesteel.spark.expr.functions

import firesteel.spark.common.FunctionDescription
import org.apache.spark.sql.{AnalysisException, SparkSessionExtensions}
import org.apache.spark.sql.catalyst.FunctionIdentifier
import org.apache.spark.sql.catalyst.analysis.{FunctionRegistry, TypeCheckResult}
import org.apache.spark.sql.catalyst.expressions.{BinaryExpression, ExpectsInputTypes, Expression}
import org.apache.spark.sql.catalyst.expressions.codegen.{CodegenContext, ExprCode}
import org.apache.spark.sql.catalyst.util.ArrayData
import org.apache.spark.sql.types.{ArrayType, DataType, FloatType}

/** A vector function for Spark before 4.2, which lacks them. It gives the values of Spark 4.3. */
final case class VectorFunction(measure: VectorMeasure, left: Expression, right: Expression)
    extends BinaryExpression {

  override def prettyName: String = measure.name

  override def dataType: DataType = FloatType

  override def nullable: Boolean = true

  // Not the trait, which would let an untyped NULL through where Spark's functions refuse it.
  override def checkInputDataTypes(): TypeCheckResult =
    ExpectsInputTypes.checkInputDataTypes(children, Seq.fill(2)(ArrayType(FloatType)))

  override def toString: String = s"$prettyName($left, $right)"

  override protected def nullSafeEval(a: Any, b: Any): Any =
    measure.of(a.asInstanceOf[ArrayData], b.asInstanceOf[ArrayData])

  override protected def doGenCode(context: CodegenContext, result: ExprCode): ExprCode = {
    val function = context.addReferenceObj("measure", measure, classOf[VectorMeasure].getName)
    val boxed = context.freshName("boxed")
    nullSafeCodeGen(
      context,
      result,
      (a, b) => s"""
        Float $boxed = $function.of($a, $b);
        ${result.isNull} = $boxed == null;
        if ($boxed != null) ${result.value} = $boxed.floatValue();"""
    )
  }

  override protected def withNewChildrenInternal(a: Expression, b: Expression): Expression =
    copy(left = a, right = b)
}

object VectorFunction {
  def registerMissing(extensions: SparkSessionExtensions): Unit =
    VectorMeasure.All.filterNot(it => FunctionRegistry.expressions.contains(it.name)).foreach {
      measure =>
        val info = describe(measure).toInfo(measure.name, classOf[VectorFunction])
        extensions.injectFunction((FunctionIdentifier(measure.name), info, call(measure, _)))
    }

  private def describe(measure: VectorMeasure): FunctionDescription = {
    val (left, right) = (Array(3f, 4f), Array(6f, 8f))
    def literal(vector: Array[Float]) = vector.mkString("array(", "F, ", "F)")
    val result = measure.of(ArrayData.toArrayData(left), ArrayData.toArrayData(right))
    FunctionDescription(
      s"_FUNC_(a, b) - Returns ${measure.meaning}. A NULL vector or element gives NULL.",
      Seq("a, b - Vectors of type ARRAY<FLOAT>. Different lengths raise an error."),
      s"SELECT _FUNC_(${literal(left)}, ${literal(right)})" -> result.toString,
      "math_funcs"
    )
  }

  private def call(measure: VectorMeasure, arguments: Seq[Expression]): Expression =
    arguments match {
      case Seq(left, right) => VectorFunction(measure, left, right)
      case _ =>
        val parameters = Map(
          "functionName" -> s"`${measure.name}`",
          "expectedNum" -> "2",
          "actualNum" -> arguments.length.toString,
          "docroot" -> "https://spark.apache.org/docs/latest"
        )
        throw new AnalysisException("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", parameters)
    }
}

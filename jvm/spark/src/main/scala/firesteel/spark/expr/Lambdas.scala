package firesteel.spark.expr

import firesteel.spark.common.NativeTypes
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.types._

/** Whether a call can fail is up to the bodies of its lambdas, which are among its children. */
private[expr] object Lambdas extends Family("Higher-order functions") {
  // Whether Spark normalizes a floating-point key depends on its version and on a setting.
  private val ExactKeys = "with keys that hold no FLOAT or DOUBLE"

  infallible[ArrayTransform]("transform").withLambdas("transform")
  infallible[ArrayFilter]("filter, array_compact").withLambdas("filter")
  infallible[ZipWith]("zip_with").withLambdas("zip_with")
  infallible[ArrayForAll]("forall").withLambdas("for_all")
  infallible[ArrayExists]("exists")
    .withLambdas("exists", _.followThreeValuedLogic)
    .sameAs { case ArrayExists(array, lambda: LambdaFunction, _) =>
      val orFalse = Coalesce(Seq(lambda.function, Literal.FalseLiteral))
      ArrayExists(array, lambda.copy(function = orFalse), followThreeValuedLogic = true)
    }
  infallible[ArrayAggregate](
    "aggregate, reduce",
    "with a flat result, or an accumulator whose parts can all be NULL"
  ).withLambdas("aggregate", admitsNulls)

  infallible[MapFilter]("map_filter").withLambdas("filter")
  infallible[TransformValues]("transform_values").withLambdas("transform_values")
  infallible[MapZipWith]("map_zip_with", ExactKeys)
    .withLambdas("map_zip_with", e => isExact(e.keyType))
  fallible[TransformKeys]("transform_keys", ExactKeys).sameAs {
    case TransformKeys(map, lambda @ LambdaFunction(key, Seq(_, value), _))
        if isExact(key.dataType) =>
      val entry = CreateNamedStruct(Seq(Literal("key"), key, Literal("value"), value))
      MapFromEntries(MapValues(TransformValues(map, lambda.copy(function = entry))))
  }

  private def isExact(key: DataType): Boolean =
    NativeTypes.find(key)(Set[DataType](FloatType, DoubleType)).isEmpty

  /** Where Spark has ruled out a NULL that comes all the same, it gives a zero or fails. */
  private def admitsNulls(e: ArrayAggregate): Boolean = e.dataType match {
    case _: ArrayType | _: MapType | _: StructType =>
      val accumulator = e.accForFinishVar.dataType
      accumulator == LambdaCall.nullable(accumulator)
    case _ => true
  }
}

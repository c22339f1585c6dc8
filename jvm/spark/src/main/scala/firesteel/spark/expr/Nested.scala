package firesteel.spark.expr

import firesteel.spark.common.NativeTypes
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.types._

private[expr] object Nested extends Family("Structs, arrays and maps") {
  private val Declared = "and not where Spark declares that a NULL index gives no NULL"

  infallible[GetStructField]("struct.field").callsOn("struct_field") { case e =>
    Seq(e.child, Literal(e.ordinal))
  }
  assumedFallible[GetArrayStructFields]("array.field").callsOn("array_struct_fields") { case e =>
    Seq(e.child, Literal(e.ordinal))
  }
  fallible[GetArrayItem]("array[index], get", s"with an INT index, $Declared").calls("array_item") {
    case e if e.ordinal.dataType == IntegerType && admitsNull(e) => ansiIf(e.failOnError)
  }
  assumedFallible[GetMapValue]("map[key]").always("map_value")
  fallible[ElementAt]("element_at, try_element_at", s"without a default value, $Declared")
    .callsIf("map_value")(_.left.dataType.isInstanceOf[MapType])
    .calls("array_element") {
      case e if e.defaultValueOutOfBound.isEmpty && admitsNull(e) => ansiIf(e.failOnError)
    }
    // The last step of `split_part`.
    .callsIf("part_or_empty") { e =>
      !e.failOnError && e.defaultValueOutOfBound.contains(Literal("")) && admitsNull(e)
    }
  assumedFallible[ArrayContains]("array_contains, map_contains_key").always("array_contains")
  assumedFallible[MapKeys]("map_keys").always("map_keys")
  assumedFallible[MapValues]("map_values").always("map_values")
  assumedFallible[Size]("size, cardinality, array_size")
    .callsIf("size_or_minus_one")(_.legacySizeOfNull)
    .always("size")

  infallible[CreateNamedStruct]("struct, named_struct").callsOn("make_struct") { case e =>
    e.valExprs
  }
  assumedFallible[CreateArray]("array").always("make_array")
  // Whether Spark normalizes a floating-point key depends on its version and on a setting.
  fallible[CreateMap]("map", "with keys that hold no FLOAT or DOUBLE").callsIf("make_map") { e =>
    NativeTypes.find(e.dataType.keyType)(Set[DataType](FloatType, DoubleType)).isEmpty
  }

  /** Spark can forget that an index may be NULL, and then gives an arbitrary value for it. */
  private def admitsNull(e: Expression): Boolean = e.nullable || !e.children.exists(_.nullable)
}

package firesteel.spark.expr

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.types.UTF8String

/** `reverse`, `concat` and `concat_ws` take arrays too, and have their entries in [[Strings]]. */
private[expr] object Collections extends Family("Whole arrays and maps") {

  /** A regular expression of ASCII characters that stand for themselves, or are escaped to. */
  private val PlainPattern = """(?:[\p{ASCII}&&[^\\.\[\]{}()*+?^$|]]|\\\p{Punct}){1,64}""".r.pattern

  assumedFallible[SortArray]("sort_array", "with a constant order").calls("sort_array") {
    case e @ SortArray(_, Literal(isAscending: Boolean, _)) =>
      val plainFloats = Seq(FloatType, DoubleType).map(ArrayType(_, containsNull = false))
      literals(Literal(isAscending && plainFloats.contains(e.base.dataType)))
  }
  assumedFallible[ArraySort]("array_sort", "in ascending or descending order of whole elements")
    .callsOn("array_sort") { case ElementOrder(array, order) =>
      Seq(array, Literal(order.isAscending), Literal(order.nullsFirst))
    }

  assumedFallible[ArrayMin]("array_min").always("array_min")
  assumedFallible[ArrayMax]("array_max").always("array_max")
  assumedFallible[ArrayPosition]("array_position").always("array_position")
  assumedFallible[ArrayRemove]("array_remove").always("array_remove")

  assumedFallible[ArrayDistinct]("array_distinct").always("array_distinct")
  assumedFallible[ArrayUnion]("array_union").always("array_union")
  assumedFallible[ArrayIntersect]("array_intersect").always("array_intersect")
  assumedFallible[ArrayExcept]("array_except").always("array_except")
  assumedFallible[ArraysOverlap]("arrays_overlap").always("arrays_overlap")

  fallible[Slice]("slice").always("slice")
  assumedFallible[ArrayAppend]("array_append").always("array_append")
  fallible[ArrayInsert]("array_insert, array_prepend").calls("array_insert") { case e =>
    literals(Literal(e.legacyNegativeIndex))
  }
  // Spark 4 puts it around the filter that `array_compact` becomes.
  fallibleByName("KnownNotContainsNull", "", "").sameAs { case e => e.children.head }
  assumedFallible[Flatten]("flatten").always("flatten")
  assumedFallible[ArraysZip]("arrays_zip").callsIf("arrays_zip")(_.children.nonEmpty)
  // Spark's generated code and its interpreter disagree if only the replacement can be NULL.
  assumedFallible[ArrayJoin]("array_join", "with a replacement that cannot be NULL, or none")
    .callsIf("array_join")(!_.nullReplacement.exists(_.nullable))

  fallible[ArrayRepeat]("array_repeat").always("array_repeat")
  fallible[Sequence]("sequence", "with a step that is no calendar interval")
    .callsIf("sequence")(e => isInteger(e.start.dataType))
    .calls("time_sequence") {
      case e
          if isDatetime(e.start.dataType) && !e.stepOpt.exists(
            _.dataType == CalendarIntervalType
          ) =>
        literals(Zones.rules(e, e.start.dataType))
    }

  assumedFallible[MapEntries]("map_entries").always("map_entries")
  fallible[MapFromArrays]("map_from_arrays").always("map_from_arrays")
  fallible[MapFromEntries]("map_from_entries").always("map_from_entries")
  fallible[MapConcat]("map_concat").callsIf("map_concat")(_.children.nonEmpty)
  fallible[StringToMap]("str_to_map", "with constant delimiters of plain ASCII text")
    .calls("str_to_map") { case StringToMap(_, Delimiter(betweenPairs), Delimiter(withinPair)) =>
      literals(betweenPairs, withinPair)
    }

  private def isInteger(kind: DataType): Boolean =
    Seq(ByteType, ShortType, IntegerType, LongType).contains(kind)

  private def isDatetime(kind: DataType): Boolean =
    Seq(DateType, TimestampType, TimestampNTZType).contains(kind)

  /** The one text that a constant regular expression matches. */
  private object Delimiter {
    def unapply(pattern: Expression): Option[Literal] = pattern match {
      case Literal(text: UTF8String, _) if PlainPattern.matcher(text.toString).matches =>
        Some(Literal(text.toString.replaceAll("""\\(.)""", "$1")))
      case _ => None
    }
  }
}

package firesteel.spark.expr

import org.apache.spark.sql.catalyst.expressions.{Cast, EvalMode}
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types._

private[expr] object Casts extends Family("Casts") {
  private val Limits =
    "among numbers, booleans, strings, dates and timestamps, between strings and binaries, to a finer interval, " +
      "and of arrays, maps and structs whose parts are so cast"

  fallible[Cast]("CAST, TRY_CAST", Limits)
    .failsOnlyIf(canFail)
    .callsOn("reinterpret") { case e if keepsValue(e.child.dataType, e.dataType) => e.children }
    .calls("cast") {
      case e if hasKernel(e.child.dataType, e.dataType, e.evalMode) =>
        val hasZone = needsZone(e.child.dataType, e.dataType) && e.timeZoneId.nonEmpty
        mode(e.evalMode).copy(literals = if (hasZone) Seq(Zones.rules(e.zoneId)) else Nil)
    }

  private def needsZone(from: DataType, to: DataType): Boolean =
    partCasts(from, to).fold(Cast.needsTimeZone(from, to))(_.exists((needsZone _).tupled))

  private def canFail(cast: Cast): Boolean = (cast.child.dataType, cast.dataType) match {
    case (_: NumericType, StringType) => false
    case (from: NumericType, to: NumericType) =>
      cast.evalMode == EvalMode.ANSI && !Cast.canUpCast(from, to)
    case _ => true
  }

  private def keepsValue(from: DataType, to: DataType): Boolean = (from, to) match {
    case (StringType, BinaryType) | (BinaryType, StringType)               => true
    case (YearMonthIntervalType(_, end), YearMonthIntervalType(_, newEnd)) => newEnd >= end
    case (DayTimeIntervalType(_, end), DayTimeIntervalType(_, newEnd))     => newEnd >= end
    case _ => DataType.equalsStructurally(from, to, ignoreNullability = true)
  }

  /** The casts that make up one of an array, a map or a struct. */
  private def partCasts(from: DataType, to: DataType): Option[Seq[(DataType, DataType)]] = {
    def partsOf(kind: DataType): Option[Seq[DataType]] = Some(kind).collect {
      case array: ArrayType   => Seq(array.elementType)
      case map: MapType       => Seq(map.keyType, map.valueType)
      case struct: StructType => struct.map(_.dataType)
    }
    partsOf(from).map(parts => parts.zip(partsOf(to).getOrElse(parts.map(_ => to))))
  }

  private def hasKernel(from: DataType, to: DataType, mode: EvalMode.Value): Boolean =
    partCasts(from, to).fold(hasPlainKernel(from, to)) { parts =>
      val isExact = (from, to) match {
        case (_, StringType) => !SQLConf.get.getConf(SQLConf.LEGACY_COMPLEX_TYPES_TO_STRING)
        // Arrow allows no NULL key.
        case (MapType(key, _, _), MapType(newKey, _, _)) =>
          mode == EvalMode.ANSI || keepsValue(key, newKey) || Cast.canUpCast(key, newKey)
        case _ => true
      }
      isExact && parts.forall { case (part, newPart) =>
        part == NullType || keepsValue(part, newPart) || hasKernel(part, newPart, mode)
      }
    }

  private def hasPlainKernel(from: DataType, to: DataType): Boolean = (from, to) match {
    case (StringType, _)                         => isNumber(to) || isDatetime(to)
    case (_, StringType) if isDatetime(from)     => Zones.hasModernFormatters
    case (_, StringType)                         => isNumber(from)
    case (TimestampType, _) if countsSeconds(to) => true
    case (_, TimestampType) if !isDatetime(from) => countsSeconds(from) || from == FloatType
    case _ => (isNumber(from) && isNumber(to)) || (isDatetime(from) && isDatetime(to))
  }

  private def isNumber(kind: DataType): Boolean =
    kind.isInstanceOf[NumericType] || kind == BooleanType

  private def isDatetime(kind: DataType): Boolean =
    Seq(DateType, TimestampType, TimestampNTZType).contains(kind)

  private def countsSeconds(kind: DataType): Boolean =
    Seq(ByteType, ShortType, IntegerType, LongType, DoubleType).contains(kind)
}

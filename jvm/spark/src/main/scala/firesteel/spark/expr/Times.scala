package firesteel.spark.expr

import java.util.Locale

import scala.util.Try

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.util.DateTimeConstants.{MICROS_PER_MILLIS, MICROS_PER_SECOND}
import org.apache.spark.sql.catalyst.util.DateTimeUtils
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.types.UTF8String

private[expr] object Times extends Family("Dates and timestamps") {
  infallible[Year]("year, extract").always("year")
  infallible[Quarter]("quarter").always("quarter")
  infallible[Month]("month").always("month")
  infallible[DayOfMonth]("day, dayofmonth").always("day_of_month")
  fallible[DayOfYear]("dayofyear").always("day_of_year")
  fallible[DayOfWeek]("dayofweek").always("day_of_week")
  fallible[WeekDay]("weekday").always("weekday")
  fallible[WeekOfYear]("weekofyear").always("week_of_year")
  fallible[YearOfWeek]("extract(YEAROFWEEK)").always("year_of_week")
  // Spark 4.0 added these.
  fallibleByName("DayName", "dayname", "").always("day_name")
  fallibleByName("MonthName", "monthname", "").always("month_name")
  fallible[Hour]("hour").calls("hour") { case e => zoneOf(e) }
  fallible[Minute]("minute").calls("minute") { case e => zoneOf(e) }
  fallible[Second]("second").calls("second") { case e => zoneOf(e) }
  fallible[SecondWithFraction]("extract(SECOND)").calls("second_with_fraction") { case e =>
    zoneOf(e)
  }

  assumedFallible[DateAdd]("date_add, date + days").always("date_add")
  assumedFallible[DateSub]("date_sub, date - days").always("date_sub")
  infallible[DateDiff]("datediff").always("date_sub")
  fallible[AddMonths]("add_months").always("add_months")
  fallible[DateAddYMInterval]("date + year-month interval").always("add_months")
  fallible[LastDay]("last_day").always("last_day")
  fallible[NextDay]("next_day", "with a constant day").calls("next_day") {
    case NextDay(_, Weekday(day), _) => literals(Literal(day))
  }
  fallible[MakeDate]("make_date").calls("make_date") { case e => ansiIf(e.failOnError) }
  fallible[SubtractDates]("date - date", "without legacy intervals")
    .callsIf("subtract_dates")(e => !e.legacyInterval)
  fallible[SubtractTimestamps]("timestamp - timestamp", "without legacy intervals")
    .calls("subtract_timestamps") {
      case e if !e.legacyInterval => zoneOf(e)
    }
  fallible[TimestampAddYMInterval]("timestamp + year-month interval")
    .calls("timestamp_add_months") { case e => zoneOf(e) }
  // Spark 4.1 renamed the class.
  for (name <- Seq("TimeAdd", "TimestampAddInterval"))
    fallibleByName(name, "timestamp + day-time interval", "without legacy intervals")
      .calls("timestamp_add") {
        case e: TimeZoneAwareExpression
            if isTimestamp(e) && e.children(1).dataType.isInstanceOf[DayTimeIntervalType] =>
          zoneOf(e)
      }
  fallible[MonthsBetween]("months_between", "with constant rounding").calls("months_between") {
    case e if e.roundOff.isInstanceOf[Literal] => zoneOf(e)
  }

  fallible[TimestampAdd]("timestampadd, dateadd").calls("add_units") {
    case e if isTimestamp(e.timestamp) && isUnit(e.unit) => unitAndZone(e.unit, e, e.timestamp)
  }
  fallible[TimestampDiff]("timestampdiff, datediff(unit, start, end)").calls("count_units") {
    case e
        if e.children
          .forall(isTimestamp) && isUnit(e.unit) && !e.unit.equalsIgnoreCase("DAYOFYEAR") =>
      unitAndZone(e.unit, e, e.endTimestamp)
  }
  fallible[MakeTimestamp](
    "make_timestamp, make_timestamp_ltz, make_timestamp_ntz",
    "of numbers, with a constant zone"
  )
    .calls("make_timestamp") {
      case e if takesMicros(e, e.sec) && e.timezone.isEmpty =>
        ansiIf(e.failOnError).copy(literals = Seq(Zones.rules(e, e.dataType)))
      case e
          if takesMicros(e, e.sec) && e.dataType == TimestampType && e.timezone.exists(
            Zone.matches
          ) =>
        ansiIf(e.failOnError).copy(literals = e.timezone.flatMap(Zone.unapply).toList)
    }

  assumedFallible[ExtractANSIIntervalYears]("extract(YEAR FROM interval)").always("interval_years")
  assumedFallible[ExtractANSIIntervalMonths]("extract(MONTH FROM interval)").always(
    "interval_months"
  )
  assumedFallible[ExtractANSIIntervalDays]("extract(DAY FROM interval)").always("interval_days")
  assumedFallible[ExtractANSIIntervalHours]("extract(HOUR FROM interval)").always("interval_hours")
  assumedFallible[ExtractANSIIntervalMinutes]("extract(MINUTE FROM interval)").always(
    "interval_minutes"
  )
  assumedFallible[ExtractANSIIntervalSeconds]("extract(SECOND FROM interval)").always(
    "interval_seconds"
  )
  fallible[MakeYMInterval]("make_ym_interval").always("make_year_month_interval")
  fallible[MakeDTInterval]("make_dt_interval").callsIf("make_day_time_interval")(e =>
    countsMicros(e.secs)
  )

  fallible[TruncDate]("trunc", "with a constant unit").calls("trunc_date") {
    case TruncDate(_, Period(unit)) => literals(unit)
  }
  fallible[TruncTimestamp]("date_trunc", "with a constant unit").calls("trunc_timestamp") {
    case e @ TruncTimestamp(AnyUnit(unit), _, _) => literals(unit, Zones.rules(e.zoneId))
  }

  fallible[FromUTCTimestamp]("from_utc_timestamp", "with a constant zone").calls("from_utc") {
    case FromUTCTimestamp(_, Zone(rules)) => literals(rules)
  }
  fallible[ToUTCTimestamp]("to_utc_timestamp", "with a constant zone").calls("to_utc") {
    case ToUTCTimestamp(_, Zone(rules)) => literals(rules)
  }

  fallible[ConvertTimezone]("convert_timezone", "with constant zones").calls("convert_zone") {
    case ConvertTimezone(Zone(source), Zone(target), local) if isTimestamp(local) =>
      literals(source, target)
  }

  infallible[PreciseTimestampConversion]("window, window_time").callsOn("reinterpret") {
    case e if Seq(e, e.child).forall(it => it.dataType == LongType || isTimestamp(it)) => e.children
  }
  assumedFallible[UnixDate]("unix_date").always("reinterpret")
  assumedFallible[DateFromUnixDate]("date_from_unix_date").always("reinterpret")
  assumedFallible[UnixMicros]("unix_micros").always("reinterpret")
  fallible[MicrosToTimestamp]("timestamp_micros").calls("units_to_micros") { case _ =>
    literals(Literal(1L))
  }
  assumedFallible[UnixMillis]("unix_millis").calls("micros_to_units") { case _ =>
    literals(Literal(MICROS_PER_MILLIS))
  }
  assumedFallible[UnixSeconds]("unix_seconds").calls("micros_to_units") { case _ =>
    literals(Literal(MICROS_PER_SECOND))
  }
  fallible[MillisToTimestamp]("timestamp_millis").calls("units_to_micros") { case _ =>
    literals(Literal(MICROS_PER_MILLIS))
  }
  fallible[SecondsToTimestamp]("timestamp_seconds", "on integers").calls("units_to_micros") {
    case e if Seq(ByteType, ShortType, IntegerType, LongType).contains(e.child.dataType) =>
      literals(Literal(MICROS_PER_SECOND))
  }

  private def writable =
    "with a constant pattern of the letters y, M, d, E, a, h, H, m, s, S, X, x and Z"
  private def readable =
    "with a constant pattern of yyyy, M, d and perhaps H, mm, ss, a fraction and a last offset"

  fallible[DateFormatClass]("date_format", writable).calls("format_timestamp") {
    case e @ DateFormatClass(_, Writable(_), _) => literals(Zones.rules(e.zoneId), Literal(1L))
  }
  fallible[FromUnixTime]("from_unixtime", writable).calls("format_timestamp") {
    case e @ FromUnixTime(_, Writable(_), _) =>
      literals(Zones.rules(e.zoneId), Literal(MICROS_PER_SECOND))
  }
  toTimestamp(fallible[UnixTimestamp]("unix_timestamp", readable), MICROS_PER_SECOND)
  toTimestamp(fallible[ToUnixTimestamp]("to_unix_timestamp", readable), MICROS_PER_SECOND)
  toTimestamp(fallible[GetTimestamp]("to_date, to_timestamp", readable), 1L)

  private def toTimestamp[E <: ToTimestamp](entry: EntryBuilder[E], unit: Long): EntryBuilder[E] = {
    def countsSecondsOf(e: E, dataType: DataType) =
      unit == MICROS_PER_SECOND && e.left.dataType == dataType && Text.matches(e.right)
    entry
      .calls("parse_timestamp") {
        case e if e.left.dataType == StringType && isReadable(e) =>
          literals(Zones.rules(e, e.dataType), Literal(unit))
      }
      .calls("unix_time_of_date") { case e if countsSecondsOf(e, DateType) => zoneOf(e) }
      .callsIf("unix_time")(countsSecondsOf(_, TimestampType))
  }

  /** A timestamp without a zone takes no offset. */
  private def isReadable(e: ToTimestamp): Boolean =
    Readable.unapply(e.right).exists(hasOffset => !hasOffset || e.dataType != TimestampNTZType)

  private def isTimestamp(e: Expression): Boolean =
    e.dataType == TimestampType || e.dataType == TimestampNTZType

  private def countsMicros(seconds: Expression): Boolean = seconds.dataType match {
    case decimal: DecimalType => decimal.scale == 6 && decimal.precision <= Decimal.MAX_LONG_DIGITS
    case _                    => false
  }

  private def takesMicros(e: Expression, seconds: Expression): Boolean =
    isTimestamp(e) && countsMicros(seconds)

  private def isUnit(name: String): Boolean =
    name.matches("(?i)(MICRO|MILLI)?SECOND|MINUTE|HOUR|DAY(OFYEAR)?|WEEK|MONTH|QUARTER|YEAR")

  private def unitAndZone(
      unit: String,
      e: TimeZoneAwareExpression,
      timestamp: Expression
  ): Options =
    literals(Literal(unit.toUpperCase(Locale.ROOT)), Zones.rules(e, timestamp.dataType))

  private def zoneOf(e: TimeZoneAwareExpression): Options =
    literals(Zones.rules(e, e.children.head.dataType))

  /** Matches a string literal for which `read` has a result. */
  private final class Constant[A](read: String => Option[A]) {
    def unapply(argument: Expression): Option[A] = argument match {
      case Literal(text: UTF8String, _) => read(text.toString)
      case _                            => None
    }

    def matches(argument: Expression): Boolean = unapply(argument).nonEmpty
  }

  private lazy val Text = new Constant(Some(_))

  private lazy val Zone = new Constant(name =>
    Try(DateTimeUtils.getZoneId(name)).toOption.map(Zones.rules)
  )

  /** Spark numbers a weekday by its first date in 1970. */
  private lazy val Weekday = new Constant(name =>
    Try(DateTimeUtils.getDayOfWeekFromString(UTF8String.fromString(name))).toOption
  )

  private lazy val Period = units("WEEK", "MONTH MON MM", "QUARTER", "YEAR YYYY YY")

  private lazy val AnyUnit = {
    val short = units("MICROSECOND", "MILLISECOND", "SECOND", "MINUTE", "HOUR", "DAY DD")
    new Constant(name => short.unapply(Literal(name)).orElse(Period.unapply(Literal(name))))
  }

  /** Gives the first of a unit's spellings. */
  private def units(spellings: String*) = new Constant(name =>
    spellings
      .map(_.split(' '))
      .find(_.contains(name.toUpperCase(Locale.ROOT)))
      .map(all => Literal(all.head))
  )

  private lazy val Writable = new Constant(Some(_).filter(TimePatterns.isWritable))

  /** Gives whether the pattern has an offset. */
  private lazy val Readable = new Constant(
    Some(_).filter(TimePatterns.isReadable).map(TimePatterns.hasOffset)
  )
}

package firesteel.spark.expr

import java.util.Locale

import scala.reflect.ClassTag
import scala.util.Try

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.util.DateTimeConstants.{MICROS_PER_MILLIS, MICROS_PER_SECOND}
import org.apache.spark.sql.catalyst.util.DateTimeUtils
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.types.UTF8String

private[expr] object Times extends Family("Dates and timestamps") {
  always[Year]("year, extract", "year")
  always[Quarter]("quarter", "quarter")
  always[Month]("month", "month")
  always[DayOfMonth]("day, dayofmonth", "day_of_month")
  always[DayOfYear]("dayofyear", "day_of_year")
  always[DayOfWeek]("dayofweek", "day_of_week")
  always[WeekDay]("weekday", "weekday")
  always[WeekOfYear]("weekofyear", "week_of_year")
  always[YearOfWeek]("extract(YEAROFWEEK)", "year_of_week")
  zoned[Hour]("hour", "hour")
  zoned[Minute]("minute", "minute")
  zoned[Second]("second", "second")
  zoned[SecondWithFraction]("extract(SECOND)", "second_with_fraction")

  always[DateAdd]("date_add, date + days", "date_add")
  always[DateSub]("date_sub, date - days", "date_sub")
  always[DateDiff]("datediff", "date_sub")
  always[AddMonths]("add_months", "add_months")
  always[DateAddYMInterval]("date + year-month interval", "add_months")
  always[ExtractANSIIntervalDays]("extract(DAY FROM interval)", "interval_days")
  always[LastDay]("last_day", "last_day")
  entry[NextDay]("next_day", "with a constant day") { case NextDay(_, Weekday(day), _) =>
    Native("next_day", options = Seq(Literal(day)))
  }
  entry[MakeDate]("make_date") { case e => Native("make_date", ansiIf(e.failOnError)) }
  entry[SubtractDates]("date - date", "without legacy intervals") {
    case e if !e.legacyInterval => Native("subtract_dates")
  }
  entry[SubtractTimestamps]("timestamp - timestamp", "without legacy intervals") {
    case e if !e.legacyInterval => withZone("subtract_timestamps", e)
  }
  zoned[TimestampAddYMInterval]("timestamp + year-month interval", "timestamp_add_months")
  // Spark 4.1 renamed the class.
  for (name <- Seq("TimeAdd", "TimestampAddInterval"))
    entryByName(name, "timestamp + day-time interval", "without legacy intervals") {
      case e: TimeZoneAwareExpression
          if Seq(TimestampType, TimestampNTZType).contains(e.dataType) &&
            e.children(1).dataType.isInstanceOf[DayTimeIntervalType] =>
        withZone("timestamp_add", e)
    }
  entry[MonthsBetween]("months_between", "with constant rounding") {
    case e if e.roundOff.isInstanceOf[Literal] => withZone("months_between", e)
  }

  entry[TruncDate]("trunc", "with a constant unit") { case TruncDate(_, Period(unit)) =>
    Native("trunc_date", options = Seq(unit))
  }
  entry[TruncTimestamp]("date_trunc", "with a constant unit") {
    case e @ TruncTimestamp(AnyUnit(unit), _, _) =>
      Native("trunc_timestamp", options = Seq(unit, Zones.rules(e.zoneId)))
  }

  entry[FromUTCTimestamp]("from_utc_timestamp", "with a constant zone") {
    case FromUTCTimestamp(_, Zone(rules)) => Native("from_utc", options = Seq(rules))
  }
  entry[ToUTCTimestamp]("to_utc_timestamp", "with a constant zone") {
    case ToUTCTimestamp(_, Zone(rules)) => Native("to_utc", options = Seq(rules))
  }

  always[UnixDate]("unix_date", "reinterpret")
  always[DateFromUnixDate]("date_from_unix_date", "reinterpret")
  always[UnixMicros]("unix_micros", "reinterpret")
  always[MicrosToTimestamp]("timestamp_micros", "reinterpret")
  entry[UnixMillis]("unix_millis") { case _ => counting("micros_to_units", MICROS_PER_MILLIS) }
  entry[UnixSeconds]("unix_seconds") { case _ => counting("micros_to_units", MICROS_PER_SECOND) }
  entry[MillisToTimestamp]("timestamp_millis") { case _ =>
    counting("units_to_micros", MICROS_PER_MILLIS)
  }
  entry[SecondsToTimestamp]("timestamp_seconds", "on integers") {
    case e if Seq(ByteType, ShortType, IntegerType, LongType).contains(e.child.dataType) =>
      counting("units_to_micros", MICROS_PER_SECOND)
  }

  private def writable = "with a constant pattern of the letters y, M, d, E, H, m, s and S"
  private def readable = "with a constant pattern of yyyy, MM, dd and perhaps HH, mm and ss"

  entry[DateFormatClass]("date_format", writable) { case e @ DateFormatClass(_, Writable(_), _) =>
    Native("format_timestamp", options = Seq(Zones.rules(e.zoneId), Literal(1L)))
  }
  entry[FromUnixTime]("from_unixtime", writable) { case e @ FromUnixTime(_, Writable(_), _) =>
    Native("format_timestamp", options = Seq(Zones.rules(e.zoneId), Literal(MICROS_PER_SECOND)))
  }
  entry[UnixTimestamp]("unix_timestamp", readable)(toTimestamp(MICROS_PER_SECOND))
  entry[ToUnixTimestamp]("to_unix_timestamp", readable)(toTimestamp(MICROS_PER_SECOND))
  entry[GetTimestamp]("to_date, to_timestamp", readable)(toTimestamp(1L))

  private def toTimestamp(unit: Long): PartialFunction[ToTimestamp, Translation] =
    Function.unlift { e: ToTimestamp =>
      val countsSeconds = unit == MICROS_PER_SECOND
      Some((e.left.dataType, e.right)).collect {
        case (StringType, Readable(_)) =>
          Native("parse_timestamp", options = Seq(Zones.rules(e, e.dataType), Literal(unit)))
        case (DateType, Text(_)) if countsSeconds      => withZone("unix_time_of_date", e)
        case (TimestampType, Text(_)) if countsSeconds => Native("unix_time")
      }
    }

  private def zoned[E <: TimeZoneAwareExpression: ClassTag](sql: String, function: String): Unit =
    entry[E](sql) { case e => withZone(function, e) }

  private def withZone(function: String, e: TimeZoneAwareExpression): Native =
    Native(function, options = Seq(Zones.rules(e, e.children.head.dataType)))

  private def counting(function: String, unit: Long): Native =
    Native(function, options = Seq(Literal(unit)))

  /** Matches a string literal for which `read` has a result. */
  private final class Constant[A](read: String => Option[A]) {
    def unapply(argument: Expression): Option[A] = argument match {
      case Literal(text: UTF8String, _) => read(text.toString)
      case _                            => None
    }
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

  private lazy val Writable = patterns("yyyy|yy|M{1,4}|dd?|E{1,4}|HH?|mm?|ss?|S{1,6}", _ => true)

  private lazy val Readable = patterns(
    "yyyy|MM|dd|HH|mm|ss",
    fields =>
      (3 to 6).exists(n =>
        fields.sorted == Seq("yyyy", "MM", "dd", "HH", "mm", "ss").take(n).sorted
      )
  )

  /** Matches patterns of separators and of runs of one letter that match `field`. */
  private def patterns(field: String, accepts: Seq[String] => Boolean) = new Constant(pattern => {
    val runs = """'T'(?!')|([a-zA-Z])\1*|(?s:.)""".r.findAllIn(pattern).toList
    val fields = runs.filterNot(_.matches("'T'|[-/:., _]"))
    val isKnown = fields.nonEmpty && fields.forall(_.matches(field)) && accepts(fields)
    Some(pattern).filter(_ => isKnown && Zones.hasModernFormatters)
  })
}

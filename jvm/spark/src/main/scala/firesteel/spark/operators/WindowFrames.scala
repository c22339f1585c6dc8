package firesteel.spark.operators

import firesteel.plan.{Expr, FrameBound, WindowFrame => NativeFrame}
import firesteel.spark.common.Obstacles.firstOf
import firesteel.spark.common.SparkLine
import firesteel.spark.expr.Expressions
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types._

/** Describes the frames of a window that has this `order` to native code. */
private[operators] final class WindowFrames(order: Seq[SortOrder], conf: SQLConf) {

  def obstacle(frame: SpecifiedWindowFrame): Option[String] =
    firstOf(Seq(frame.lower, frame.upper)) { bound =>
      translate(frame.frameType, bound) match {
        case None                            => Some(s"the frame ${frame.sql} is not supported")
        case Some(WindowFrames.Value(value)) => Expressions.obstacle(value, conf)
        case _                               => None
      }
    }

  /** `frame` must have no obstacle. */
  def describe(frame: SpecifiedWindowFrame, encode: Expression => Expr): NativeFrame.Builder = {
    def bound(end: Expression) = translate(frame.frameType, end).get match {
      case WindowFrames.Unbounded    => FrameBound.newBuilder
      case WindowFrames.Rows(offset) => FrameBound.newBuilder.setRows(offset)
      case WindowFrames.Peers        => FrameBound.newBuilder.setPeers(true)
      case WindowFrames.Value(value) => FrameBound.newBuilder.setValue(encode(value))
    }
    NativeFrame.newBuilder.setStart(bound(frame.lower)).setEnd(bound(frame.upper))
  }

  private def translate(kind: FrameType, bound: Expression): Option[WindowFrames.Bound] =
    (kind, bound, order) match {
      case (RowFrame | RangeFrame, UnboundedPreceding | UnboundedFollowing, _) =>
        Some(WindowFrames.Unbounded)
      case (RowFrame, CurrentRow, _) => Some(WindowFrames.Rows(0))
      case (RowFrame, IntegerLiteral(offset), _) if offset.toLong.abs <= WindowFrames.MaxRows =>
        Some(WindowFrames.Rows(offset))
      case (RangeFrame, CurrentRow, _) => Some(WindowFrames.Peers)
      case (RangeFrame, offset, Seq(key)) =>
        val forwards = if (key.direction == Descending) UnaryMinus(offset) else offset
        plus(key.child, forwards).map(WindowFrames.Value(_))
      case _ => None
    }

  private def plus(value: Expression, offset: Expression): Option[Expression] = {
    val zone = Some(conf.sessionLocalTimeZone)
    Some((value.dataType, offset.dataType)).collect {
      case (DateType, IntegerType)              => DateAdd(value, offset)
      case (DateType, _: YearMonthIntervalType) => DateAddYMInterval(value, offset)
      case (DateType, DayTimeIntervalType(_, DayTimeIntervalType.DAY)) =>
        DateAdd(value, ExtractANSIIntervalDays(offset))
      case (TimestampType | TimestampNTZType, _: YearMonthIntervalType) =>
        TimestampAddYMInterval(value, offset, zone)
      case (TimestampType | TimestampNTZType, _: DayTimeIntervalType | CalendarIntervalType) =>
        SparkLine.addInterval(value, offset, zone)
      // With a digit to spare the sum cannot overflow, just as Spark's cannot.
      case (decimal: DecimalType, other)
          if decimal == other && decimal.precision < DecimalType.MAX_PRECISION =>
        Add(value, offset)
      case (own @ (_: NumericType | _: YearMonthIntervalType | _: DayTimeIntervalType), other)
          if own == other && !own.isInstanceOf[DecimalType] =>
        Add(value, offset)
    }
  }
}

private object WindowFrames {

  /** Spark compares rows with larger offsets in 32 bits, which may wrap around. */
  private val MaxRows = 1 << 30

  private sealed trait Bound
  private case object Unbounded extends Bound
  private final case class Rows(offset: Int) extends Bound
  private case object Peers extends Bound
  private final case class Value(value: Expression) extends Bound
}

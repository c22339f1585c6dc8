package firesteel.spark.expr

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.types._

private[expr] object Arithmetic extends Family("Arithmetic") {
  private val OfNumbers = "on numbers"
  private val OrIntervals = "on numbers and ANSI intervals"

  entry[Add]("+, try_add", OrIntervals) {
    case e if isNumber(e)   => Native("add", mode(e.evalMode))
    case e if isInterval(e) => Native("add", ansiIf(true))
  }
  entry[Subtract]("-, try_subtract", OrIntervals) {
    case e if isNumber(e)   => Native("subtract", mode(e.evalMode))
    case e if isInterval(e) => Native("subtract", ansiIf(true))
  }
  entry[Multiply]("*, try_multiply") { case e => Native("multiply", mode(e.evalMode)) }
  entry[Divide]("/, try_divide") { case e => Native("divide", mode(e.evalMode)) }
  entry[IntegralDivide]("div", OfNumbers) {
    case e if e.left.dataType == LongType || e.left.dataType.isInstanceOf[DecimalType] =>
      Native("quotient", mode(e.evalMode))
  }
  entry[Remainder]("%, mod, try_mod") { case e => Native("remainder", mode(e.evalMode)) }
  entry[Pmod]("pmod") { case e => Native("pmod", mode(e.evalMode)) }
  entry[UnaryMinus]("-, negative", OrIntervals) {
    case e if isNumber(e) || isInterval(e) =>
      Native("negate", ansiIf(e.failOnError || isInterval(e)))
  }
  entry[UnaryPositive]("+, positive") { case e => SameAs(e.child) }
  entry[Abs]("abs") { case e => Native("abs", ansiIf(e.failOnError || isInterval(e))) }

  always[UnscaledValue]("", "unscaled_value")
  entry[MakeDecimal]("") { case e => Native("make_decimal", ansiIf(!e.nullOnOverflow)) }
  entry[CheckOverflow]("") { case e => Native("check_overflow", ansiIf(!e.nullOnOverflow)) }
  entry[CheckOverflowInSum]("") { case e =>
    Native("check_overflow_in_sum", ansiIf(!e.nullOnOverflow))
  }
  entry[DecimalDivideWithOverflowCheck]("") { case e =>
    Native("divide_sum", ansiIf(!e.nullOnOverflow))
  }

  always[BitwiseAnd]("&", "bits_and")
  always[BitwiseOr]("|", "bits_or")
  always[BitwiseXor]("^", "bits_xor")
  always[BitwiseNot]("~", "bits_not")
  entry[BitwiseCount]("bit_count", OfNumbers) {
    case e if isNumber(e.child) => Native("bits_count")
  }
  always[ShiftLeft]("shiftleft", "bits_left")
  always[ShiftRight]("shiftright", "bits_right")
  always[ShiftRightUnsigned]("shiftrightunsigned", "bits_right_unsigned")

  private def isNumber(e: Expression) = e.dataType.isInstanceOf[NumericType]

  /** An interval's overflow is an error in every mode. */
  private def isInterval(e: Expression) = e.dataType match {
    case _: YearMonthIntervalType | _: DayTimeIntervalType => true
    case _                                                 => false
  }
}

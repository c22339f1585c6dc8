package firesteel.spark.expr

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.types._

private[expr] object Arithmetic extends Family("Arithmetic") {
  private val OfNumbers = "on numbers"
  private val OrIntervals = "on numbers and ANSI intervals"

  fallible[Add]("+, try_add", OrIntervals)
    .failsOnlyIf(e => mayOverflow(e, e.evalMode))
    .calls("add") {
      case e if isNumber(e)   => mode(e.evalMode)
      case e if isInterval(e) => ansiIf(true)
    }
  fallible[Subtract]("-, try_subtract", OrIntervals)
    .failsOnlyIf(e => mayOverflow(e, e.evalMode))
    .calls("subtract") {
      case e if isNumber(e)   => mode(e.evalMode)
      case e if isInterval(e) => ansiIf(true)
    }
  fallible[Multiply]("*, try_multiply")
    .failsOnlyIf(e => mayOverflow(e, e.evalMode))
    .calls("multiply") { case e => mode(e.evalMode) }
  fallible[Divide]("/, try_divide")
    .failsOnlyIf(e => mayOverflow(e, e.evalMode) || failsOnZero(e.right, e.evalMode))
    .calls("divide") { case e => mode(e.evalMode) }
  fallible[IntegralDivide]("div", OfNumbers).calls("quotient") {
    case e if e.left.dataType == LongType || e.left.dataType.isInstanceOf[DecimalType] =>
      mode(e.evalMode)
  }
  fallible[Remainder]("%, mod, try_mod")
    .failsOnlyIf(e => failsOnZero(e.right, e.evalMode))
    .calls("remainder") { case e => mode(e.evalMode) }
  fallible[Pmod]("pmod")
    .failsOnlyIf(e => e.dataType.isInstanceOf[DecimalType] || failsOnZero(e.right, e.evalMode))
    .calls("pmod") { case e => mode(e.evalMode) }
  fallible[UnaryMinus]("-, negative", OrIntervals)
    .failsOnlyIf(e => mayOverflow(e, EvalMode.fromBoolean(e.failOnError)))
    .calls("negate") {
      case e if isNumber(e) || isInterval(e) => ansiIf(e.failOnError || isInterval(e))
    }
  assumedFallible[UnaryPositive]("+, positive").sameAs { case e => e.child }
  fallible[Abs]("abs")
    .failsOnlyIf(e => mayOverflow(e, EvalMode.fromBoolean(e.failOnError)))
    .calls("abs") { case e => ansiIf(e.failOnError || isInterval(e)) }

  assumedFallible[UnscaledValue]("").always("unscaled_value")
  fallible[MakeDecimal]("").calls("make_decimal") { case e => ansiIf(!e.nullOnOverflow) }
  fallible[CheckOverflow]("").calls("check_overflow") { case e => ansiIf(!e.nullOnOverflow) }
  fallible[CheckOverflowInSum]("").calls("check_overflow_in_sum") { case e =>
    ansiIf(!e.nullOnOverflow)
  }
  fallible[DecimalDivideWithOverflowCheck]("").calls("divide_sum") { case e =>
    ansiIf(!e.nullOnOverflow)
  }

  assumedFallible[BitwiseAnd]("&").always("bits_and")
  assumedFallible[BitwiseOr]("|").always("bits_or")
  assumedFallible[BitwiseXor]("^").always("bits_xor")
  assumedFallible[BitwiseNot]("~").always("bits_not")
  assumedFallible[BitwiseCount]("bit_count", OfNumbers)
    .callsIf("bits_count")(e => isNumber(e.child))
  assumedFallible[ShiftLeft]("shiftleft").always("bits_left")
  assumedFallible[ShiftRight]("shiftright").always("bits_right")
  assumedFallible[ShiftRightUnsigned]("shiftrightunsigned").always("bits_right_unsigned")

  private def mayOverflow(result: Expression, evalMode: EvalMode.Value): Boolean =
    result.dataType match {
      case FloatType | DoubleType => false
      case _: NumericType         => evalMode == EvalMode.ANSI
      case _                      => true
    }

  private def failsOnZero(divisor: Expression, evalMode: EvalMode.Value): Boolean = divisor match {
    case _ if evalMode != EvalMode.ANSI => false
    case Literal(number: Number, _)     => number.doubleValue == 0
    case _                              => true
  }

  private def isNumber(e: Expression) = e.dataType.isInstanceOf[NumericType]

  /** An interval's overflow is an error in every mode. */
  private def isInterval(e: Expression) = e.dataType match {
    case _: YearMonthIntervalType | _: DayTimeIntervalType => true
    case _                                                 => false
  }
}

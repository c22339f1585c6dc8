package firesteel.spark.expr

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.types.LongType

/** Trigonometry stays with Spark: it calls `java.lang.Math`, whose last bit depends on the JVM. */
private[expr] object Maths extends Family("Rounding and maths") {
  private def fewPlaces = "to between -18 and 38 places"

  entry[Round]("round", fewPlaces) {
    case e if hasFewPlaces(e) => Native("round", ansiIf(e.ansiEnabled))
  }
  entry[BRound]("bround", fewPlaces) {
    case e if hasFewPlaces(e) => Native("round_half_even", ansiIf(e.ansiEnabled))
  }
  entry[RoundFloor]("floor(x, places)", fewPlaces) { case e if hasFewPlaces(e) => Native("floor") }
  entry[RoundCeil]("ceil(x, places)", fewPlaces) { case e if hasFewPlaces(e) => Native("ceil") }
  entry[Floor]("floor") { case e =>
    if (e.child.dataType == LongType) SameAs(e.child) else Native("floor", overflowMode(e))
  }
  entry[Ceil]("ceil, ceiling") { case e =>
    if (e.child.dataType == LongType) SameAs(e.child) else Native("ceil", overflowMode(e))
  }
  always[Rint]("rint", "rint")
  always[Signum]("sign, signum", "sign")
  always[Sqrt]("sqrt", "sqrt")
  always[Exp]("exp", "exp")
  always[Expm1]("expm1", "expm1")
  always[Pow]("pow, power", "pow")
  always[Log]("ln", "ln")
  always[Log2]("log2", "log2")
  always[Log10]("log10", "log10")
  always[Logarithm]("log", "log")

  /** Only Spark 4.3's `Floor` and `Ceil` have a flag, which makes an overflow an error. */
  private def overflowMode(e: Expression) = ansiIf(e.productIterator.contains(true))

  private def hasFewPlaces(rounding: Expression): Boolean = rounding.children(1) match {
    case Literal(places: Int, _) => places >= -18 && places <= 38
    case _                       => false
  }
}

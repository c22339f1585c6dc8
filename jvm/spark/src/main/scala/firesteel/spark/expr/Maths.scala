package firesteel.spark.expr

import firesteel.spark.common.SparkLine
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.types.{DoubleType, LongType}

/**
 * `sin`, `cos`, `tan` and their reciprocals stay with Spark, because their last bit depends on the
 * JVM and the CPU. So do `asinh` and `acosh`, whose formulas differ between Spark's releases.
 */
private[expr] object Maths extends Family("Rounding and maths") {
  private def fewPlaces = "to between -18 and 38 places"
  private def asStrict = "on a JVM whose `Math` gives the bits of `StrictMath`"

  fallible[Round]("round", fewPlaces).calls("round") {
    case e if hasFewPlaces(e) => ansiIf(e.ansiEnabled)
  }
  fallible[BRound]("bround", fewPlaces).calls("round_half_even") {
    case e if hasFewPlaces(e) => ansiIf(e.ansiEnabled)
  }
  fallible[RoundFloor]("floor(x, places)", fewPlaces).callsIf("floor")(hasFewPlaces)
  fallible[RoundCeil]("ceil(x, places)", fewPlaces).callsIf("ceil")(hasFewPlaces)
  fallible[Floor]("floor")
    .sameAs { case e if e.child.dataType == LongType => e.child }
    .calls("floor") { case e => ansiIf(SparkLine.failsOnOverflow(e)) }
  fallible[Ceil]("ceil, ceiling")
    .sameAs { case e if e.child.dataType == LongType => e.child }
    .calls("ceil") { case e => ansiIf(SparkLine.failsOnOverflow(e)) }
  assumedFallible[Rint]("rint").always("rint")
  assumedFallible[Signum]("sign, signum").callsIf("sign")(_.child.dataType == DoubleType)
  assumedFallible[Sqrt]("sqrt").always("sqrt")
  assumedFallible[Exp]("exp").always("exp")
  assumedFallible[Expm1]("expm1").always("expm1")
  assumedFallible[Pow]("pow, power").always("pow")
  assumedFallible[Log]("ln").always("ln")
  assumedFallible[Log2]("log2").always("log2")
  assumedFallible[Log10]("log10").always("log10")
  assumedFallible[Logarithm]("log").always("log")
  assumedFallible[Log1p]("log1p").always("log1p")
  assumedFallible[Atanh]("atanh").always("atanh")

  ifEqual(assumedFallible[Asin]("asin", asStrict), "asin")(Math.asin, StrictMath.asin)
  ifEqual(assumedFallible[Acos]("acos", asStrict), "acos")(Math.acos, StrictMath.acos)
  ifEqual(assumedFallible[Atan]("atan", asStrict), "atan")(Math.atan, StrictMath.atan)
  ifEqual(assumedFallible[Atan2]("atan2", asStrict), "atan2")(
    Math.atan2(_, 0.7),
    StrictMath.atan2(_, 0.7)
  )
  ifEqual(assumedFallible[Sinh]("sinh", asStrict), "sinh")(Math.sinh, StrictMath.sinh)
  ifEqual(assumedFallible[Cosh]("cosh", asStrict), "cosh")(Math.cosh, StrictMath.cosh)
  ifEqual(assumedFallible[Tanh]("tanh", asStrict), "tanh")(Math.tanh, StrictMath.tanh)
  ifEqual(assumedFallible[Cbrt]("cbrt", asStrict), "cbrt")(Math.cbrt, StrictMath.cbrt)
  ifEqual(assumedFallible[Hypot]("hypot", asStrict), "hypot")(
    Math.hypot(_, 0.7),
    StrictMath.hypot(_, 0.7)
  )
  ifEqual(assumedFallible[ToDegrees]("degrees", "from Java 9 on"), "degrees")(
    Math.toDegrees,
    _ * (180 / Math.PI)
  )
  ifEqual(assumedFallible[ToRadians]("radians", "from Java 9 on"), "radians")(
    Math.toRadians,
    _ * (Math.PI / 180)
  )

  assumedFallible[Factorial]("factorial").always("factorial")
  assumedFallible[WidthBucket]("width_bucket", "on numbers")
    .callsIf("width_bucket")(_.value.dataType == DoubleType)
  assumedFallible[Bin]("bin").always("binary_digits")
  fallible[Conv]("conv").always("convert_base")

  /** A JVM may have code of its own for a function, as HotSpot has for `tanh` from Java 24 on. */
  private def ifEqual[E <: Expression](entry: EntryBuilder[E], function: String)(
      inJvm: Double => Double,
      inKernel: Double => Double
  ): EntryBuilder[E] = {
    lazy val agrees = (-2000 to 2000).map(_ / 2003.0).forall(x => inJvm(x) == inKernel(x))
    entry.callsIf(function)(_ => agrees)
  }

  private def hasFewPlaces(rounding: Expression): Boolean = rounding.children(1) match {
    case Literal(places: Int, _) => places >= -18 && places <= 38
    case _                       => false
  }
}

package firesteel.spark.report.compare

import scala.collection.mutable

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{BoundReference, Cast, EvalMode, Expression, Hex}
import org.apache.spark.sql.types.{BinaryType, StringType, StructType}

/** A row as text. Its `surplus` is how much more often Spark gave it than Firesteel did. */
private[report] final case class Difference(surplus: Long, values: Seq[String])

/** Counts of rows. Those `withinTolerance` are pairs that differ only in rounding. */
private[report] final case class Outcome(
    onlyInSpark: Long = 0,
    onlyInFiresteel: Long = 0,
    withinTolerance: Long = 0,
    examples: Seq[Difference] = Nil
) {
  def +(more: Outcome): Outcome = Outcome(
    onlyInSpark + more.onlyInSpark,
    onlyInFiresteel + more.onlyInFiresteel,
    withinTolerance + more.withinTolerance,
    (examples ++ more.examples).take(Outcome.MaxExamples)
  )
}

private[compare] object Outcome {
  val MaxExamples = 20
}

/**
 * Pairs off the rows that differ only in the rounding of floating-point values. They must come in the
 * order of the hash of their other values, and then of their [[Pairing.position]].
 */
private[compare] final class Pairing(schema: StructType, tolerance: Double, timeZone: String) {
  import Pairing._

  private val fingerprint = new Fingerprint(schema, keepsFloats = true)
  private val unpaired = mutable.Queue.empty[Candidate]
  private var outcome = Outcome()

  /** How far one value within the tolerance can move a position, with room for its rounding. */
  private val reachPerValue = -2 * math.log1p(-tolerance) + 1e-10

  def add(row: InternalRow, surplus: Long): Unit = {
    val (hash, floats) = fingerprint.of(row)
    val added = new Candidate(row, hash, floats, surplus)
    while (unpaired.nonEmpty && !isInReach(unpaired.head, added)) report(unpaired.dequeue())
    for (other <- unpaired if (other.surplus > 0) != (added.surplus > 0) && isClose(other, added)) {
      val pairs = other.surplus.abs.min(added.surplus.abs)
      Seq(other, added).foreach(it => it.surplus -= pairs * java.lang.Long.signum(it.surplus))
      outcome += Outcome(withinTolerance = pairs)
    }
    if (added.surplus != 0) unpaired += added
  }

  def finish(): Outcome = {
    unpaired.foreach(report)
    outcome
  }

  private def isInReach(earlier: Candidate, later: Candidate): Boolean =
    unpaired.length <= MaxUnpaired && earlier.surplus != 0 && earlier.hash == later.hash &&
      later.position - earlier.position <= later.floats.length * reachPerValue

  private def isClose(one: Candidate, other: Candidate): Boolean =
    one.floats.corresponds(other.floats)(isClose)

  private def isClose(one: Double, other: Double): Boolean =
    if (one.isNaN || other.isNaN) one.isNaN && other.isNaN
    else if (one.isInfinite || other.isInfinite) one == other
    else
      tolerance > 0 && (one - other).abs <= tolerance * one.abs.max(other.abs) || one.equals(other)

  private def report(it: Candidate): Unit = if (it.surplus != 0) {
    val isShown = outcome.examples.length < Outcome.MaxExamples
    val example = if (isShown) Seq(Difference(it.surplus, asText(it.row))) else Nil
    outcome += Outcome(it.surplus.max(0), (-it.surplus).max(0), examples = example)
  }

  private def asText(row: InternalRow): Seq[String] = schema.zipWithIndex.map { case (field, at) =>
    val value = BoundReference(at, field.dataType, nullable = true)
    val text: Expression =
      if (field.dataType == BinaryType) Hex(value)
      else if (Cast.canCast(field.dataType, StringType))
        Cast(value, StringType, Some(timeZone), EvalMode.LEGACY)
      else value
    Option(text.eval(row)).map(_.toString.take(MaxCharacters)).orNull
  }
}

private object Pairing {

  /** How many rows can wait for a partner, among those whose positions are close. */
  private val MaxUnpaired = 1000
  private val MaxCharacters = 1000

  private final class Candidate(
      val row: InternalRow,
      val hash: Long,
      val floats: Array[Double],
      var surplus: Long
  ) {
    val position: Double = Pairing.position(floats)
  }

  /**
   * A number that is close for close rows, and seldom for others, whichever of their values tie. Each
   * value's logarithm has a weight of its own, from 1 to 2.
   */
  def position(floats: Array[Double]): Double = floats.zipWithIndex.collect {
    case (value, at) if value != 0 && java.lang.Double.isFinite(value) =>
      (1 + at * math.sqrt(2) % 1) * math.log(value.abs)
  }.sum
}

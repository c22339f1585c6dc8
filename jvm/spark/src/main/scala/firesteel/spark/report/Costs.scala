package firesteel.spark.report

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.types.{DoubleType, StringType, StructType}
import org.apache.spark.unsafe.types.UTF8String

/**
 * What some tasks spent their time on, in nanoseconds.
 *
 * @param other
 *   the time that is neither native nor an obstacle's
 */
private[report] final case class Costs(
    native: Long = 0,
    obstacles: Map[Obstacle, Long] = Map.empty,
    other: Long = 0
) {
  def total: Long = native + obstacles.values.sum + other

  def nativeShare: Double = share(native)

  def +(more: Costs): Costs = Costs(
    native + more.native,
    more.obstacles.foldLeft(obstacles) { case (sums, (obstacle, time)) =>
      val isListed = sums.contains(obstacle) || sums.size < Costs.MaxObstacles
      val key = if (isListed) obstacle else Obstacle.Others
      sums.updated(key, sums.getOrElse(key, 0L) + time)
    },
    other + more.other
  )

  /** The costliest first. */
  def ranked: Seq[Cost] =
    obstacles.toSeq.sortBy { case (it, time) => (-time, it.name, it.reason) }.map {
      case (it, time) =>
        Cost(it.kind, it.name, time / 1e9, share(time), Some(it.reason), Some(it.advice))
    }

  /** The native time, the obstacles and the rest. */
  def table: Seq[Cost] =
    Cost("native", "Firesteel", native / 1e9, nativeShare, None, None) +: ranked :+
      Cost("other", "Spark", other / 1e9, share(other), Some(Costs.OtherWork), None)

  def headline: String = f"${100 * nativeShare}%.0f%% of ${total / 1e9}%.1f s in tasks was native"

  private def share(time: Long): Double = time.toDouble / math.max(total, 1)
}

private[report] object Costs {

  /** Reasons name columns, of which an application can make up any number. */
  private val MaxObstacles = 1000

  private val OtherWork = "starting tasks, shuffle files, converting rows and handing on results"
}

/** One row of a report. */
private[report] final case class Cost(
    kind: String,
    name: String,
    seconds: Double,
    share: Double,
    reason: Option[String],
    advice: Option[String]
) {
  def toRow: InternalRow = {
    def text(value: String) = UTF8String.fromString(value)
    InternalRow(text(kind), text(name), seconds, share, text(reason.orNull), text(advice.orNull))
  }
}

private[report] object Cost {
  val Columns: StructType = new StructType()
    .add("kind", StringType, nullable = false)
    .add("name", StringType, nullable = false)
    .add("seconds", DoubleType, nullable = false)
    .add("share", DoubleType, nullable = false)
    .add("reason", StringType)
    .add("advice", StringType)
}

package firesteel.spark.runtime

import firesteel.spark.expr.Cause
import org.apache.spark.SparkContext
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}

/** Where one task's fragment has spent its time, in nanoseconds. */
private final class TaskTimes(expressionCount: Int) {
  private var total = 0L
  private var onInput = 0L
  private val onExpressions = new Array[Long](expressionCount)

  /** A call into the library, with the callbacks that it makes. */
  def ofLibrary[T](call: => T): T = timed(call)(total += _)

  /** That is the time of Spark's operators, or of another fragment, which counts its own. */
  def ofInput[T](callback: => T): T = timed(callback)(onInput += _)

  def ofExpression[T](id: Int)(callback: => T): T = timed(callback)(onExpressions(id) += _)

  def native: Long = math.max(total - onInput - onExpressions.sum, 0)

  def expression(id: Int): Long = onExpressions(id)

  private def timed[T](work: => T)(add: Long => Unit): T = {
    val start = System.nanoTime()
    try work
    finally add(System.nanoTime() - start)
  }
}

/**
 * Brings a fragment's times to the driver. These metrics belong to no plan node: the report finds
 * them in each stage by their names.
 *
 * @param expressions
 *   by the id of one of Spark's expressions, the metrics that share its time
 */
private final class FragmentTimes(native: SQLMetric, expressions: Vector[List[SQLMetric]])
    extends Serializable {

  def record(times: TaskTimes): Unit = {
    native.add(times.native)
    for ((shares, id) <- expressions.zipWithIndex if times.expression(id) > 0; metric <- shares) {
      metric.add(times.expression(id) / shares.length)
    }
  }
}

object FragmentTimes {
  val Native = "firesteel: native time"

  /** The name of the metric for a cause. */
  object InSpark {
    private val Prefix = "firesteel: time in Spark\n"

    def apply(cause: Cause): String = s"$Prefix${cause.reason.replace('\n', ' ')}\n${cause.name}"

    def unapply(metric: String): Option[Cause] =
      Some(metric).filter(_.startsWith(Prefix)).map { _ =>
        val parts = metric.stripPrefix(Prefix).split("\n", 2)
        Cause(name = parts(1), reason = parts(0))
      }
  }

  private[runtime] def of(spark: SparkContext, causes: Vector[Seq[Cause]]): FragmentTimes = {
    def metric(name: String) = SQLMetrics.createMetric(spark, name)
    val byCause = causes.flatten.distinct.map(cause => cause -> metric(InSpark(cause))).toMap
    new FragmentTimes(metric(Native), causes.map(_.map(byCause).toList))
  }
}

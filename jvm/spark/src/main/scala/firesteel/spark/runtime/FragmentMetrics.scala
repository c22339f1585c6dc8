package firesteel.spark.runtime

import firesteel.plan.{Metrics, OperatorMetrics}
import org.apache.spark.{SparkContext, TaskContext}
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}
import org.apache.spark.sql.firesteel.SparkInternals

/**
 * Where a fragment's work is counted.
 *
 * @param rows
 *   by operator id, as `times` is
 */
private final class FragmentMetrics(
    rows: Array[Option[SQLMetric]],
    times: Array[Option[SQLMetric]],
    scan: Option[(Int, Map[String, SQLMetric])],
    peakMemory: Seq[SQLMetric],
    spilled: Option[SQLMetric],
    deferred: Option[SQLMetric]
) extends Serializable {

  def record(
      task: TaskContext,
      totals: Metrics,
      work: OperatorMetrics,
      deferredRows: Long
  ): Unit = {
    work.getOperatorsList.forEach { operator =>
      rows(operator.getId).foreach(_.add(operator.getOutputRows))
      times(operator.getId).foreach(_.add(operator.getNanoseconds))
      if (scan.exists(_._1 == operator.getId)) {
        SparkInternals.addRecordsRead(task, operator.getOutputRows)
      }
    }
    scan.foreach { case (_, metrics) => ScanMetrics.add(metrics, totals) }
    peakMemory.foreach(_.add(totals.getPeakMemoryBytes))
    spilled.foreach(_.add(work.getSpilledBytes))
    deferred.foreach(_.add(deferredRows))
    SparkInternals.addSpilledBytes(task, work.getSpilledBytes)
    SparkInternals.addPeakMemory(task, totals.getPeakMemoryBytes)
  }
}

/** Peak memory, spills and deferred rows are a whole fragment's. Its topmost such node shows each. */
object FragmentMetrics {
  private val Rows = "numOutputRows"
  private val Time = "nativeTime"
  private val PeakMemory = "peakMemory"
  private val Spilled = "spillSize"
  private val Deferred = "deferredRows"

  def outputRows(spark: SparkContext): (String, SQLMetric) =
    Rows -> SQLMetrics.createMetric(spark, "number of output rows")

  def peakMemory(spark: SparkContext): (String, SQLMetric) =
    PeakMemory -> SQLMetrics.createSizeMetric(spark, "peak native memory")

  def deferredRows(spark: SparkContext): (String, SQLMetric) =
    Deferred -> SQLMetrics.createMetric(spark, "rows deferred to Spark")

  def basic(spark: SparkContext): Map[String, SQLMetric] =
    Map(outputRows(spark), Time -> SQLMetrics.createNanoTimingMetric(spark, "time"))

  /** For a node that evaluates expressions. */
  def evaluating(spark: SparkContext): Map[String, SQLMetric] =
    basic(spark) + deferredRows(spark)

  def spilling(spark: SparkContext): Map[String, SQLMetric] =
    evaluating(spark) + peakMemory(spark) + (Spilled -> SQLMetrics.createSizeMetric(
      spark,
      "spill size"
    ))

  /**
   * @param nodes
   *   from the top down
   * @param owners
   *   the node of each operator
   * @param outputs
   *   the operators that give their node's output
   */
  private[runtime] def of(
      nodes: Seq[NativeExec],
      owners: Seq[Option[NativeExec]],
      outputs: Set[Int]
  ): FragmentMetrics = {
    def topmost(key: String) = nodes.flatMap(_.metrics.get(key)).headOption
    def timeOf(node: NativeExec) = node.metrics.get(Time).orElse(node.metrics.get(ScanMetrics.Time))
    val byId = owners.zipWithIndex
    val scan = byId.collectFirst { case (Some(scan: NativeScan), id) => id -> scan.metrics }
    new FragmentMetrics(
      byId.map { case (node, id) => node.filter(_ => outputs(id)).map(_.metrics(Rows)) }.toArray,
      owners.map(_.flatMap(timeOf)).toArray,
      scan,
      (topmost(PeakMemory).toList ++ scan.map(_._2(PeakMemory))).distinct,
      topmost(Spilled),
      topmost(Deferred)
    )
  }
}

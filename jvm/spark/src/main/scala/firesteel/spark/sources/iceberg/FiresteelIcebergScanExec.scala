package firesteel.spark.sources.iceberg

import firesteel.plan.{Operator, ReadOptions}
import firesteel.spark.runtime.{FragmentBuilder, NativeScan, ScanMetrics}
import firesteel.spark.runtime.rules.Repeatable
import firesteel.spark.sources.Predicates
import org.apache.spark.sql.catalyst.expressions.{AttributeReference, Expression, SortOrder}
import org.apache.spark.sql.catalyst.plans.QueryPlan
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.catalyst.util.truncatedString
import org.apache.spark.sql.execution.{ExplainUtils, LeafExecNode, SparkPlan}
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.firesteel.SparkInternals

/**
 * Reads an Iceberg table natively, in place of a `BatchScanExec`.
 *
 * @param runtimeFilters
 *   those of the replaced scan, here because Spark's rules look for them among a node's arguments
 * @param conditions
 *   what the parent filter demands of each row before anything can fail
 * @param laterConditions
 *   its other demands, by which only whole row groups and pages are skipped
 * @param template
 *   the replaced scan, without its runtime filters
 */
final case class FiresteelIcebergScanExec(
    output: Seq[AttributeReference],
    runtimeFilters: Seq[Expression],
    conditions: Seq[Expression],
    laterConditions: Seq[Expression],
    template: BatchScanExec
) extends LeafExecNode
    with NativeScan
    with Repeatable {

  // The table is null on executors, which copy nodes to make them canonical.
  override val nodeName: String =
    ("FiresteelScan iceberg" :: Option(template.table).map(_.name).toList).mkString(" ")

  /** Spark's own scan, which applies runtime filters and groups tasks, but is never executed. */
  @transient private lazy val planner: BatchScanExec =
    if (runtimeFilters.isEmpty && output == template.output) template
    else SparkInternals.withActive(session)(restored)

  override def outputPartitioning: Partitioning = planner.outputPartitioning

  override def outputOrdering: Seq[SortOrder] = planner.outputOrdering

  @transient private lazy val columns = new IcebergColumns(template.scan, output)

  @transient private lazy val files = IcebergInput.plannedBy(planner, columns.ids)

  override def describe(fragment: FragmentBuilder): Operator.Builder = {
    fragment.readFiles(files)
    val options = ReadOptions.newBuilder
      .setWidensLosslessly(true)
      .setCaseSensitive(true)
      .setIgnoreMissingFieldIds(true)
    val scan = columns.describe.setOptions(options)
    val predicates = Predicates.forExecution(columns.testable, conf)
    conditions.flatMap(predicates.translate).foreach(filter => scan.addFilters(filter))
    laterConditions.flatMap(predicates.translate).foreach(filter => scan.addCoarseFilters(filter))
    fragment.operator(output).setScan(scan)
  }

  // Iceberg's own reader counts those two.
  override lazy val metrics: Map[String, SQLMetric] =
    planner.metrics -- Seq("numSplits", "numDeletes") ++ ScanMetrics.ofTable(sparkContext)

  override def simpleString(maxFields: Int): String =
    s"$nodeName${truncatedString(output, "[", ", ", "]", maxFields)} ${details.mkString(", ")}"

  override def verboseStringWithOperatorId(): String =
    (Seq("", formattedNodeName, ExplainUtils.generateFieldString("Output", output)) ++ details)
      .mkString("", "\n", "\n")

  private def details: Seq[String] = Seq(
    Option(template.scan).fold("")(_.description),
    runtimeFilters.mkString("RuntimeFilters: [", ", ", "]"),
    conditions.mkString("PushedFilters: [", ", ", "]")
  ).map(SparkInternals.redact(conf, _))

  // Through Spark's scan, which alone can tell whether two scans read the same files.
  override protected def doCanonicalize(): SparkPlan = FiresteelIcebergScanExec(
    restored.canonicalized.asInstanceOf[BatchScanExec],
    QueryPlan.normalizePredicates(conditions, output),
    QueryPlan.normalizePredicates(laterConditions, output)
  )

  private def restored: BatchScanExec =
    template.copy(output = output, runtimeFilters = runtimeFilters)
}

object FiresteelIcebergScanExec {
  def apply(
      scan: BatchScanExec,
      conditions: Seq[Expression],
      laterConditions: Seq[Expression]
  ): FiresteelIcebergScanExec = {
    // A copy plans its tasks again.
    val template = if (scan.runtimeFilters.isEmpty) scan else scan.copy(runtimeFilters = Nil)
    FiresteelIcebergScanExec(
      scan.output,
      scan.runtimeFilters,
      conditions,
      laterConditions,
      template
    )
  }
}

package firesteel.spark.sources

import firesteel.plan.Operator
import firesteel.spark.runtime.{FragmentBuilder, NativeScan, ScanMetrics}
import firesteel.spark.runtime.rules.Repeatable
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.{InternalRow, TableIdentifier}
import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression, SortOrder}
import org.apache.spark.sql.catalyst.plans.QueryPlan
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.execution.{FileSourceScanExec, SparkPlan}
import org.apache.spark.sql.execution.datasources.HadoopFsRelation
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.firesteel.SparkInternals

/**
 * Reads Parquet files, a Delta table or text files natively, in place of a `FileSourceScanExec`.
 *
 * The replaced scan's expressions are arguments of this node, which is where Spark's rules look for
 * them when they plan dynamic pruning and reuse subqueries.
 *
 * @param conditions
 *   what the parent filter demands of each row, and the scan may use to skip rows. A scan of text
 *   must drop them.
 * @param template
 *   the replaced scan, without its filters
 * @param v2
 *   the scan of Spark's second source API that `template` stands for, if any
 */
final case class FiresteelScanExec(
    output: Seq[Attribute],
    partitionFilters: Seq[Expression],
    dataFilters: Seq[Expression],
    conditions: Seq[Expression],
    template: FileSourceScanExec,
    v2: Option[BatchScanExec]
) extends ScanOfLine
    with NativeScan
    with Repeatable {

  override def relation: HadoopFsRelation = template.relation

  override def tableIdentifier: Option[TableIdentifier] = template.tableIdentifier

  override val nodeName: String =
    (Seq(
      "FiresteelScan",
      text.fold(if (delta.isDefined) "delta" else "parquet")(_.name)
    ) ++ tableIdentifier.map(_.unquotedString))
      .mkString(" ")

  // The relation is null on executors, which copy nodes to make them canonical.
  private def text: Option[TextFormat] = Option(relation).flatMap(_ => TextFormat.of(template))

  private def delta: Option[DeltaFormat] = Option(relation).flatMap(_ => DeltaFormat.of(template))

  /** Spark's own scan, which lists and prunes files, and plans splits, but is never executed. */
  @transient private lazy val planner = SparkInternals.withActive(relation.sparkSession) {
    FileInput.withoutReader(restored)
  }

  override def outputPartitioning: Partitioning = planner.outputPartitioning

  override def outputOrdering: Seq[SortOrder] = planner.outputOrdering

  override def describe(fragment: FragmentBuilder): Operator.Builder = {
    fragment.readFiles(files)
    text.map(TextScans.describe(fragment, planner, _, conditions)).getOrElse {
      val widens = relation.fileFormat.isInstanceOf[UnifiedParquetFormat]
      val scan = ScanMessage.build(planner, conditions, files.hadoopConf, widens).toBuilder
      delta.flatMap(_.describe(planner)).foreach(scan.setTable)
      if (delta.exists(!_.pushesFilters)) scan.clearCoarseFilters()
      fragment.operator(output).setScan(scan)
    }
  }

  override def operatorCount: Int = if (text.isDefined) 2 else 1

  @transient private lazy val files: FileInput = FileInput.plannedBy(planner, v2, text, delta)

  override lazy val metrics: Map[String, SQLMetric] =
    planner.metrics ++ {
      if (text.isDefined) ScanMetrics.ofText(sparkContext)
      else if (delta.isDefined) ScanMetrics.ofTable(sparkContext)
      else ScanMetrics.ofParquet(sparkContext)
    }

  override def inputRDDs(): Seq[RDD[InternalRow]] = Seq(execute())

  override protected def metadata: Map[String, String] =
    planner.metadata - "Batched" ++
      Seq("PushedFilters" -> conditions.mkString("[", ", ", "]")).filter(_ => text.isEmpty)

  // This also runs on executors, where `relation` is null.
  override protected def doCanonicalize(): SparkPlan = FiresteelScanExec(
    restored.canonicalized.asInstanceOf[FileSourceScanExec],
    QueryPlan.normalizePredicates(conditions, output),
    v2.map(_.canonicalized.asInstanceOf[BatchScanExec])
  )

  private def restored: FileSourceScanExec =
    template.copy(output = output, partitionFilters = partitionFilters, dataFilters = dataFilters)
}

object FiresteelScanExec {
  def apply(
      scan: FileSourceScanExec,
      conditions: Seq[Expression],
      v2: Option[BatchScanExec]
  ): FiresteelScanExec = {
    val template = scan.copy(partitionFilters = Nil, dataFilters = Nil)
    FiresteelScanExec(
      scan.output,
      scan.partitionFilters,
      scan.dataFilters,
      conditions,
      template,
      v2
    )
  }
}

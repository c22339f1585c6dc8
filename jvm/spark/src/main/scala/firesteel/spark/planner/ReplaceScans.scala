package firesteel.spark.planner

import firesteel.spark.common.Obstacles.when
import firesteel.spark.expr.{Effects, Failures}
import firesteel.spark.planner.Entry.inPlaceOf
import firesteel.spark.sources.{FilterOrder, FiresteelScanExec, ParquetV2, Predicates, ScanSupport}
import firesteel.spark.sources.{DeltaFormat, TextFormat, TextScans}
import firesteel.spark.sources.iceberg.IcebergScans
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.expressions.{Expression, ExpressionSet}
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.{FileSourceScanExec, FilterExec, ProjectExec, SparkPlan}
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec
import org.apache.spark.sql.execution.datasources.v2.parquet.ParquetScan

/** Makes each scan of files or of a table native, or marks it with the reason why not. */
final class ReplaceScans(session: SparkSession, loadObstacle: => Option[String])
    extends Rule[SparkPlan] {
  private def settings = session.sessionState.conf

  override def apply(plan: SparkPlan): SparkPlan = replace(plan, None)

  /** `filter` is the condition that rows of `plan` meet next, before anything else can fail. */
  private def replace(plan: SparkPlan, filter: Option[Expression]): SparkPlan = plan match {
    case scan: FileSourceScanExec if scan.relation.fileFormat.isInstanceOf[ParquetFileFormat] =>
      inPlaceOf(scan, native(scan, filter, None).left.map(NotAcceleratedExec(_, scan)).merge)
    case scan: FileSourceScanExec =>
      TextFormat.of(scan).fold(plan)(format => inPlaceOf(scan, ofText(scan, format, filter)))
    case node: BatchScanExec if node.scan.getClass == classOf[ParquetScan] =>
      val scan = node.scan.asInstanceOf[ParquetScan]
      val replacement = ParquetV2.obstacle(node, scan) match {
        case Some(reason) => Left(reason)
        case None         => native(ParquetV2.asV1(node, scan), filter, Some(node))
      }
      inPlaceOf(
        node,
        replacement match {
          case Left(reason)                            => NotAcceleratedExec(reason, node)
          case Right(all) if all.output == node.output => all
          case Right(all) => ProjectExec(node.output, inPlaceOf(node, all))
        }
      )
    case node: BatchScanExec if IcebergScans.isIceberg(node) =>
      val replacement = loadObstacle
        .orElse(OperatorKinds.switchedOff(OperatorKinds.IcebergScan, settings))
        .toLeft(())
        .flatMap(_ => IcebergScans.native(node, filter))
      inPlaceOf(node, replacement.left.map(NotAcceleratedExec(_, node)).merge)
    case FilterExec(condition, _) => plan.mapChildren(replace(_, Some(condition)))
    // Spark builds the _metadata column between a scan and its filter.
    case ProjectExec(columns, _: FileSourceScanExec) if columns.forall(Failures.isHarmless) =>
      plan.mapChildren(replace(_, filter))
    case _ => plan.mapChildren(replace(_, None))
  }

  /** The native scan, or why there is none. */
  private def native(
      scan: FileSourceScanExec,
      filter: Option[Expression],
      v2: Option[BatchScanExec]
  ): Either[String, SparkPlan] =
    loadObstacle
      .orElse(
        DeltaFormat
          .of(scan)
          .flatMap(_ => OperatorKinds.switchedOff(OperatorKinds.DeltaScan, settings))
      )
      .orElse(ScanSupport.obstacle(scan))
      .orElse {
        when(
          filter.exists(countsSkippedRows(_, scan)),
          "a seeded value in its filter depends on which rows Spark's reader skips"
        )
      }
      .toLeft(FiresteelScanExec(scan, filter.toList.flatMap(conditions(_, scan)), v2))

  private def ofText(scan: FileSourceScanExec, format: TextFormat, filter: Option[Expression]) =
    loadObstacle
      .orElse(OperatorKinds.switchedOff(OperatorKinds.TextScan, settings))
      .orElse(TextScans.obstacle(scan, format, filter))
      .fold[SparkPlan](FiresteelScanExec(scan, TextScans.conditions(scan, format, filter), None)) {
        NotAcceleratedExec(_, scan)
      }

  /** Whether `filter` numbers the rows before it tests a condition that Spark skips data by. */
  private def countsSkippedRows(filter: Expression, scan: FileSourceScanExec): Boolean =
    Effects.dependsOnPlacement(filter) && {
      val leading = ExpressionSet(FilterOrder.movable(filter))
      scan.dataFilters
        .filterNot(leading.contains)
        .exists(Predicates.forPlanning(scan).translate(_).isDefined)
    }

  private def conditions(filter: Expression, scan: FileSourceScanExec): Seq[Expression] =
    if (!settings.parquetFilterPushDown) Nil
    else {
      val predicates = Predicates.forPlanning(scan)
      FilterOrder
        .movable(filter)
        .filter(predicates.translate(_).isDefined)
    }
}

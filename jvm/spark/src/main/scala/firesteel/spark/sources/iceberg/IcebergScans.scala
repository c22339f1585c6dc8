package firesteel.spark.sources.iceberg

import firesteel.spark.common.Library
import firesteel.spark.common.Obstacles.{firstOf, when}
import firesteel.spark.expr.Effects
import firesteel.spark.sources.{FilterOrder, Predicates}
import firesteel.spark.sources.iceberg.IcebergApi.listOf
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.connector.read.Scan
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec
import org.apache.spark.sql.types.{ArrayType, MapType, StructType}

/** Decides which Iceberg scans native code can do exactly. docs/tables.md has the list. */
private[spark] object IcebergScans extends PredicateHelper {
  private val Versions = Set("1.10", "1.11", "1.12")
  private val MaxFormatVersion = 3

  private val ScansOfRows = Set(
    "SparkBatchQueryScan",
    "SparkCopyOnWriteScan",
    "SparkIncrementalAppendScan",
    "SparkStagedScan"
  ).map(IcebergApi.SourcePackage + _)

  def isIceberg(node: BatchScanExec): Boolean = ScansOfRows(node.scan.getClass.getName)

  /** The native scan, or why there is none. `filter` is the condition that its rows meet next. */
  def native(node: BatchScanExec, filter: Option[Expression]): Either[String, SparkPlan] =
    IcebergApi.find(node.scan).flatMap(tableObstacle(_, node.scan).toLeft(())).flatMap { _ =>
      val columns = new IcebergColumns(node.scan, node.output)
      val predicates = Predicates.forPlanning(columns.testable, node.conf)
      def isTestable(condition: Expression) = predicates.translate(condition).isDefined
      val conditions = filter.toList.flatMap(splitConjunctivePredicates)
      val movable = filter.toList.flatMap(FilterOrder.movable)
      val leading = movable.filter(isTestable)
      // Iceberg skips row groups by these too, and so never meets the errors in them.
      val later = conditions.filter(it => !ExpressionSet(leading).contains(it) && skipsBy(it))
      val countsRows = later.nonEmpty && filter.exists(Effects.runsOnce)
      val canFail = !conditions.forall(ExpressionSet(movable).contains)
      columns.obstacle
        .orElse(
          when(countsRows, "a function in its filter sees the rows that Iceberg does not skip")
        )
        .orElse(
          when(
            canFail && !later.forall(isTestable),
            "its filter can fail in rows that only Iceberg skips"
          )
        )
        .toLeft(FiresteelIcebergScanExec(node, leading, later))
    }

  /** Whether Iceberg tests `condition` against a row group's metadata. */
  private def skipsBy(condition: Expression): Boolean = {
    def isField(expression: Expression): Boolean = expression match {
      case field: GetStructField => isField(field.child)
      case other                 => other.isInstanceOf[Attribute]
    }
    def isLeaf(expression: Expression) = expression.dataType match {
      case _: StructType | _: ArrayType | _: MapType => false
      case _                                         => isField(expression)
    }
    condition match {
      case _: And | _: Or | _: Not => condition.children.forall(skipsBy)
      case _: BinaryComparison | _: In | _: InSet | _: IsNull | _: IsNotNull | _: StartsWith =>
        val operands = condition.children.filterNot(_.isInstanceOf[Literal])
        operands.length == 1 && isLeaf(operands.head)
      case _ => isLeaf(condition)
    }
  }

  private def tableObstacle(api: IcebergApi, scan: Scan): Option[String] = {
    val table = api.scan.table(scan)
    def formatVersion = api.table.formatVersion.static(table)
    when(!Versions(Library.minorVersion(api.version)), s"Iceberg ${api.version} is unknown")
      .orElse(when(api.table.metadataTable.isInstance(table), "it reads a metadata table"))
      .orElse(when(formatVersion > MaxFormatVersion, s"format version $formatVersion is unknown"))
      .orElse {
        firstOf(listOf(api.scan.taskGroups(scan))) { group =>
          firstOf(listOf(api.task.ofGroup(group)))(taskObstacle(api, _))
        }
      }
  }

  private def taskObstacle(api: IcebergApi, task: AnyRef): Option[String] =
    when(!api.task.fileScanTask.isInstance(task), "it does not read data files").orElse {
      val file = api.task.file(task)
      val format = api.file.format(file).name
      val deletes = listOf(api.task.deletes(task)).map(api.file.content(_).name)
      when(format != "PARQUET", s"the table has $format files")
        .orElse(when(api.file.keyMetadata(file) != null, "the table has encrypted files"))
        .orElse(when(deletes.exists(_ != "POSITION_DELETES"), "the table has equality deletes"))
    }
}

package firesteel.spark.sources

import firesteel.plan.{TableScan, TableSplit}
import firesteel.spark.common.Library
import firesteel.spark.common.Obstacles.when
import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path
import org.apache.spark.sql.execution.FileSourceScanExec
import org.apache.spark.sql.execution.datasources.{FileFormat, PartitionedFile}
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat
import org.apache.spark.sql.types.StructField

/** What Delta Lake's file format adds to Spark's Parquet reader. docs/tables.md has the limits. */
private[spark] final class DeltaFormat private (format: FileFormat) extends Serializable {
  import DeltaFormat._

  /** Only for a scan without an [[obstacle]]. */
  private def api: DeltaApi =
    DeltaApi.of(format).fold(reason => throw new IllegalStateException(reason), identity)

  def obstacle(scan: FileSourceScanExec): Option[String] =
    DeltaApi.of(format).left.toOption.orElse {
      def unknownFeature = api.readerFeatures(api.protocol(format)).find(!Features(_))
      def asksForIndex = scan.requiredSchema.exists(_.name == RowIndex)
      when(!Versions(Library.minorVersion(api.version)), s"Delta Lake ${api.version} is unknown")
        .orElse(unknownFeature.map(name => s"the table feature $name is unknown"))
        .orElse(when(asksForIndex && pushesFilters, s"it has a column named $RowIndex"))
    }

  /** The same scan, of the columns as the files name them. */
  def ofStoredColumns(scan: FileSourceScanExec): FileSourceScanExec = {
    val stored = api.physicalSchema(format, scan.requiredSchema)
    val fields = stored.fields.map {
      case field if field.name == RowIndex =>
        field.copy(name = ParquetFileFormat.ROW_INDEX_TEMPORARY_COLUMN_NAME)
      case field => field
    }
    scan.copy(requiredSchema = stored.copy(fields = fields))
  }

  /** Delta reads every row of a file if it must count them itself. */
  def pushesFilters: Boolean = api.optimizationsEnabled(format)

  def describe(scan: FileSourceScanExec): Option[TableScan] =
    Some(scan.requiredSchema.indexWhere(isDeletedMark))
      .filter(_ >= 0)
      .map(TableScan.newBuilder.setDeletedColumn(_).build)

  /** Reads the deletion vector of `file`, if it has one. */
  def deletedRows(file: PartitionedFile, conf: Configuration): Option[TableSplit] = {
    val facts = file.otherConstantMetadataColumnValues
    (facts.get(VectorKey), facts.get(FilterTypeKey).map(_.toString)) match {
      case (None, None) => None
      case (Some(encoded: String), Some(kind @ ("IF_CONTAINED" | "IF_NOT_CONTAINED"))) =>
        val table = api.tablePath(format).map(new Path(_)).orNull
        val stored = api.storedBitmap.static(api.parseDescriptor.static(encoded), table)
        val rows = new RowPositions
        val add: Long => Unit = rows.accept
        api.forEachRow(api.loadBitmap(stored, api.createStore(api.stores, conf)), add)
        val split = TableSplit.newBuilder.setDeletedRows(rows.bytes)
        Some(split.setIsInverted(kind == "IF_NOT_CONTAINED").build)
      case other =>
        throw new IllegalStateException(s"${file.filePath} has the unknown row filter $other")
    }
  }
}

private[spark] object DeltaFormat {
  private val Versions = Set("3.3", "4.0", "4.1", "4.2", "4.3", "4.4")

  /** Those that change only the log, or that the scan or its check of each column deals with. */
  private val Features = Set(
    "columnMapping",
    "deletionVectors",
    "timestampNtz",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "catalogManaged",
    "catalogOwned-preview"
  ) ++ Seq("typeWidening", "variantType", "variantShredding").flatMap { name =>
    Seq(name, s"$name-preview")
  }

  private val DeletedMark = "__delta_internal_is_row_deleted"
  private val RowIndex = "__delta_internal_row_index"
  private val VectorKey = "row_index_filter_id_encoded"
  private val FilterTypeKey = "row_index_filter_type"

  // A subclass may read in yet another way.
  def of(scan: FileSourceScanExec): Option[DeltaFormat] =
    Some(scan.relation.fileFormat)
      .filter(_.getClass.getName == DeltaApi.Format)
      .map(new DeltaFormat(_))

  def isDeletedMark(field: StructField): Boolean = field.name == DeletedMark
}

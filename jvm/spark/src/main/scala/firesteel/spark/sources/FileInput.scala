package firesteel.spark.sources

import firesteel.plan.{Literal, TableSplit}
import firesteel.spark.common.NativeLiterals
import firesteel.spark.runtime.{SplitReader, SplitSource}
import firesteel.spark.runtime.io.ReadAheadPool
import org.apache.hadoop.conf.Configuration
import org.apache.spark.TaskContext
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.{expressions, FileSourceOptions}
import org.apache.spark.sql.connector.read.InputPartition
import org.apache.spark.sql.execution.FileSourceScanExec
import org.apache.spark.sql.execution.datasources.{FileFormat, FilePartition, FileScanRDD}
import org.apache.spark.sql.execution.datasources.PartitionedFile
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec
import org.apache.spark.sql.sources.Filter
import org.apache.spark.sql.types.StructType

/** The splits that Spark planned for a scan, and what a task needs to read them as Spark would. */
final class FileInput private (
    @transient val partitions: Seq[FilePartition],
    sharedConf: SharedHadoopConf,
    val requiredSchema: StructType,
    partitionSchema: StructType,
    metadataColumns: Seq[PartitionedFile => Any],
    val ignoreCorruptFiles: Boolean,
    val ignoreMissingFiles: Boolean,
    val isText: Boolean = false,
    val lineSeparator: Option[Array[Byte]] = None,
    delta: Option[DeltaFormat] = None,
    val typeRemedy: String = ""
) extends SplitSource {

  override def open(
      partition: InputPartition,
      readAhead: ReadAheadPool,
      task: TaskContext
  ): SplitReader = new SplitFeed(this, partition.asInstanceOf[FilePartition].files, readAhead, task)

  def hadoopConf: Configuration = sharedConf.value

  /** The partition values of `file`, then the requested fields of `_metadata`. */
  def constantsOf(file: PartitionedFile): Seq[Literal] =
    NativeLiterals.fields(file.partitionValues, partitionSchema) ++ metadataColumns.map { extract =>
      val constant = expressions.Literal(extract(file))
      NativeLiterals.toLiteral(constant.value, constant.dataType)
    }

  def deletedRows(file: PartitionedFile): Option[TableSplit] =
    delta.flatMap(_.deletedRows(file, hadoopConf))
}

private[spark] object FileInput {

  /** Files of which no column is asked, with the reader's `options`. */
  def of(
      session: SparkSession,
      partitions: Seq[FilePartition],
      options: Map[String, String]
  ): FileInput = {
    val conf = session.sessionState.newHadoopConfWithOptions(options)
    val skips = new FileSourceOptions(options)
    new FileInput(
      partitions,
      SharedHadoopConf(session.sparkContext, conf),
      new StructType,
      new StructType,
      Nil,
      skips.ignoreCorruptFiles,
      skips.ignoreMissingFiles
    )
  }

  /** A copy of `scan` that plans the same splits, and saves the cost of setting up a reader. */
  def withoutReader(scan: FileSourceScanExec): FileSourceScanExec = {
    val relation = scan.relation
    val format =
      if (relation.fileFormat.isInstanceOf[ParquetFileFormat])
        new ParquetPlanning(relation.fileFormat)
      else new TextPlanning(relation.fileFormat)
    val stored = DeltaFormat.of(scan).fold(scan)(_.ofStoredColumns(scan))
    stored.copy(relation = relation.copy(fileFormat = format)(relation.sparkSession))
  }

  /** `scan` must come from [[withoutReader]], and its subqueries must have run. */
  def plannedBy(
      scan: FileSourceScanExec,
      v2: Option[BatchScanExec],
      text: Option[TextFormat],
      delta: Option[DeltaFormat]
  ): FileInput = {
    val relation = scan.relation
    val partitions = scan.inputRDD.asInstanceOf[FileScanRDD].filePartitions
    val conf = relation.fileFormat.asInstanceOf[PlanningFormat].readerConf
    val options = new FileSourceOptions(relation.options)
    new FileInput(
      v2.fold(partitions)(ParquetV2.splits(_, partitions)),
      SharedHadoopConf(relation.sparkSession.sparkContext, conf),
      scan.requiredSchema,
      relation.partitionSchema,
      scan.fileConstantMetadataColumns.map(it => extractor(relation.fileFormat, it.name)).toList,
      options.ignoreCorruptFiles,
      options.ignoreMissingFiles,
      text.isDefined,
      text.flatMap(_.lineSeparator),
      delta.filter(_.describe(scan).isDefined),
      if (delta.isDefined) "" else typeRemedy(relation.fileFormat.asInstanceOf[PlanningFormat].real)
    )
  }

  private def typeRemedy(format: FileFormat): String = format match {
    case _: UnifiedParquetFormat =>
      "Read that column as a type that holds its values, or leave it out."
    case _ =>
      "If the files' schemas differ, spark.read.format(\"firesteel\") infers one from all of them."
  }

  private def extractor(format: FileFormat, name: String): PartitionedFile => Any =
    format.fileConstantMetadataExtractors
      .getOrElse(
        name,
        (file: PartitionedFile) => file.otherConstantMetadataColumnValues.get(name).orNull
      )

  /** What Spark would hand the reader of `scan`, which has been [[plannedBy]]. */
  def filtersOf(scan: FileSourceScanExec): Seq[Filter] =
    scan.relation.fileFormat.asInstanceOf[PlanningFormat].readerFilters
}

package firesteel.spark.sources

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.{FileStatus, Path}
import org.apache.hadoop.mapreduce.Job
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution.datasources.{FileFormat, OutputWriterFactory, PartitionedFile}
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat
import org.apache.spark.sql.sources.Filter
import org.apache.spark.sql.types.StructType

/** The format of a scan that only plans splits. It notes what Spark would give its reader. */
private sealed trait PlanningFormat extends FileFormat {

  /** The scan's own format. */
  def real: FileFormat

  /** The session's Hadoop settings, with the relation's options. */
  @transient var readerConf: Configuration = _

  @transient var readerFilters: Seq[Filter] = Nil

  /** A format whose reader is set up all the same, for the errors that it raises. */
  protected def checked: Option[FileFormat]

  override def buildReaderWithPartitionValues(
      session: SparkSession,
      dataSchema: StructType,
      partitionSchema: StructType,
      requiredSchema: StructType,
      filters: Seq[Filter],
      options: Map[String, String],
      hadoopConf: Configuration
  ): PartitionedFile => Iterator[InternalRow] = {
    checked.foreach {
      _.buildReaderWithPartitionValues(
        session,
        dataSchema,
        partitionSchema,
        requiredSchema,
        filters,
        options,
        hadoopConf
      )
    }
    readerConf = hadoopConf
    readerFilters = filters.toList
    _ => throw new IllegalStateException("This scan only plans splits")
  }
}

private final class ParquetPlanning(val real: FileFormat)
    extends ParquetFileFormat
    with PlanningFormat {
  override protected def checked: Option[FileFormat] = None

  override def isSplitable(
      session: SparkSession,
      options: Map[String, String],
      path: Path
  ): Boolean =
    real.isSplitable(session, options, path)

  override def fileConstantMetadataExtractors: Map[String, PartitionedFile => Any] =
    real.fileConstantMetadataExtractors
}

private final class TextPlanning(val real: FileFormat) extends PlanningFormat {
  override protected def checked: Option[FileFormat] = Some(real)

  override def isSplitable(
      session: SparkSession,
      options: Map[String, String],
      path: Path
  ): Boolean =
    real.isSplitable(session, options, path)

  override def inferSchema(
      session: SparkSession,
      options: Map[String, String],
      files: Seq[FileStatus]
  ): Option[StructType] = real.inferSchema(session, options, files)

  override def prepareWrite(
      session: SparkSession,
      job: Job,
      options: Map[String, String],
      schema: StructType
  ): OutputWriterFactory = real.prepareWrite(session, job, options, schema)

  override def toString: String = real.toString
}

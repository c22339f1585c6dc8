package firesteel.spark.sources

import scala.util.Try

import firesteel.spark.common.{NativeLiterals, NativeTypes, SparkLine}
import firesteel.spark.common.Obstacles.{allOf, when}
import org.apache.spark.sql.execution.FileSourceScanExec
import org.apache.spark.sql.execution.datasources.parquet.{ParquetFileFormat, ParquetUtils}
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.{LongType, StructField}

/** Decides which Parquet scans native code can do exactly. docs/compatibility.md has the list. */
private[spark] object ScanSupport {

  /** Hadoop settings that plug code into Spark's reader. */
  private val ReaderHooks =
    Seq("parquet.crypto.factory.class", "parquet.private.read.filter.predicate")

  /** Why `scan` must stay with Spark, if it must. */
  def obstacle(scan: FileSourceScanExec): Option[String] = DeltaFormat.of(scan) match {
    case Some(delta) => delta.obstacle(scan).orElse(ofParquet(delta.ofStoredColumns(scan)))
    case None        => format(scan).orElse(ofParquet(scan))
  }

  private def ofParquet(scan: FileSourceScanExec): Option[String] = {
    val conf = ScanMessage.sessionConf(scan)
    ReaderHooks
      .find(isSet(scan, conf, _))
      .map(key => s"$key is set")
      .orElse(settings(scan, conf))
      .orElse(allOf(scan.schema)(field => column(field, conf).map(about(field))))
      .orElse(fieldIds(scan, conf))
      .orElse(defaults(scan))
  }

  private def format(scan: FileSourceScanExec): Option[String] = {
    val format = scan.relation.fileFormat
    val isPlain =
      format.getClass == classOf[ParquetFileFormat] || format.isInstanceOf[UnifiedParquetFormat]
    when(!isPlain, s"${format.getClass.getName} changes how Parquet is read")
  }

  // Cheaper than building the scan's Hadoop configuration, which copies every setting.
  private def isSet(scan: FileSourceScanExec, conf: SQLConf, key: String): Boolean =
    scan.relation.options.contains(key) || conf.contains(key) ||
      scan.relation.sparkSession.sparkContext.hadoopConfiguration.get(key) != null

  private def settings(scan: FileSourceScanExec, conf: SQLConf): Option[String] = {
    val (datetimeRebase, int96Rebase) = ScanMessage.rebaseModes(scan)
    // Spark's other reader has other rules for converting types.
    when(
      !conf.parquetVectorizedReaderEnabled,
      s"${SQLConf.PARQUET_VECTORIZED_READER_ENABLED.key} is off"
    )
      .orElse(
        when(
          conf.isParquetINT96TimestampConversion,
          s"${SQLConf.PARQUET_INT96_TIMESTAMP_CONVERSION.key} is on"
        )
      )
      .orElse(when(conf.parquetVectorizedReaderBatchSize <= 0, "the batch size is not positive"))
      .orElse(when(datetimeRebase.isEmpty || int96Rebase.isEmpty, "a rebase mode is unknown"))
  }

  private def column(field: StructField, conf: SQLConf): Option[String] =
    NativeTypes
      .obstacle(field.dataType)
      .orElse(SparkLine.variantObstacle(field.dataType, conf))
      .orElse(when(SparkLine.truncatesStoredTimes && holdsTime(field), "has the type TIME"))
      .orElse(when(!ParquetUtils.isBatchReadSupported(conf, field.dataType), rowReader(conf)))
      .orElse(when(ScanMessage.isRowIndex(field) && field.dataType != LongType, "is not a BIGINT"))

  private def holdsTime(field: StructField): Boolean =
    NativeTypes.find(field.dataType)(SparkLine.isTime).isDefined

  private def rowReader(conf: SQLConf): String =
    if (conf.parquetVectorizedReaderNestedColumnEnabled) "has a type that Spark reads row by row"
    else s"is nested, and ${SQLConf.PARQUET_VECTORIZED_READER_NESTED_COLUMN_ENABLED.key} is off"

  private def fieldIds(scan: FileSourceScanExec, conf: SQLConf): Option[String] =
    if (conf.parquetFieldIdReadEnabled) {
      def isMalformed(field: StructField) = Try(
        NativeTypes.toField(field, withIds = true)
      ).isFailure
      scan.requiredSchema.find(isMalformed).map(about(_)("has a malformed field id"))
    } else {
      // Spark then matches by name, and yet refuses files that have no ids.
      when(
        !conf.ignoreMissingParquetFieldId && ParquetUtils.hasFieldIds(scan.requiredSchema),
        s"the schema has field ids, and ${SQLConf.PARQUET_FIELD_ID_READ_ENABLED.key} is off"
      )
    }

  private def defaults(scan: FileSourceScanExec): Option[String] =
    Try(ScanMessage.defaults(scan.requiredSchema)).fold(
      _ => Some("a default value cannot be evaluated"),
      values =>
        scan.requiredSchema.zip(values).collectFirst {
          case (field, Some(value)) if !isLiteral(value, field) =>
            about(field)("has a default value that native code cannot hold")
        }
    )

  private def isLiteral(value: Any, field: StructField): Boolean =
    !NativeTypes.isDeeperThan(field.dataType, NativeLiterals.MaxDepth) &&
      Try(NativeLiterals.toLiteral(value, field.dataType)).isSuccess

  private def about(field: StructField)(fact: String): String = s"column ${field.name} $fact"
}

package firesteel.spark.sources

import firesteel.plan.{Column, ReadOptions, RebaseMode, Scan, Skipping}
import firesteel.spark.common.{NativeLiterals, NativeTypes, SparkLine}
import org.apache.hadoop.conf.Configuration
import org.apache.spark.SPARK_VERSION
import org.apache.spark.sql.catalyst.expressions.{Expression, ExpressionSet}
import org.apache.spark.sql.catalyst.util.ResolveDefaultColumns
import org.apache.spark.sql.execution.FileSourceScanExec
import org.apache.spark.sql.execution.datasources.parquet.{ParquetFileFormat, ParquetOptions}
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.{StructField, StructType}

/** Describes a scan to native code. */
private[spark] object ScanMessage {
  private val RebaseModes = Map(
    "CORRECTED" -> RebaseMode.REBASE_MODE_CORRECTED,
    "LEGACY" -> RebaseMode.REBASE_MODE_LEGACY,
    "EXCEPTION" -> RebaseMode.REBASE_MODE_EXCEPTION
  )

  /** `widens` allows the conversions that a unified or declared schema calls for. */
  def build(
      scan: FileSourceScanExec,
      conditions: Seq[Expression],
      hadoop: Configuration,
      widens: Boolean
  ): Scan = {
    val conf = sessionConf(scan)
    val reading = options(scan, hadoop).setWidensLosslessly(widens).setConvertsExactValues(widens)
    if (widens)
      reading.setTruncatesNanos(UnifiedParquetFormat.truncatesNanos(scan.relation.options))
    val builder = Scan.newBuilder.setOptions(reading)
    scan.requiredSchema.zip(defaults(scan.requiredSchema)).foreach { case (field, default) =>
      val column = Column.newBuilder
        .setField(NativeTypes.toField(field, withIds = conf.parquetFieldIdReadEnabled))
        .setIsRowIndex(isRowIndex(field))
      default
        .foreach(value => column.setDefaultValue(NativeLiterals.toLiteral(value, field.dataType)))
      builder.addColumns(column)
    }
    scan.schema.drop(scan.requiredSchema.length).foreach { field =>
      builder.addSplitColumns(NativeTypes.toField(field, withIds = false))
    }
    val predicates = Predicates.forExecution(scan)
    if (conf.parquetFilterPushDown) {
      conditions.flatMap(predicates.translate).foreach(filter => builder.addFilters(filter))
      // Spark skips data by all of these, and so never meets the errors in it.
      val later = scan.dataFilters.filterNot(ExpressionSet(conditions).contains)
      later.flatMap(predicates.translate).foreach(filter => builder.addCoarseFilters(filter))
    }
    builder.build
  }

  def sessionConf(scan: FileSourceScanExec): SQLConf = scan.relation.sparkSession.sessionState.conf

  def isRowIndex(field: StructField): Boolean =
    field.name == ParquetFileFormat.ROW_INDEX_TEMPORARY_COLUMN_NAME

  /** Each column's value in the files that were written before it was added. */
  def defaults(schema: StructType): Seq[Option[Any]] =
    ResolveDefaultColumns.existenceDefaultValues(schema).toList.map(Option(_))

  /** The modes for dates and timestamps, then for INT96. None where a mode is misspelled. */
  def rebaseModes(scan: FileSourceScanExec): (Option[RebaseMode], Option[RebaseMode]) = {
    val options = new ParquetOptions(scan.relation.options, sessionConf(scan))
    RebaseModes.get(options.datetimeRebaseModeInRead) ->
      RebaseModes.get(options.int96RebaseModeInRead)
  }

  private def options(scan: FileSourceScanExec, hadoop: Configuration): ReadOptions.Builder = {
    val conf = sessionConf(scan)
    val builder = ReadOptions.newBuilder
      .setSparkMajor(SPARK_VERSION.takeWhile(_.isDigit).toInt)
      .setCaseSensitive(conf.caseSensitiveAnalysis)
      .setIgnoreMissingFieldIds(conf.ignoreMissingParquetFieldId)
      .setNullStructIfAllFieldsMissing(SparkLine.nullStructIfAllFieldsMissing(conf))
      .setMaxBatchRows(conf.parquetVectorizedReaderBatchSize)
      .setVerifyPageChecksums(hadoop.getBoolean("parquet.page.verify-checksum.enabled", false))
      .setSkipping(skipping(conf, hadoop))
    val (datetime, int96) = rebaseModes(scan)
    datetime.foreach(builder.setDatetimeRebase)
    int96.foreach(builder.setInt96Rebase)
    builder
  }

  /** `hadoop` also holds the session's settings and the reader's options. */
  private def skipping(conf: SQLConf, hadoop: Configuration): Skipping = {
    def isOff(filter: String) = !hadoop.getBoolean(s"parquet.filter.$filter.enabled", true)
    // Spark skips nothing by a runtime filter, so a user who joins may not have found every switch
    // that a bad file needs. The join keys work like a long IN list.
    val ignoresRuntimeFilters = !conf.parquetFilterPushDown || !Predicates.pushesLists(conf) ||
      Seq("stats", "dictionary", "columnindex", "bloom").exists(isOff)
    Skipping.newBuilder
      .setNotByStatistics(isOff("stats"))
      .setNotByDictionaries(isOff("dictionary"))
      .setNotByPageIndex(isOff("columnindex"))
      .setNotByBloomFilters(isOff("bloom"))
      .setNotByRows(isOff("record-level"))
      .setNotByDates(!conf.parquetFilterPushDownDate)
      .setNotByTimestamps(!conf.parquetFilterPushDownTimestamp)
      .setNotByDecimals(!conf.parquetFilterPushDownDecimal)
      .setNotByJoinKeys(ignoresRuntimeFilters)
      .build
  }
}

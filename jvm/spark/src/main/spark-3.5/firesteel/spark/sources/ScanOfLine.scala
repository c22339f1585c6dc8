package firesteel.spark.sources

import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression}
import org.apache.spark.sql.execution.{DataSourceScanExec, FileSourceScanExec}
import org.apache.spark.sql.execution.datasources.HadoopFsRelation
import org.apache.spark.sql.firesteel.FileScanErrors
import org.apache.spark.sql.types.StructType

/** What is particular to scans in Spark 3.5. */
trait ScanOfLine extends DataSourceScanExec

private[sources] object ScanOfLine {
  def fileScan(
      relation: HadoopFsRelation,
      output: Seq[Attribute],
      required: StructType,
      partitionFilters: Seq[Expression],
      dataFilters: Seq[Expression]
  ): FileSourceScanExec =
    FileSourceScanExec(relation, output, required, partitionFilters, None, None, dataFilters, None)

  def readError(failure: ReadFailure, path: String, input: FileInput): Throwable = {
    // With either setting, Spark opens a file only as it asks for the first rows.
    val opensLate = input.ignoreCorruptFiles || input.ignoreMissingFiles
    if (failure.isAfterFirstRow) failure.cause
    else if (!failure.whileOpening) FileScanErrors.ofDecoding(failure.cause, path)
    else if (opensLate) FileScanErrors.ofDecoding(FileScanErrors.ofOpening(failure.cause), path)
    else FileScanErrors.ofOpening(failure.cause)
  }
}

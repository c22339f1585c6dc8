package firesteel.spark

import firesteel.plan.TypeKind
import firesteel.spark.scan.{FileInput, ReadFailure}
import org.apache.spark.SparkException
import org.apache.spark.sql.catalyst.expressions.EvalMode
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum
import org.apache.spark.sql.execution.DataSourceScanExec
import org.apache.spark.sql.execution.exchange.BroadcastExchangeExec
import org.apache.spark.sql.firesteel.FileScanErrors
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.DataType

/** What is particular to Spark 3.5. */
private[spark] object SparkLine {

  /** The default resource profile is made before plugins start. */
  val pluginCanRaiseOverhead = false

  def kindOfNewerType(dataType: DataType): Option[TypeKind] = None

  def variantObstacle(dataType: DataType, conf: SQLConf): Option[String] = None

  def nullStructIfAllFieldsMissing(conf: SQLConf): Boolean = true

  def evalModeOfSum(sum: Sum): EvalMode.Value = sum.evalMode

  def errorClass(error: SparkException): String = error.getErrorClass

  def maxBroadcastBytes(conf: SQLConf): Long = BroadcastExchangeExec.MAX_BROADCAST_TABLE_BYTES

  def readError(failure: ReadFailure, path: String, input: FileInput): Throwable = {
    // With either setting, Spark opens a file only as it asks for the first rows.
    val opensLate = input.ignoreCorruptFiles || input.ignoreMissingFiles
    if (!failure.whileOpening) FileScanErrors.ofDecoding(failure.cause, path)
    else if (opensLate) FileScanErrors.ofDecoding(FileScanErrors.ofOpening(failure.cause), path)
    else FileScanErrors.ofOpening(failure.cause)
  }
}

trait ScanOfLine extends DataSourceScanExec

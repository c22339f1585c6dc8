package firesteel.spark.sources

import scala.util.control.NonFatal

import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression}
import org.apache.spark.sql.connector.read.streaming.SparkDataStream
import org.apache.spark.sql.execution.{DataSourceScanExec, FileSourceScanExec}
import org.apache.spark.sql.execution.datasources.HadoopFsRelation
import org.apache.spark.sql.execution.datasources.v2.FileDataSourceV2
import org.apache.spark.sql.types.StructType

/** Streaming progress counts a source's rows at the scan that names it. */
trait ScanOfLine extends DataSourceScanExec {
  def template: FileSourceScanExec

  override def getStream: Option[SparkDataStream] = template.getStream
}

private[sources] object ScanOfLine {
  def fileScan(
      relation: HadoopFsRelation,
      output: Seq[Attribute],
      required: StructType,
      partitionFilters: Seq[Expression],
      dataFilters: Seq[Expression]
  ): FileSourceScanExec =
    FileSourceScanExec(
      relation,
      None,
      output,
      required,
      partitionFilters,
      None,
      None,
      dataFilters,
      None
    )

  def readError(failure: ReadFailure, path: String, input: FileInput): Throwable =
    try FileDataSourceV2.attachFilePath(path, failure.cause)
    catch { case NonFatal(error) => error }
}

package org.apache.spark.sql.firesteel

import java.io.FileNotFoundException

import org.apache.spark.SparkUpgradeException
import org.apache.spark.sql.errors.QueryExecutionErrors
import org.apache.spark.sql.execution.datasources.SchemaColumnConvertNotSupportedException

/** The errors that Spark 3.5's `FileScanRDD` makes of a reader's exceptions. */
object FileScanErrors {
  def ofOpening(cause: Throwable): Throwable = cause match {
    case missing: FileNotFoundException =>
      QueryExecutionErrors.readCurrentFileNotFoundError(missing)
    case other => other
  }

  def ofDecoding(cause: Throwable, path: String): Throwable = cause match {
    case mismatch: SchemaColumnConvertNotSupportedException =>
      QueryExecutionErrors.unsupportedSchemaColumnConvertError(
        path,
        mismatch.getColumn,
        mismatch.getLogicalType,
        mismatch.getPhysicalType,
        mismatch
      )
    case upgrade: SparkUpgradeException => upgrade
    case other                          => QueryExecutionErrors.cannotReadFilesError(other, path)
  }
}

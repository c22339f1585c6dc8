package firesteel.spark.sources

import firesteel.spark.runtime.LoadFailure
import org.apache.hadoop.fs.FileStatus
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.util.CaseInsensitiveMap
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat
import org.apache.spark.sql.types.{NullType, StructType}

/** Parquet, in one schema that fits all the files. Scans widen each file's columns to it. */
abstract class UnifiedParquetFormat extends ParquetFileFormat {
  override def inferSchema(
      session: SparkSession,
      options: Map[String, String],
      files: Seq[FileStatus]
  ): Option[StructType] =
    if (LoadFailure.first.isDefined || decrypts(session, options)) {
      super.inferSchema(session, options + ("mergeSchema" -> "true"), files)
    } else {
      val schemas = FooterJob.run(session, options, files)
      val caseSensitive = session.sessionState.conf.caseSensitiveAnalysis
      val inference = new SchemaInference(caseSensitive, hasVoid = supportDataType(NullType))
      if (schemas.isEmpty) None else Some(inference.unify(schemas))
    }

  private def decrypts(session: SparkSession, options: Map[String, String]): Boolean = {
    val hadoop = session.sessionState.newHadoopConfWithOptions(options)
    hadoop.get("parquet.crypto.factory.class") != null
  }
}

private[sources] object UnifiedParquetFormat {
  def truncatesNanos(options: Map[String, String]): Boolean =
    CaseInsensitiveMap(options).get("truncateNanos").exists { value =>
      val isBoolean = Seq("true", "false").exists(value.equalsIgnoreCase)
      require(isBoolean, s"The option truncateNanos must be true or false, not '$value'.")
      value.toBoolean
    }
}

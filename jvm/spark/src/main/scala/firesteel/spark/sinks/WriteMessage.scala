package firesteel.spark.sinks

import java.util.Collections

import com.google.protobuf.ByteString
import firesteel.plan.WriteParquet
import firesteel.spark.expr.ExprEncoder
import org.apache.parquet.format.Util
import org.apache.parquet.format.converter.ParquetMetadataConverter
import org.apache.parquet.hadoop.metadata.{FileMetaData, ParquetMetadata}
import org.apache.spark.sql.execution.datasources.WriteJobDescription
import org.apache.spark.sql.execution.datasources.parquet.ParquetWriteSupport
import org.apache.spark.sql.internal.SQLConf

/** Describes a write to native code. The schema and the footer's keys are Spark's own. */
private[sinks] object WriteMessage {
  def build(
      job: WriteJobDescription,
      settings: ParquetSettings,
      conf: SQLConf,
      encoder: ExprEncoder
  ): WriteParquet = {
    val context = new ParquetWriteSupport().init(job.serializableHadoopConf.value)
    val file = new FileMetaData(context.getSchema, context.getExtraMetaData, "")
    val footer = ByteString.newOutput()
    val empty = new ParquetMetadata(file, Collections.emptyList())
    Util.writeFileMetaData(new ParquetMetadataConverter().toParquetMetadata(1, empty), footer)

    val message = settings.describe(context.getSchema)
    RebasedForWrite.ofDates(conf, encoder).foreach(message.setDates)
    RebasedForWrite.ofTimestamps(conf, encoder).foreach(message.setTimestamps)
    RebasedForWrite.ofInt96(conf, encoder).foreach(message.setInt96Timestamps)
    message.setFooter(footer.toByteString).setMaxFileRows(job.maxRecordsPerFile.max(0)).build
  }
}

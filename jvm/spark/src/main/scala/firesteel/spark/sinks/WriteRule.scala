package firesteel.spark.sinks

import scala.util.Try

import firesteel.spark.common.NativeTypes
import firesteel.spark.common.Obstacles.{allOf, when}
import firesteel.spark.runtime.rules.{Conversion, Demand, OperatorKind, OperatorRule}
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.datasources.WriteFilesExec
import org.apache.spark.sql.execution.datasources.parquet.{ParquetFileFormat, ParquetOptions}
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.{DataType, StructType}

private[spark] final class WriteRule(write: WriteFilesExec) extends OperatorRule(write) {
  private def isParquet = write.fileFormat.getClass == classOf[ParquetFileFormat]

  override def obstacle(conf: SQLConf, demand: Demand): Option[String] =
    when(!isParquet, s"it writes ${write.fileFormat}")
      .orElse(when(write.child.output.isEmpty, "it writes no columns"))
      .orElse(when(isLegacyFormat(conf), s"${SQLConf.PARQUET_WRITE_LEGACY_FORMAT.key} is on"))
      .orElse {
        val isDivided = write.partitionColumns.nonEmpty || write.bucketSpec.isDefined
        when(
          isDivided && conf.maxConcurrentOutputFileWriters > 0,
          s"${SQLConf.MAX_CONCURRENT_OUTPUT_FILE_WRITERS.key} is set"
        )
      }
      .orElse(allOf(write.child.output) { column =>
        typeObstacle(column.dataType, conf).map(fact => s"column ${column.name} $fact")
      })
      .orElse(settingsObstacle(conf))

  override def convert(conversion: Conversion): SparkPlan =
    FiresteelWriteFilesExec.of(write, conversion.input)

  override def keepsOrder: Boolean = true

  override def carriesLazyColumns: Boolean = false

  override def saving: Int = 6

  /** From Spark 4.2, the writer's options and Hadoop's settings count too. */
  private def isLegacyFormat(conf: SQLConf): Boolean = {
    val key = SQLConf.PARQUET_WRITE_LEGACY_FORMAT.key
    val inOptions = write.options.collect {
      case (name, value) if name.equalsIgnoreCase(key) => value
    }
    val inHadoop = Option(write.session.sparkContext.hadoopConfiguration.get(key))
    conf.writeLegacyParquetFormat || (inOptions ++ inHadoop).exists(!"false".equalsIgnoreCase(_))
  }

  private def typeObstacle(dataType: DataType, conf: SQLConf): Option[String] = {
    def holds(test: DataType => Boolean) = NativeTypes.find(dataType)(test).isDefined
    def shreds = conf.getConfString(WriteRule.Shredding).toBoolean
    when(holds(_ == new StructType), "holds a struct without fields")
      .orElse(
        when(
          holds(NativeTypes.isVariant) && shreds,
          s"holds a VARIANT, and ${WriteRule.Shredding} is on"
        )
      )
  }

  private def settingsObstacle(conf: SQLConf): Option[String] =
    Try(new ParquetOptions(write.options, conf).compressionCodecClassName).fold(
      _ => Some("its codec is unknown"),
      codec => {
        val hadoop = write.session.sessionState.newHadoopConfWithOptions(write.options)
        new ParquetSettings(hadoop, codec).obstacle
      }
    )
}

private[spark] object WriteRule {
  private val Shredding = "spark.sql.variant.writeShredding.enabled"

  val Kind: OperatorKind = OperatorKind("write", classOf[WriteFilesExec]) {
    case write: WriteFilesExec => new WriteRule(write)
  }
}

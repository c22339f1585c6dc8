package firesteel.spark.sources

import scala.collection.mutable

import firesteel.spark.common.Obstacles.when
import firesteel.spark.common.SparkLine
import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeReference, Expression}
import org.apache.spark.sql.execution.FileSourceScanExec
import org.apache.spark.sql.execution.datasources.{FilePartition, HadoopFsRelation}
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec
import org.apache.spark.sql.execution.datasources.v2.parquet.ParquetScan

/** Spark's second Parquet source, in terms of its first. */
private[spark] object ParquetV2 {
  def obstacle(node: BatchScanExec, scan: ParquetScan): Option[String] =
    when(scan.pushedAggregate.isDefined, "Spark answers its aggregate from the files' footers")
      .orElse(when(node.runtimeFilters.nonEmpty, "it has runtime filters"))
      .orElse(when(SparkLine.extractsVariants(scan), "it extracts fields of a VARIANT"))

  /** It has all partition columns, of which `node` may have only some. */
  def asV1(node: BatchScanExec, scan: ParquetScan): FileSourceScanExec = {
    val options = mutable.Map.empty[String, String]
    scan.options.asCaseSensitiveMap.forEach((key, value) => options(key) = value)
    val partitionSchema = scan.fileIndex.partitionSchema
    val relation = HadoopFsRelation(
      scan.fileIndex,
      partitionSchema,
      scan.dataSchema,
      bucketSpec = None,
      new ParquetFileFormat,
      options.toMap
    )(scan.sparkSession)

    val (stored, partitions) = node.output.splitAt(scan.readDataSchema.length)
    def named(name: String, among: Seq[Attribute]) =
      among.find(it => node.conf.resolver(it.name, name))
    val output = stored ++ partitionSchema.map { field =>
      named(field.name, partitions).getOrElse(AttributeReference(field.name, field.dataType)())
    }
    val partitionFilters = scan.partitionFilters.map(_.transform { case column: Attribute =>
      named(column.name, output.drop(stored.length)).getOrElse(column)
    })
    // A filter on a struct that has since been pruned counts its fields otherwise.
    def isCurrent(filter: Expression) = filter.references.forall { column =>
      stored.exists(it => it.exprId == column.exprId && it.dataType == column.dataType)
    }
    val dataFilters = scan.dataFilters.filter(isCurrent)
    ScanOfLine.fileScan(relation, output, scan.readDataSchema, partitionFilters, dataFilters)
  }

  /**
   * The splits of `node`, which sorts files by size only within each folder. They get the values of
   * all partition columns from the first source's splits, `ofV1`.
   */
  def splits(node: BatchScanExec, ofV1: Seq[FilePartition]): Seq[FilePartition] = {
    val values = ofV1.flatMap(_.files).map(file => file.filePath -> file.partitionValues).toMap
    node.batch.planInputPartitions().toIndexedSeq.map(_.asInstanceOf[FilePartition]).map { split =>
      split
        .copy(files = split.files.map(file => file.copy(partitionValues = values(file.filePath))))
    }
  }
}

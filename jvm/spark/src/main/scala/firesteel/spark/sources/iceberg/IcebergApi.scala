package firesteel.spark.sources.iceberg

import java.io.InputStream
import java.util.{Collection => JavaCollection, List => JavaList, Map => JavaMap, Set => JavaSet}

import scala.util.Try

import firesteel.spark.common.Library
import org.apache.hadoop.fs.{FileSystem, Path}
import org.apache.spark.sql.execution.datasources.v2.DataSourceRDDPartition

/** The members of Iceberg that a native scan uses. */
private final class IcebergApi(library: Library) {
  import IcebergApi._

  private def method[T](className: String, name: String, parameters: String*) =
    library.method[T](s"$Iceberg.$className", name, parameters: _*)

  val version: String = method[String]("IcebergBuild", "version").static()

  object scan {
    private val Name = "spark.source.SparkScan"
    val table = method[AnyRef](Name, "table")
    // From 1.11, only the builds for Spark 4.1 have the first name.
    val projection =
      Try(method[AnyRef](Name, "projection")).getOrElse(method[AnyRef](Name, "expectedSchema"))
    val taskGroups = method[JavaList[AnyRef]](Name, "taskGroups")
  }

  object table {
    val formatVersion = method[Int]("TableUtil", "formatVersion", "Table")
    val properties = method[JavaMap[String, String]]("Table", "properties")
    val metadataTable: Class[_] = library.load(s"$Iceberg.BaseMetadataTable")
  }

  object task {
    val ofGroup = method[JavaCollection[AnyRef]]("ScanTaskGroup", "tasks")
    val file = method[AnyRef]("FileScanTask", "file")
    val start = method[Long]("FileScanTask", "start")
    val length = method[Long]("FileScanTask", "length")
    val deletes = method[JavaList[AnyRef]]("FileScanTask", "deletes")
    val fileScanTask: Class[_] = library.load(s"$Iceberg.FileScanTask")
  }

  object file {
    val location = method[String]("ContentFile", "location")
    val format = method[Enum[_]]("ContentFile", "format")
    val content = method[Enum[_]]("ContentFile", "content")
    val keyMetadata = method[AnyRef]("ContentFile", "keyMetadata")
  }

  object types {
    private val Field = "types.Types$NestedField"
    val columns = method[JavaList[AnyRef]]("Schema", "columns")
    val fields = method[JavaList[AnyRef]]("types.Type$NestedType", "fields")
    val isNested = method[Boolean]("types.Type", "isNestedType")
    val kind = method[Enum[_]]("types.Type", "typeId")
    val id = method[Int](Field, "fieldId")
    val name = method[String](Field, "name")
    val typeOf = method[AnyRef](Field, "type")
    val isRequired = method[Boolean](Field, "isRequired")
    val initialDefault = method[AnyRef](Field, "initialDefault")
    val toSpark = method[AnyRef]("spark.SparkUtil", "internalToSpark", "Type", "Object")
  }

  object nameMapping {
    val parse = method[AnyRef]("mapping.NameMappingParser", "fromJson", "String")
    val find = method[AnyRef]("mapping.NameMapping", "find", "int")
    val names = method[JavaSet[String]]("mapping.MappedField", "names")
  }

  /** Iceberg's own reader of a partition, which knows its `FileIO` and the cache of deletes. */
  object reader {
    private val Name = "spark.source.BaseReader"
    val create = library.constructor(s"$Iceberg.spark.source.RowDataReader", "SparkInputPartition")
    val taskGroup = method[AnyRef]("spark.source.SparkInputPartition", "taskGroup")
    val table = method[AnyRef](Name, "table")
    val projection = method[AnyRef](Name, "expectedSchema")
    val counter = method[AnyRef](Name, "counter")
    val inputFile = method[AnyRef](Name, "getInputFile", "String")
    val constants =
      method[JavaMap[Integer, AnyRef]](Name, "constantsMap", "ContentScanTask", "Schema")
    val deleteFilter = library.constructor(
      s"$Iceberg.$Name$$SparkDeleteFilter",
      "BaseReader",
      "String",
      "List",
      "DeleteCounter",
      "boolean"
    )
    val deletedRows = method[AnyRef]("data.DeleteFilter", "deletedRowPositions")
    val forEachRow = method[AnyRef]("deletes.PositionDeleteIndex", "forEach", "LongConsumer")
  }

  object io {
    val length = method[Long]("io.InputFile", "getLength")
    val newStream = method[InputStream]("io.InputFile", "newStream")
    val seek = method[AnyRef]("io.SeekableInputStream", "seek", "long")
    val readRange = method[AnyRef]("io.RangeReadable", "readFully", "long", "byte[]")
    val rangeReadable: Class[_] = library.load(s"$Iceberg.io.RangeReadable")
    val hadoopFile: Class[_] = library.load(s"$Iceberg.hadoop.HadoopInputFile")
    val fileSystem = method[FileSystem]("hadoop.HadoopInputFile", "getFileSystem")
    val path = method[Path]("hadoop.HadoopInputFile", "getPath")
  }

  /** Spark's own member, which later lines lack. */
  val partitionsOfTask =
    library.method[Seq[AnyRef]](classOf[DataSourceRDDPartition].getName, "inputPartitions")

  // Scala makes an object when it is first used, and a missing member must show now.
  locally(Seq[AnyRef](scan, table, task, file, types, nameMapping, reader, io))
}

private object IcebergApi {
  private val Iceberg = "org.apache.iceberg"

  val SourcePackage = s"$Iceberg.spark.source."

  private val cache = new Library.Cache("Iceberg", new IcebergApi(_))

  /** `member` is any of Iceberg's objects. */
  def find(member: AnyRef): Either[String, IcebergApi] = cache.get(member.getClass)

  /** Once planning has found it. */
  def of(member: AnyRef): IcebergApi =
    find(member).fold(reason => throw new IllegalStateException(reason), identity)

  def listOf[T](items: JavaCollection[T]): List[T] = {
    val list = List.newBuilder[T]
    items.forEach(item => list += item)
    list.result()
  }
}

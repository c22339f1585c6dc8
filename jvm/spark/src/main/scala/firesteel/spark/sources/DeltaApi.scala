package firesteel.spark.sources

import firesteel.spark.common.Library
import org.apache.spark.sql.execution.datasources.FileFormat
import org.apache.spark.sql.types.StructType

/** The members of Delta Lake that a native scan uses. */
private final class DeltaApi(library: Library) {
  import DeltaApi._
  import library.{method, module}

  private val Descriptor = s"$Delta.actions.DeletionVectorDescriptor"
  private val Store = s"$Delta.storage.dv.DeletionVectorStore$$"
  private val Stored = s"$Delta.deletionvectors.StoredBitmap"

  val version: String = method[String]("io.delta.package$", "VERSION")(module("io.delta.package$"))

  val protocol = method[AnyRef](Format, "protocol")
  val tablePath = method[Option[String]](Format, "tablePath")
  val optimizationsEnabled = method[Boolean](Format, "optimizationsEnabled")
  val physicalSchema = method[StructType](Format, "prepareSchemaForRead", "StructType")
  val readerFeatures = method[Set[String]](s"$Delta.actions.Protocol", "readerFeatureNames")

  val parseDescriptor = method[AnyRef](Descriptor, "deserializeFromBase64", "String")
  val storedBitmap = method[AnyRef](Stored, "create", "DeletionVectorDescriptor", "Path")
  val loadBitmap = method[AnyRef](Stored, "load", "DeletionVectorStore")
  val stores: AnyRef = module(Store)
  val createStore = method[AnyRef](Store, "createInstance", "Configuration")
  val forEachRow =
    method[AnyRef](s"$Delta.deletionvectors.RoaringBitmapArray", "forEach", "Function1")
}

private object DeltaApi {
  private val Delta = "org.apache.spark.sql.delta"

  val Format = s"$Delta.DeltaParquetFileFormat"

  private val cache = new Library.Cache("Delta Lake", new DeltaApi(_))

  def of(format: FileFormat): Either[String, DeltaApi] = cache.get(format.getClass)
}

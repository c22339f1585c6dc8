package firesteel.spark.sinks

import scala.util.Try

import firesteel.plan.{Codec, LeafSettings, WriteParquet}
import firesteel.spark.common.Obstacles.when
import org.apache.hadoop.conf.Configuration
import org.apache.parquet.schema.MessageType

/** parquet-java's settings for a write, as native code honours them. docs/writes.md has the list. */
private final class ParquetSettings(conf: Configuration, codecName: String) {
  import ParquetSettings._

  def obstacle: Option[String] = {
    val keys = conf.getPropsWithPrefix("parquet.").keySet.toArray(Array.empty[String]).sorted
    def isDefault(key: String) =
      OnlyDefaults.get(key).exists(_(conf.getTrimmed(s"parquet.$key").toLowerCase))
    def isKnown(key: String) = Honoured(key.takeWhile(_ != '#')) || isDefault(key) ||
      NotOfWriter.exists(key.startsWith)
    def isSound =
      Try(common).isSuccess && Try(keys.flatMap(_.split("#", 2).drop(1)).foreach(leaf)).isSuccess
    when(!Codecs.contains(codecName), s"it compresses with $codecName")
      .orElse(keys.find(!isKnown(_)).map(key => s"parquet.$key is set"))
      .orElse(Some(ZlibLevel).filter(codecName == "GZIP" && conf.get(_) != null).map(_ + " is set"))
      .orElse(when(!isSound, "one of Parquet's settings has an unusual value"))
  }

  def rowGroupBytes: Long = positive("block.size", 128L << 20)

  def describe(schema: MessageType): WriteParquet.Builder = {
    val message = common
    schema.getPaths.forEach(path => message.addLeaves(leaf(path.mkString("."))))
    message
  }

  private def common: WriteParquet.Builder = {
    def size(key: String, default: Long) = Math.toIntExact(positive(key, default))
    val level = conf.getInt("parquet.compression.codec.zstd.level", 3)
    require(level >= 1 && level <= 22)
    leaf("")
    WriteParquet.newBuilder
      .setCodec(Codecs(codecName))
      .setCodecLevel(level)
      .setRowGroupBytes(rowGroupBytes)
      .setRowGroupRows(positive("block.row.count.limit", Int.MaxValue.toLong))
      .setPageBytes(size("page.size", 1L << 20))
      .setPageRows(size("page.row.count.limit", 20000))
      .setDictionaryBytes(size("dictionary.page.size", 1L << 20))
      .setIndexBoundBytes(size("columnindex.truncate.length", 64))
  }

  private def leaf(path: String): LeafSettings.Builder = {
    def isOn(key: String, default: Boolean) =
      conf.getBoolean(s"parquet.$key#$path", conf.getBoolean(s"parquet.$key", default))
    val settings = LeafSettings.newBuilder.setMayUseDictionary(isOn("enable.dictionary", true))
    val expected = s"bloom.filter.expected.ndv#$path"
    // An expected number of values asks for a filter too.
    val isAsked = conf.get(s"parquet.$expected") != null
    if (isOn("bloom.filter.enabled", false) || (isAsked && isOn("bloom.filter.enabled", true))) {
      val error = conf.getDouble(s"parquet.bloom.filter.fpp#$path", 0.01)
      require(error >= 0.001 && error < 1)
      settings
        .setBloomFilterError(error)
        .setBloomFilterValues(positive(expected, BloomFilterValues).min(BloomFilterValues))
    }
    settings
  }

  private def positive(key: String, default: Long): Long = {
    val value = conf.getLong(s"parquet.$key", default)
    require(value > 0)
    value
  }
}

private object ParquetSettings {
  private val Codecs = Map(
    "UNCOMPRESSED" -> Codec.CODEC_UNCOMPRESSED,
    "SNAPPY" -> Codec.CODEC_SNAPPY,
    "GZIP" -> Codec.CODEC_GZIP,
    "ZSTD" -> Codec.CODEC_ZSTD,
    "LZ4_RAW" -> Codec.CODEC_LZ4_RAW
  )

  private val ZlibLevel = "zlib.compress.level"

  /** These fill 1 MiB, which is the most that parquet-java gives a filter. */
  private val BloomFilterValues = 850000L

  private val Honoured = Set(
    "compression",
    "compression.codec.zstd.level",
    "block.size",
    "block.row.count.limit",
    "page.size",
    "page.row.count.limit",
    "enable.dictionary",
    "dictionary.page.size",
    "columnindex.truncate.length",
    "bloom.filter.enabled",
    "bloom.filter.expected.ndv",
    "bloom.filter.fpp"
  )

  /** The values that ask for what native code does anyway. */
  private val OnlyDefaults = Map(
    "writer.version" -> Set("v1", "parquet_1_0"),
    "page.write-checksum.enabled" -> Set("false")
  )

  /** The starts of settings for readers and committers. */
  private val NotOfWriter = Seq(
    "filter.",
    "read.",
    "private.read.",
    "page.verify-checksum.",
    "hadoop.vectored.",
    "summary.",
    "enable.summary-metadata"
  )
}

package firesteel.spark.sources

import java.nio.ByteBuffer
import java.util.Locale

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.io.compress.CompressionCodecFactory
import org.apache.hadoop.mapreduce.lib.input.LineRecordReader
import org.apache.spark.sql.execution.datasources.{HadoopFileLinesReader, PartitionedFile}

/** Spark's reader of lines, for the splits whose lines are not simply in their bytes. */
private final class HadoopLines(separator: Option[Array[Byte]], conf: Configuration)
    extends AutoCloseable {
  private lazy val codecs = new CompressionCodecFactory(conf)
  private var reader: Option[HadoopFileLinesReader] = None

  def isNeededFor(split: PartitionedFile): Boolean = {
    val name = split.toPath.getName.toLowerCase(Locale.ROOT)
    separator.isDefined || conf.get(LineRecordReader.MAX_LINE_LENGTH) != null ||
    codecs.getCodec(split.toPath) != null || HadoopLines.Suffixes.exists(name.endsWith)
  }

  /** Each is valid until the next call of `hasNext`. */
  def open(split: PartitionedFile): Iterator[ByteBuffer] = {
    reader = Some(new HadoopFileLinesReader(split, separator, conf))
    reader.get.map(line => ByteBuffer.wrap(line.getBytes, 0, line.getLength))
  }

  /** Closes the open split, if there is one. */
  override def close(): Unit =
    try reader.foreach(_.close())
    finally reader = None
}

private object HadoopLines {

  /** From 4.1, Spark knows these beside Hadoop's, and in any case. */
  private val Suffixes = Seq(".gzip", ".zstd", ".gz", ".zst", ".bz2", ".lz4", ".snappy", ".deflate")
}

package firesteel.spark.io

import java.util.concurrent.ExecutionException

import scala.util.Try

import org.apache.hadoop.fs.{FileSystem, FSDataInputStream, Path}
import org.apache.hadoop.io.IOUtils

/**
 * Reads ranges of one file from any number of threads. Most stores' streams serve one request at a
 * time, so each concurrent read gets a stream of its own.
 */
private final class StreamPool(fileSystem: FileSystem, path: Path, val size: Long)
    extends AutoCloseable {
  private var idle = List.empty[FSDataInputStream]
  private var closed = false

  // Older versions of S3A make a HEAD request at each open, unless given their own status object.
  private lazy val s3Status = fileSystem.getFileStatus(path)

  def read(offset: Long, length: Int): Array[Byte] = {
    val bytes = new Array[Byte](length)
    val stream = takeIdle().getOrElse(openStream())
    var reusable = false
    try {
      stream.readFully(offset, bytes, 0, length)
      reusable = true
    } finally if (!(reusable && keep(stream))) IOUtils.closeStream(stream)
    bytes
  }

  /** Streams in use are closed as their reads end. */
  override def close(): Unit = {
    val unused = synchronized {
      closed = true
      try idle
      finally idle = Nil
    }
    unused.foreach(IOUtils.closeStream)
  }

  private def takeIdle(): Option[FSDataInputStream] = synchronized {
    val stream = idle.headOption
    idle = idle.drop(1)
    stream
  }

  private def keep(stream: FSDataInputStream): Boolean = synchronized {
    if (!closed) idle ::= stream
    !closed
  }

  // Elsewhere `openFile` gains little, and it bypasses the `open` of a FilterFileSystem.
  private def openStream(): FSDataInputStream =
    if (StreamPool.isS3A(fileSystem.getClass)) openS3Object() else fileSystem.open(path)

  /** The random policy makes a read ask for its range, not for the rest of the object. */
  private def openS3Object(): FSDataInputStream = {
    val builder = fileSystem.openFile(path)
    if (StreamPool.hasStandardOpenOptions) {
      builder.opt("fs.option.openfile.read.policy", "random")
      builder.opt("fs.option.openfile.length", size.toString)
    } else {
      builder.opt("fs.s3a.experimental.input.fadvise", "random")
      builder.withFileStatus(s3Status)
    }
    try builder.build().get()
    catch { case failed: ExecutionException => throw failed.getCause }
  }
}

private object StreamPool {

  /** True from Hadoop 3.3.5. */
  private val hasStandardOpenOptions = Try {
    classOf[FileSystem].getClassLoader.loadClass("org.apache.hadoop.fs.Options$OpenFileOptions")
  }.isSuccess

  private def isS3A(fileSystem: Class[_]): Boolean =
    fileSystem != null &&
      (fileSystem.getName == "org.apache.hadoop.fs.s3a.S3AFileSystem" ||
        isS3A(fileSystem.getSuperclass))
}

package firesteel.spark.io

import java.nio.ByteBuffer

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path
import org.apache.spark.TaskContext

/** An open file. One thread at a time may call it. */
trait InputFile extends AutoCloseable {
  def size: Long

  /** Whether reads are so cheap that reading ahead gains nothing. */
  def isLocal: Boolean

  /** Fills `target` from `offset`. */
  def read(offset: Long, target: ByteBuffer): Unit

  def prefetch(offset: Long, length: Int): Unit = ()

  def cancelPrefetch(offset: Long): Unit = ()
}

object InputFile {

  /** Opens `path`, which had `listedSize` bytes when Spark listed it. */
  def open(
      path: Path,
      listedSize: Long,
      conf: Configuration,
      readAhead: ReadAheadPool,
      task: TaskContext
  ): InputFile = {
    val fileSystem = path.getFileSystem(conf)
    LocalFile
      .open(fileSystem, path)
      .getOrElse(new RemoteFile(new StreamPool(fileSystem, path, listedSize), readAhead, task))
  }
}

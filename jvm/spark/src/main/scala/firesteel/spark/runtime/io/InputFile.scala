package firesteel.spark.runtime.io

import java.io.IOException
import java.nio.ByteBuffer

import scala.annotation.nowarn

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.{FileSystem, Path}
import org.apache.spark.TaskContext

/** A file was overwritten while a split of it was being read. `cause` may be null. */
final class FileChangedException(cause: Throwable)
    extends IOException("The file changed while it was being read", cause)

/** One version of a file, open. One thread at a time may call it. */
abstract class InputFile extends AutoCloseable {
  private var reads = 0L

  protected def version: FileVersion

  /** Whether the store refuses to give an open file the bytes of another version. */
  protected def isPinned: Boolean = false

  protected def fill(offset: Long, target: ByteBuffer): Unit

  /** Whether reads are so cheap that reading ahead gains nothing. */
  def isLocal: Boolean

  /** Whether the path now names another version. */
  def isReplaced: Boolean = version.isReplaced

  def prefetch(offset: Long, length: Int): Unit = ()

  def cancelPrefetch(offset: Long): Unit = ()

  final def size: Long = version.size

  /** Fills `target` from `offset`. */
  final def read(offset: Long, target: ByteBuffer): Unit = {
    val isFirstAtEnd = reads == 0 && offset + target.remaining == size
    fill(offset, target)
    if (isFirstAtEnd) version.rememberEnd(target)
    reads += 1
  }

  /**
   * Throws if the reads so far may have mixed two versions. They have not where an open file
   * outlives its name, as it does when another is renamed over it.
   */
  final def checkOneVersion(): Unit = if (reads > 1 && !isPinned && isReplaced) {
    val isIntact =
      try version.endsAsBefore((offset, bytes) => fill(offset, ByteBuffer.wrap(bytes)))
      catch { case failure: IOException => throw new FileChangedException(failure) }
    if (!isIntact) throw new FileChangedException(null)
  }
}

object InputFile {

  @nowarn("cat=deprecation") // Spark reads these statistics and not their successors.
  private val statistics = FileSystem.getStatistics("firesteel", classOf[FileSystem])

  /**
   * Counts bytes that Hadoop has not seen this thread read. A scan of Spark's in the same task
   * overwrites the task's input metrics with the thread's count.
   */
  private[io] def countOnThisThread(bytes: Int): Unit = statistics.incrementBytesRead(bytes.toLong)

  /** Opens the version that `path` names now, which need not be the one that Spark listed. */
  def open(
      path: Path,
      conf: Configuration,
      readAhead: ReadAheadPool,
      task: TaskContext
  ): InputFile = open(path.getFileSystem(conf), path, readAhead, task)

  def open(
      fileSystem: FileSystem,
      path: Path,
      readAhead: ReadAheadPool,
      task: TaskContext
  ): InputFile =
    LocalFile.open(fileSystem, path).getOrElse {
      RemoteFile.open(fileSystem, readAhead, task)(StoreReader.open(fileSystem, path))
    }

  def open(file: TableFile, readAhead: ReadAheadPool, task: TaskContext): InputFile =
    RemoteFile.open(file.client, readAhead, task)(StoreReader.of(file))
}

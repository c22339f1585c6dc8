package firesteel.spark.runtime.io

import java.io.FileNotFoundException
import java.nio.{Buffer, ByteBuffer}
import java.util.Arrays

import org.apache.hadoop.fs.{EtagSource, FileStatus, FileSystem, Path}

/**
 * Tells what `path` holds now from what it may hold later: by its status, and by its last bytes,
 * since a copy can keep a file's time. In a Parquet file those bytes are the footer.
 */
private[io] final class FileVersion private (val path: Path, currentStatus: () => FileStatus) {
  import FileVersion._

  def this(fileSystem: FileSystem, path: Path) = this(path, () => fileSystem.getFileStatus(path))

  val status: FileStatus = currentStatus()

  @volatile private var end = Option.empty[Array[Byte]]

  def size: Long = status.getLen

  def hasEtag: Boolean = etagOf(status).exists(_.nonEmpty)

  /** A file that is gone has not been replaced. */
  def isReplaced: Boolean =
    try identityOf(currentStatus()) != identityOf(status)
    catch { case _: FileNotFoundException => false }

  /** `filled` ends with the file's last byte. */
  def rememberEnd(filled: ByteBuffer): Unit = {
    val bytes = new Array[Byte](math.min(filled.position(), EndBytes))
    val view = filled.duplicate()
    // Java 8 has this method only in the superclass.
    (view: Buffer).position(filled.position() - bytes.length)
    view.get(bytes)
    end = Some(bytes)
  }

  /** Whether `read`, which fills an array from an offset, finds the remembered bytes. */
  def endsAsBefore(read: (Long, Array[Byte]) => Unit): Boolean = end.exists { expected =>
    val found = new Array[Byte](expected.length)
    read(size - found.length, found)
    Arrays.equals(found, expected)
  }
}

private object FileVersion {
  private val EndBytes = 8 << 10

  /** Of a file that is never written again. */
  def immutable(size: Long): FileVersion = {
    val status = new FileStatus(size, false, 0, 0, 0, null)
    new FileVersion(status.getPath, () => status)
  }

  private def identityOf(status: FileStatus): (Long, Long, Option[String]) =
    (status.getLen, status.getModificationTime, etagOf(status))

  private def etagOf(status: FileStatus): Option[String] = status match {
    case tagged: EtagSource => Option(tagged.getEtag)
    case _                  => None
  }
}

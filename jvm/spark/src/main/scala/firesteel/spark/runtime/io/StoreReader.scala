package firesteel.spark.runtime.io

import java.io.InputStream
import java.util.concurrent.ExecutionException
import java.util.concurrent.atomic.AtomicBoolean

import scala.util.Try
import scala.util.control.NonFatal

import org.apache.hadoop.fs.{FileSystem, FSDataInputStream, FutureDataInputStreamBuilder, Path}
import org.apache.hadoop.io.IOUtils
import org.slf4j.LoggerFactory

/** A way to a file's bytes for one request at a time. */
private trait Lane {

  /** Fills `target` from `offset`. */
  def read(offset: Long, target: Array[Byte]): Unit
}

/** Reads one version of a file, in the way that suits its store. Any thread may call it. */
private sealed abstract class StoreReader extends Lane with AutoCloseable {
  def version: FileVersion

  /** Whether the store refuses a request once the file has changed. */
  def isPinned: Boolean

  /** How many threads can usefully read at once. */
  def maxLanes: Int = Int.MaxValue

  /** Runs `work` if a lane can be had, and `isWanted` still holds once that has taken its time. */
  def withLane(isWanted: () => Boolean)(work: Lane => Unit): Unit = work(this)
}

private[io] object StoreReader {
  private val log = LoggerFactory.getLogger(classOf[StoreReader])

  private val S3A = "org.apache.hadoop.fs.s3a.S3AFileSystem"
  private val S3AStream = "org.apache.hadoop.fs.s3a.S3AInputStream"
  private val S3AAnalyticsStream = "org.apache.hadoop.fs.s3a.impl.streams.AnalyticsStream"
  private val S3APrefetchingStream = "org.apache.hadoop.fs.s3a.prefetch.S3APrefetchingInputStream"
  private val Abfs = "org.apache.hadoop.fs.azurebfs.AzureBlobFileSystem"
  private val AbfsStream = "org.apache.hadoop.fs.azurebfs.services.AbfsInputStream"
  private val HdfsStream = "org.apache.hadoop.hdfs.client.HdfsDataInputStream"

  /** The size of the client's pool of connections, if it is known to have one. */
  def connectionLimit(client: AnyRef): Option[Int] = client match {
    case fileSystem: FileSystem if isA(fileSystem, S3A) =>
      Try(fileSystem.getConf.getTrimmed("fs.s3a.connection.maximum").toInt).toOption
    case _ => None
  }

  // Elsewhere `openFile` gains little, and it bypasses the `open` of a FilterFileSystem.
  def open(fileSystem: FileSystem, path: Path): StoreReader = {
    val version = new FileVersion(fileSystem, path)
    if (isA(fileSystem, S3A)) openS3A(fileSystem, version)
    else if (isA(fileSystem, Abfs)) openAbfs(fileSystem, version)
    else byStream(fileSystem.open(path), fileSystem, version)
  }

  def of(file: TableFile): StoreReader = new StoreReader {
    override val version: FileVersion = FileVersion.immutable(file.size)

    override def isPinned: Boolean = true

    override def maxLanes: Int = if (file.servesRanges) Int.MaxValue else 1

    override def read(offset: Long, target: Array[Byte]): Unit = file.read(offset, target)

    override def close(): Unit = file.close()
  }

  private def openS3A(fileSystem: FileSystem, version: FileVersion): StoreReader = {
    // With these, a read asks for exactly its range. Hadoop 3.3.4 knows only the last two.
    def openStream() = build(
      builderFor(fileSystem, version)
        .opt("fs.option.openfile.read.policy", "random")
        .opt("fs.s3a.experimental.input.fadvise", "random")
        .opt("fs.s3a.readahead.range", "0")
    )
    val stream = openStream()
    if (wraps(stream, S3AStream)) {
      stream.close()
      val conf = fileSystem.getConf
      val isPinned = version.hasEtag &&
        conf.getTrimmed("fs.s3a.change.detection.source", "etag") == "etag" &&
        Set("server", "client")(conf.getTrimmed("fs.s3a.change.detection.mode", "server"))
      new StreamForEachRequest(version, isPinned, () => openStream())
    } else byStream(stream, fileSystem, version)
  }

  private def openAbfs(fileSystem: FileSystem, version: FileVersion): StoreReader = {
    // A positioned read then asks for exactly its range, and takes no lock.
    val builder = builderFor(fileSystem, version).opt("fs.azure.buffered.pread.disable", "true")
    // The stream sends its ETag with each request, unless this is set, perhaps for one account.
    val lenient =
      fileSystem.getConf.getPropsWithPrefix("fs.azure.io.read.tolerate.concurrent.append")
    new OneStream(version, build(builder), isPinned = lenient.isEmpty, maxLanes = Int.MaxValue)
  }

  private def byStream(stream: FSDataInputStream, fileSystem: FileSystem, version: FileVersion) =
    if (wraps(stream, HdfsStream) || wraps(stream, S3AAnalyticsStream))
      new OneStream(version, stream, isPinned = false, maxLanes = Int.MaxValue)
    // These read ahead by themselves, and each further stream would fetch the same bytes.
    else if (wraps(stream, AbfsStream) || wraps(stream, S3APrefetchingStream))
      new OneStream(version, stream, isPinned = false, maxLanes = 1)
    else new StreamForEachLane(version, stream, fileSystem)

  /** The status spares the store a request, and holds the ETag that the stream will insist on. */
  private def builderFor(fileSystem: FileSystem, version: FileVersion) =
    fileSystem.openFile(version.status.getPath).withFileStatus(version.status)

  private def build(builder: FutureDataInputStreamBuilder): FSDataInputStream =
    try builder.build().get()
    catch { case failed: ExecutionException => throw failed.getCause }

  private def isA(instance: AnyRef, className: String): Boolean =
    StoreFailure.classNames(instance).contains(className)

  private def wraps(stream: InputStream, className: String): Boolean = stream match {
    case _ if isA(stream, className) => true
    case outer: FSDataInputStream    => wraps(outer.getWrappedStream, className)
    case _                           => false
  }

  /** For streams that cost nothing to open, and keep a connection until they are closed. */
  private final class StreamForEachRequest(
      override val version: FileVersion,
      override val isPinned: Boolean,
      openStream: () => FSDataInputStream
  ) extends StoreReader {
    override def read(offset: Long, target: Array[Byte]): Unit = {
      val stream = openStream()
      try stream.readFully(offset, target)
      finally IOUtils.closeStream(stream)
    }

    override def close(): Unit = ()
  }

  /** For a stream that serves all threads, and keeps no connection between positioned reads. */
  private final class OneStream(
      override val version: FileVersion,
      stream: FSDataInputStream,
      override val isPinned: Boolean,
      override val maxLanes: Int
  ) extends StoreReader {
    private val shared = new SharedStream(stream)

    override def read(offset: Long, target: Array[Byte]): Unit =
      shared.use(_.readFully(offset, target))

    override def close(): Unit = shared.close()
  }

  /**
   * For any other store, whose streams may serve one request at a time and keep a connection. One
   * stays open, as in Spark. More are opened by path while there is work for them, and each is used
   * only if it shows the version of the first.
   */
  private final class StreamForEachLane(
      override val version: FileVersion,
      stream: FSDataInputStream,
      fileSystem: FileSystem
  ) extends StoreReader {
    private val first = new SharedStream(stream)
    private val firstIsTaken = new AtomicBoolean
    @volatile private var mayOpenMore = true

    override def isPinned: Boolean = false

    override def maxLanes: Int = if (mayOpenMore) StreamForEachLane.MaxStreams else 1

    override def read(offset: Long, target: Array[Byte]): Unit =
      first.useAlone(readAndUnbuffer(_, offset, target))

    override def withLane(isWanted: () => Boolean)(work: Lane => Unit): Unit =
      if (firstIsTaken.compareAndSet(false, true)) {
        try work(this)
        finally firstIsTaken.set(false)
      } else {
        var another: FSDataInputStream = null
        try {
          another = fileSystem.open(version.path)
          val lane: Lane = readAndUnbuffer(another, _, _)
          if (isWanted()) {
            // In this order, because some streams choose their version at the first read.
            if (version.endsAsBefore(lane.read) && !version.isReplaced) work(lane)
            else mayOpenMore = false
          }
        } catch {
          case NonFatal(failure) =>
            mayOpenMore = false
            log.info(s"Opening no more streams of ${version.path}: $failure")
        } finally IOUtils.closeStream(another)
      }

    override def close(): Unit = first.close()

    private def readAndUnbuffer(in: FSDataInputStream, offset: Long, target: Array[Byte]): Unit = {
      in.readFully(offset, target)
      if (in.hasCapability("in:unbuffer")) in.unbuffer()
    }
  }

  private object StreamForEachLane {
    private val MaxStreams = 16
  }
}

package firesteel.spark.sources

import java.io.FileNotFoundException
import java.nio.ByteBuffer

import scala.util.control.NonFatal

import firesteel.plan.{Split, TableSplit}
import firesteel.shim.FiresteelException
import firesteel.spark.runtime.SplitReader
import firesteel.spark.runtime.io.{FileChangedException, InputFile, ReadAheadPool}
import org.apache.spark.TaskContext
import org.apache.spark.sql.execution.datasources.PartitionedFile
import org.apache.spark.sql.firesteel.SparkInternals
import org.slf4j.LoggerFactory

/** Hands a task's splits to its fragment one by one, and does for each what `FileScanRDD` does. */
private final class SplitFeed(
    input: FileInput,
    files: Array[PartitionedFile],
    readAhead: ReadAheadPool,
    task: TaskContext
) extends SplitReader {
  private val log = LoggerFactory.getLogger(getClass)
  private val remaining = files.iterator
  private var current: PartitionedFile = _
  private var opened: Option[InputFile] = None
  private var deletedRows: Option[TableSplit] = None
  private var hasRead = false
  private val hadoopLines =
    Some(input).filter(_.isText).map(it => new HadoopLines(it.lineSeparator, it.hadoopConf))

  /** The last exception that the file caused. Others, such as a kill, are never skipped. */
  private var fileFault: Throwable = _

  override def next(): Option[Split] = {
    finishFile()
    while (opened.isEmpty && remaining.hasNext) open(remaining.next())
    opened.map { file =>
      val split = Split.newBuilder
        .setPath(current.urlEncodedPath)
        .setFileSize(file.size)
        .setStart(current.start)
        .setLength(current.length)
        .setIsLocal(file.isLocal)
        .setGivesLines(hadoopLines.exists(_.isNeededFor(current)))
      deletedRows.foreach(split.setTable)
      input.constantsOf(current).foldLeft(split)(_.addConstants(_)).build
    }
  }

  override def openPath: Option[String] = opened.map(_ => current.urlEncodedPath)

  override def read(offset: Long, target: ByteBuffer): Unit = {
    val length = target.remaining
    blamingFile(file.read(offset, target))
    hasRead = true
    SparkInternals.addBytesRead(task, length.toLong)
  }

  override def lines: Iterator[ByteBuffer] = {
    SparkInternals.addBytesRead(task, current.length)
    hadoopLines.get.open(current)
  }

  override def prefetch(offset: Long, length: Int): Unit = file.prefetch(offset, length)

  override def cancelPrefetch(offset: Long): Unit = opened.foreach(_.cancelPrefetch(offset))

  override def blamingFile[T](work: => T): T =
    try work
    catch {
      case NonFatal(fault) =>
        fileFault = fault
        throw fault
    }

  override def skipOrThrow(cause: Throwable): Unit = {
    val failure =
      try diagnose(cause)
      finally closeFile()
    val skip = failure.cause match {
      case _: FileNotFoundException => input.ignoreMissingFiles
      case _                        => input.ignoreCorruptFiles && failure.isCorruption
    }
    if (!skip) throw failure.toSparkError(current.urlEncodedPath, input)
    log.warn(s"Skipped the rest of $current: ${failure.explanation}")
  }

  override def close(): Unit = {
    SparkInternals.unsetInputFile()
    // A limit ends a task before its split ends.
    if (task.isInterrupted()) closeFile() else finishFile()
  }

  private def diagnose(cause: Throwable): ReadFailure = {
    // A kill can surface as an I/O error.
    SparkInternals.throwIfKilled(task)
    val failure = cause match {
      case _ if current == null => throw cause
      case native: FiresteelException =>
        ReadFailure.ofNative(native, input.requiredSchema, input.typeRemedy)
      case line: LineFailure       => ReadFailure.ofLine(line)
      case _ if cause eq fileFault => ofFileSystem(cause)
      case _                       => throw cause
    }
    if (failure.isCorruption) replacement(cause).getOrElse(failure) else failure
  }

  /** Two sound versions of a file look like one corrupt file. */
  private def replacement(cause: Throwable): Option[ReadFailure] =
    try opened.filter(_.isReplaced).map(_ => ofFileSystem(new FileChangedException(cause)))
    catch {
      case NonFatal(fault) =>
        SparkInternals.throwIfKilled(task)
        Some(ofFileSystem(fault)).filterNot(_.isCorruption)
    }

  private def ofFileSystem(cause: Throwable): ReadFailure =
    ReadFailure.ofFileSystem(cause, current.toPath, whileOpening = !hasRead)

  private def file: InputFile = opened.getOrElse(throw new IllegalStateException("No open split"))

  private def open(split: PartitionedFile): Unit = {
    SparkInternals.throwIfKilled(task)
    log.info(s"Reading $split")
    current = split
    hasRead = false
    SparkInternals.setInputFile(split.urlEncodedPath, split.start, split.length)
    try
      opened = Some(blamingFile {
        deletedRows = input.deletedRows(split)
        InputFile.open(split.toPath, input.hadoopConf, readAhead, task)
      })
    catch { case NonFatal(fault) => skipOrThrow(fault) }
  }

  /** A text file, such as a log, may grow while it is read. */
  private def finishFile(): Unit =
    try blamingFile(opened.filterNot(_ => input.isText).foreach(_.checkOneVersion()))
    catch { case NonFatal(fault) => skipOrThrow(fault) }
    finally closeFile()

  private def closeFile(): Unit =
    try Seq(opened, hadoopLines).flatten.foreach(_.close())
    finally opened = None
}

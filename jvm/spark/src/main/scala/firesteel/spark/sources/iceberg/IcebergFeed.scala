package firesteel.spark.sources.iceberg

import java.nio.ByteBuffer

import firesteel.plan.{Split, TableSplit}
import firesteel.spark.runtime.SplitReader
import firesteel.spark.runtime.io.{InputFile, ReadAheadPool}
import firesteel.spark.sources.RowPositions
import firesteel.spark.sources.iceberg.IcebergApi.listOf
import org.apache.spark.TaskContext
import org.apache.spark.sql.connector.read.InputPartition
import org.apache.spark.sql.firesteel.SparkInternals

/** Hands a task's splits of an Iceberg table to its fragment, one by one. */
private final class IcebergFeed(
    input: IcebergInput,
    partitions: List[InputPartition],
    readAhead: ReadAheadPool,
    task: TaskContext
) extends SplitReader {
  private lazy val api = IcebergApi.of(partitions.head)

  /** Each of Iceberg's tasks, with a reader of its partition. That reads no row, and holds no file. */
  private val remaining = partitions.iterator.flatMap { partition =>
    val reader = api.reader.create.static(partition)
    listOf(api.task.ofGroup(api.reader.taskGroup(partition))).map(reader -> _)
  }

  private var opened: Option[(String, InputFile)] = None

  override def next(): Option[Split] = {
    closeFile()
    if (remaining.hasNext) Some((open _).tupled(remaining.next())) else None
  }

  override def openPath: Option[String] = opened.map(_._1)

  override def read(offset: Long, target: ByteBuffer): Unit = {
    val length = target.remaining
    file.read(offset, target)
    SparkInternals.addBytesRead(task, length.toLong)
  }

  override def lines: Iterator[ByteBuffer] = throw new IllegalStateException("Not a text file")

  override def prefetch(offset: Long, length: Int): Unit = file.prefetch(offset, length)

  override def cancelPrefetch(offset: Long): Unit = opened.foreach(_._2.cancelPrefetch(offset))

  override def blamingFile[T](work: => T): T = work

  // Iceberg skips no file, whatever Spark's settings say.
  override def skipOrThrow(cause: Throwable): Unit = {
    closeFile()
    // A kill can surface as an I/O error.
    SparkInternals.throwIfKilled(task)
    throw cause
  }

  override def close(): Unit = {
    SparkInternals.unsetInputFile()
    closeFile()
  }

  private def open(reader: AnyRef, split: AnyRef): Split = {
    SparkInternals.throwIfKilled(task)
    val location = api.file.location(api.task.file(split))
    val (start, length) = (api.task.start(split), api.task.length(split))
    SparkInternals.setInputFile(location, start, length)
    val facts = factsOf(reader, split, location)
    val stored = api.reader.inputFile(reader, location)
    opened = Some(location -> IcebergFile.open(stored, api.reader.table(reader), readAhead, task))
    Split.newBuilder
      .setPath(location)
      .setFileSize(file.size)
      .setStart(start)
      .setLength(length)
      .setIsLocal(file.isLocal)
      .setTable(facts)
      .build
  }

  private def factsOf(reader: AnyRef, split: AnyRef, location: String): TableSplit.Builder = {
    val facts =
      input.withConstants(api.reader.constants(reader, split, api.reader.projection(reader)))
    val deletes = api.task.deletes(split)
    if (!deletes.isEmpty) {
      val counter = api.reader.counter(reader)
      val filter =
        api.reader.deleteFilter.static(reader, location, deletes, counter, Boolean.box(true))
      val rows = new RowPositions
      api.reader.forEachRow(api.reader.deletedRows(filter), rows)
      facts.setDeletedRows(rows.bytes)
    }
    facts
  }

  private def file: InputFile =
    opened.map(_._2).getOrElse(throw new IllegalStateException("No open split"))

  private def closeFile(): Unit =
    try opened.foreach(_._2.close())
    finally opened = None
}

package firesteel.spark.sources.iceberg

import java.io.InputStream

import firesteel.spark.runtime.io.{InputFile, ReadAheadPool, TableFile}
import org.apache.hadoop.io.IOUtils
import org.apache.spark.TaskContext

/** One of the `InputFile`s that a table's `FileIO` makes, which has that table's credentials. */
private final class IcebergFile(api: IcebergApi, file: AnyRef, override val client: AnyRef)
    extends TableFile {
  private lazy val shared: InputStream = api.io.newStream(file)

  override lazy val servesRanges: Boolean = api.io.rangeReadable.isInstance(shared)

  override def size: Long = api.io.length(file)

  override def read(offset: Long, target: Array[Byte]): Unit =
    if (servesRanges) {
      // Such a stream costs no request to open, and need not be safe for two threads.
      val stream = api.io.newStream(file)
      try api.io.readRange(stream, Long.box(offset), target)
      finally IOUtils.closeStream(stream)
    } else {
      shared.synchronized {
        api.io.seek(shared, Long.box(offset))
        IOUtils.readFully(shared, target, 0, target.length)
      }
    }

  override def close(): Unit = IOUtils.closeStream(shared)
}

private[iceberg] object IcebergFile {

  /** `file` is of `table`. One of Hadoop's is read as any other of its file system. */
  def open(file: AnyRef, table: AnyRef, readAhead: ReadAheadPool, task: TaskContext): InputFile = {
    val api = IcebergApi.of(table)
    if (file.getClass == api.io.hadoopFile)
      InputFile.open(api.io.fileSystem(file), api.io.path(file), readAhead, task)
    else InputFile.open(new IcebergFile(api, file, table), readAhead, task)
  }
}

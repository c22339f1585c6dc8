package firesteel.spark.sinks

import org.apache.hadoop.fs.{FSDataOutputStream, Path}
import org.apache.hadoop.mapreduce.TaskAttemptContext
import org.apache.spark.internal.io.FileCommitProtocol
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeReference}
import org.apache.spark.sql.connector.write.WriterCommitMessage
import org.apache.spark.sql.execution.datasources._
import org.apache.spark.sql.firesteel.{SparkInternals, WriteInternals}
import org.apache.spark.sql.types.{IntegerType, StructField, StructType}
import org.apache.spark.sql.vectorized.ColumnarBatch

/**
 * Has Spark's own task name, commit and abort the files that native code encodes.
 *
 * That task is given one row for each file, which holds the file's partition values and bucket, and
 * a limit of one row in a file. So it asks for the same files as it would for the real rows.
 */
private final class WriteTask(
    job: WriteJobDescription,
    committer: FileCommitProtocol,
    rowGroupBytes: Long
) extends Serializable {
  private val jobId = WriteInternals.newJobId()
  private val bucket = job.bucketSpec.map(_ => AttributeReference("bucket", IntegerType)())

  /** The last columns of a piece. */
  val keys: Seq[Attribute] = job.partitionColumns ++ bucket

  def run(pieces: Iterator[ColumnarBatch]): WriterCommitMessage = {
    val files = new EncodedFiles(pieces, keys.map(_.dataType))
    val ofFiles = new WriteJobDescription(
      job.uuid,
      job.serializableHadoopConf,
      new Writers(files),
      allColumns = keys,
      dataColumns = bucket.toList,
      job.partitionColumns,
      job.bucketSpec.map(_.copy(bucketIdExpression = bucket.get)),
      job.path,
      job.customPartitionLocations,
      maxRecordsPerFile = 1,
      job.timeZoneId,
      job.statsTrackers.map(new RowCounting(_, files))
    )
    WriteInternals.runTask(ofFiles, jobId, committer, files)
  }

  /** As parquet-java does, but for its buffer of 4 kB, which costs a system call each time. */
  private def create(file: Path, context: TaskAttemptContext): FSDataOutputStream = {
    val store = file.getFileSystem(context.getConfiguration)
    val (overwrite, bufferBytes) = (false, 256 << 10)
    val blockBytes = math.max(store.getDefaultBlockSize(file), rowGroupBytes)
    store.create(file, overwrite, bufferBytes, store.getDefaultReplication(file), blockBytes)
  }

  private final class Writers(files: EncodedFiles) extends OutputWriterFactory {
    override def getFileExtension(context: TaskAttemptContext): String =
      job.outputWriterFactory.getFileExtension(context)

    override def newInstance(
        file: String,
        keys: StructType,
        context: TaskAttemptContext
    ): OutputWriter =
      new OutputWriter {
        private var isWritten = false

        override def path(): String = file

        override def write(row: InternalRow): Unit = {
          isWritten = true
          SparkInternals.closing(create(new Path(file), context))(files.copyTo)
        }

        // An empty result keeps its schema in a file without rows.
        override def close(): Unit = if (!isWritten) {
          val schema = StructType(
            job.dataColumns.map(it => StructField(it.name, it.dataType, it.nullable))
          )
          job.outputWriterFactory.newInstance(file, schema, context).close()
        }
      }
  }
}

/** Tells Spark's `tracker`, which only counts rows, how many each file has. */
private final class RowCounting(tracker: WriteJobStatsTracker, files: EncodedFiles)
    extends WriteJobStatsTracker {

  override def processStats(stats: Seq[WriteTaskStats], jobCommitTime: Long): Unit =
    tracker.processStats(stats, jobCommitTime)

  override def newTaskInstance(): WriteTaskStatsTracker = new WriteTaskStatsTracker {
    private val counts = tracker.newTaskInstance()

    override def newPartition(values: InternalRow): Unit = counts.newPartition(values)

    override def newFile(path: String): Unit = counts.newFile(path)

    override def closeFile(path: String): Unit = counts.closeFile(path)

    override def newRow(path: String, row: InternalRow): Unit = {
      var left = files.rowCount
      while (left > 0) {
        counts.newRow(path, row)
        left -= 1
      }
    }

    override def getFinalStats(commitTime: Long): WriteTaskStats = counts.getFinalStats(commitTime)
  }
}

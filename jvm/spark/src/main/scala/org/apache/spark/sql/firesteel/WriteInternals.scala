package org.apache.spark.sql.firesteel

import java.util.Date

import org.apache.spark.TaskContext
import org.apache.spark.internal.io.{FileCommitProtocol, SparkHadoopWriterUtils}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.connector.write.WriterCommitMessage
import org.apache.spark.sql.execution.datasources.{FileFormatWriter, WriteJobDescription}

/** As [[SparkInternals]], for writing files. */
object WriteInternals {
  def newJobId(): String = SparkHadoopWriterUtils.createJobTrackerID(new Date)

  /** Spark's own task: it names a file for each writer that `rows` need, and commits or aborts. */
  def runTask(
      description: WriteJobDescription,
      jobId: String,
      committer: FileCommitProtocol,
      rows: Iterator[InternalRow]
  ): WriterCommitMessage = {
    val task = TaskContext.get()
    val attempt = task.taskAttemptId().toInt & Int.MaxValue
    FileFormatWriter
      .executeTask(
        description,
        jobId,
        task.stageId(),
        task.partitionId(),
        attempt,
        committer,
        rows,
        None
      )
  }
}

package firesteel.spark.runtime

import java.nio.ByteBuffer

import firesteel.plan.Split
import firesteel.spark.runtime.io.ReadAheadPool
import org.apache.spark.TaskContext
import org.apache.spark.sql.connector.read.InputPartition

/** The splits that a fragment's scan reads. It is made on the driver, and sent to each task. */
trait SplitSource extends Serializable {

  /** One for each task. Only the driver has them. */
  def partitions: Seq[InputPartition]

  def open(partition: InputPartition, readAhead: ReadAheadPool, task: TaskContext): SplitReader
}

/** One task's splits, of which one is open at a time. `Host` describes the calls that it answers. */
trait SplitReader extends AutoCloseable {

  /** Closes the open split, and opens the next. */
  def next(): Option[Split]

  def openPath: Option[String]

  def read(offset: Long, target: ByteBuffer): Unit

  /** Those of a split that gives lines. Each is valid until the next call of `hasNext`. */
  def lines: Iterator[ByteBuffer]

  def prefetch(offset: Long, length: Int): Unit

  def cancelPrefetch(offset: Long): Unit

  /** Runs `work`, whose failure counts as a fault of the current file. */
  def blamingFile[T](work: => T): T

  /** Returns if the settings say to skip the rest of the split, and throws Spark's error if not. */
  def skipOrThrow(cause: Throwable): Unit
}

package firesteel.spark.exec

import java.nio.ByteBuffer
import java.util.TimeZone

import firesteel.plan.Split
import firesteel.shim.Host
import firesteel.spark.memory.MemoryAccount
import firesteel.spark.scan.SplitFeed
import org.apache.spark.{TaskContext, TaskKilledException}
import org.apache.spark.sql.catalyst.util.RebaseDateTime
import org.apache.spark.sql.firesteel.SparkInternals

/** A Spark task, as its native fragment sees it. */
private final class TaskHost(task: TaskContext, splits: SplitFeed, memory: MemoryAccount)
    extends Host
    with AutoCloseable {
  @volatile private var cancelled = false

  /** Makes native code that is running on another thread return soon. */
  def cancel(): Unit = cancelled = true

  def countRecords(count: Int): Unit = SparkInternals.addRecordsRead(task, count.toLong)

  override def nextSplit(): Split = splits.next().orNull

  override def read(offset: Long, target: ByteBuffer): Unit = splits.read(offset, target)

  override def prefetch(offset: Long, length: Int): Unit = splits.prefetch(offset, length)

  override def cancelPrefetch(offset: Long): Unit = splits.cancelPrefetch(offset)

  override def splitFailed(cause: Throwable): Unit = splits.skipOrThrow(cause)

  override def checkCancelled(): Unit = {
    SparkInternals.throwIfKilled(task)
    if (cancelled) throw new TaskKilledException("the task has ended")
  }

  override def reserveMemory(bytes: Long): Unit = memory.reserve(bytes, splits.openPath)

  override def releaseMemory(bytes: Long): Unit = memory.release(bytes)

  override def rebaseDays(days: Array[Int]): Unit = splits.blamingFile {
    days.indices.foreach(i => days(i) = RebaseDateTime.rebaseJulianToGregorianDays(days(i)))
  }

  override def rebaseMicros(zoneOrNull: String, micros: Array[Long]): Unit = splits.blamingFile {
    val zone = Option(zoneOrNull).getOrElse(TimeZone.getDefault.getID)
    micros.indices.foreach { i =>
      micros(i) = RebaseDateTime.rebaseJulianToGregorianMicros(zone, micros(i))
    }
  }

  override def close(): Unit =
    try splits.close()
    finally memory.close()
}

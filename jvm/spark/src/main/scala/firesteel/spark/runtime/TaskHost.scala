package firesteel.spark.runtime

import java.nio.ByteBuffer
import java.util.TimeZone
import java.util.concurrent.ThreadLocalRandom

import scala.collection.mutable

import firesteel.plan.{FailureKind, Split}
import firesteel.shim.{Batch, FiresteelException, Host}
import firesteel.spark.expr.HostExpressions
import firesteel.spark.runtime.memory.MemoryAccount
import org.apache.spark.{SparkException, TaskContext, TaskKilledException}
import org.apache.spark.sql.catalyst.util.RebaseDateTime
import org.apache.spark.sql.firesteel.SparkInternals

/** A Spark task, as its native fragment sees it. */
private final class TaskHost(
    val task: TaskContext,
    partition: Int,
    scan: Option[SplitReader],
    inputs: IndexedSeq[Records],
    expressions: IndexedSeq[HostExpressions],
    memory: MemoryAccount
) extends Host
    with AutoCloseable {
  @volatile private var cancelled = false
  private var deferred = 0L
  private var lines: Records = _
  private val evaluators = mutable.LongMap.empty[HostEvaluator]

  val times = new TaskTimes(expressions.length)

  /** Makes native code that is running on another thread return soon. */
  def cancel(): Unit = cancelled = true

  def deferredRows: Long = deferred

  def noteProgress(): Unit = memory.noteProgress()

  /** `failure`, with the setting that would prevent it if there is one. */
  def explain(failure: FiresteelException): Throwable = failure.kind match {
    case FailureKind.FAILURE_KIND_OUT_OF_MEMORY => memory.exhausted(failure)
    case FailureKind.FAILURE_KIND_SPILL =>
      val remedy = "Make room in spark.local.dir, or set it to folders that have room. " +
        s"To spill less, raise ${memory.setting}."
      new SparkException(s"Firesteel could not spill: ${failure.getMessage}. $remedy", failure)
    case _ => failure
  }

  private def splits = scan.getOrElse(throw new IllegalStateException("The fragment has no scan"))

  override def nextSplit(): Split = {
    lines = new Records(splits.lines)
    splits.next().orNull
  }

  override def read(offset: Long, target: ByteBuffer): Unit = {
    splits.read(offset, target)
    noteProgress()
  }

  override def prefetch(offset: Long, length: Int): Unit = splits.prefetch(offset, length)

  override def cancelPrefetch(offset: Long): Unit = splits.cancelPrefetch(offset)

  override def splitFailed(cause: Throwable): Unit = splits.skipOrThrow(cause)

  override def checkCancelled(): Unit = {
    SparkInternals.throwIfKilled(task)
    if (cancelled) throw new TaskKilledException("the task has ended")
  }

  override def reserveMemory(bytes: Long): Unit =
    memory.reserve(bytes, scan.flatMap(_.openPath), () => checkCancelled())

  override def tryReserveMemory(bytes: Long): Boolean = memory.tryReserve(bytes)

  override def releaseMemory(bytes: Long): Unit = memory.release(bytes)

  override def keepSharedTable(id: Long, bytes: Long): Boolean = memory.keepTable(id, bytes)

  override def nextRecords(slot: Int, target: ByteBuffer): Int = {
    checkCancelled()
    noteProgress()
    // The protobuf reserves a negative slot for the lines of the open split.
    times.ofInput(
      if (slot < 0) splits.blamingFile(lines.fill(target)) else inputs(slot).fill(target)
    )
  }

  override def spillFolder(): String = {
    val folders = SparkInternals.localFolders
    folders(ThreadLocalRandom.current.nextInt(folders.length)).getPath
  }

  override def startEvaluation(id: Int, arguments: Batch): Unit = {
    deferred += arguments.rowCount
    def first = new HostEvaluator(expressions(id), partition, () => checkCancelled())
    times.ofExpression(id)(evaluators.getOrElseUpdate(id.toLong, first).start(arguments))
  }

  override def nextResults(id: Int, target: ByteBuffer): Int = {
    noteProgress()
    times.ofExpression(id)(evaluators(id.toLong).fill(target))
  }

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
    try {
      evaluators.values.foreach(_.close())
      scan.foreach(_.close())
    } finally memory.close()
}

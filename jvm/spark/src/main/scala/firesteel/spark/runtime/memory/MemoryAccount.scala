package firesteel.spark.runtime.memory

import firesteel.plan.MemoryLimits
import org.apache.spark.SparkException
import org.apache.spark.sql.firesteel.SparkInternals

/** One fragment's part of its task's memory, and the shared tables that it uses. */
final class MemoryAccount private[memory] (
    executor: ExecutorMemory,
    private[memory] val task: TaskMemory,
    private[memory] val attempt: Long,
    tableIds: Seq[Long]
) extends AutoCloseable {
  private var held = 0L

  /** The setting that gives more memory. */
  def setting: String = executor.size.setting

  def limits: MemoryLimits = executor.limitsOf(task)

  /** Tells tasks that wait for this one's memory that it is getting on. */
  def noteProgress(): Unit = task.noteProgress()

  /** It may wait, and calls `checkCancelled` meanwhile. `file` is the one being read. */
  def reserve(bytes: Long, file: => Option[String], checkCancelled: () => Unit): Unit = {
    if (!executor.budget.take(task, bytes, checkCancelled)) {
      val message = s"Firesteel needs $bytes more bytes of native memory" +
        file.fold(". ")(path => s" to read $path. ") +
        s"This task holds ${task.held} of the executor's ${executor.size.bytes} bytes. " +
        s"Raise $setting."
      throw unableToAcquire(bytes, message, null)
    }
    synchronized(held += bytes)
    // The budget has the last word. Spark's pool only learns of it, as far as it has room.
    task.offHeap.foreach(_.add(bytes))
  }

  def tryReserve(bytes: Long): Boolean = executor.budget.tryTake(task, bytes) && {
    synchronized(held += bytes)
    val isRefused = task.offHeap.exists(_.add(bytes) < bytes)
    if (isRefused) giveBack(bytes)
    !isRefused
  }

  def release(bytes: Long): Unit = executor.trimmer.noteFreed(giveBack(bytes))

  def keepTable(id: Long, bytes: Long): Boolean = executor.tables.keep(id, bytes)

  /** The error for memory that native code itself found it could not have. */
  def exhausted(cause: Throwable): SparkException = {
    val message = s"Firesteel ran out of native memory: ${cause.getMessage}. " +
      s"Check that $setting is large enough, and that the machine has that much to give."
    unableToAcquire(0, message, cause)
  }

  override def close(): Unit = {
    release(Long.MaxValue)
    executor.closed(this)
    tableIds.foreach(executor.tables.stopUsing)
  }

  private def giveBack(bytes: Long): Long = synchronized {
    // A batch can outlive its task, whose account is settled by then.
    val returned = math.min(bytes, held)
    held -= returned
    executor.budget.giveBack(task, returned)
    task.offHeap.foreach(_.lowerTo(task.held))
    returned
  }

  private def unableToAcquire(bytes: Long, message: String, cause: Throwable) =
    SparkInternals.exception(
      "UNABLE_TO_ACQUIRE_MEMORY",
      Map("requestedBytes" -> bytes.toString, "receivedBytes" -> "0"),
      s"[UNABLE_TO_ACQUIRE_MEMORY] $message",
      cause
    )
}

package firesteel.spark.memory

import org.apache.spark.sql.firesteel.SparkInternals

/** The memory that one fragment has taken from a pool. */
final class MemoryAccount(pool: MemoryPool) extends AutoCloseable {
  private var held = 0L

  /** `file` is the one being read, for the message. */
  def reserve(bytes: Long, file: => Option[String]): Unit = {
    if (!pool.tryTake(bytes)) {
      throw SparkInternals.exception(
        "UNABLE_TO_ACQUIRE_MEMORY",
        Map("requestedBytes" -> bytes.toString, "receivedBytes" -> "0"),
        s"[UNABLE_TO_ACQUIRE_MEMORY] Firesteel needs $bytes more bytes of native memory" +
          file.fold(". ")(path => s" to read $path. ") + pool.remedy,
        null
      )
    }
    synchronized(held += bytes)
  }

  def release(bytes: Long): Unit = synchronized {
    // A batch can outlive its task, whose account is settled by then.
    val returned = math.min(bytes, held)
    held -= returned
    if (returned > 0) pool.giveBack(returned)
  }

  override def close(): Unit = release(Long.MaxValue)
}

package firesteel.spark.runtime.memory

import java.util.concurrent.atomic.{AtomicBoolean, AtomicLong}

import firesteel.shim.NativeLibrary
import firesteel.spark.common.Timer

/**
 * Hands freed memory back to the operating system. The C library keeps it for the thread that freed
 * it, so the process would stay at the sum of all threads' peaks.
 */
private final class Trimmer(budgetBytes: Long, isIdle: () => Boolean) {
  private val IdleMillis = 1000L

  /** While tasks run, they would only fault the pages in again, so it is done seldom. */
  private val busyBytes = math.max(budgetBytes / 4, 16L << 20)
  private val freedBytes = new AtomicLong
  private val isCheckDue = new AtomicBoolean

  def noteFreed(bytes: Long): Unit =
    if (freedBytes.addAndGet(bytes) >= busyBytes && freedBytes.getAndSet(0) > 0) {
      Timer.after(0)(NativeLibrary.trim())
    }

  /** Trims soon, unless the executor has work again by then. */
  def noteIdle(): Unit = if (isCheckDue.compareAndSet(false, true)) {
    Timer.after(IdleMillis) {
      isCheckDue.set(false)
      if (isIdle()) NativeLibrary.trim()
    }
  }
}

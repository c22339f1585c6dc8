package firesteel.spark.runtime.memory

import java.util.concurrent.atomic.AtomicLong

import firesteel.shim.NativeLibrary
import org.apache.spark.memory.TaskMemoryManager

/**
 * One task's native memory. The variables change under the lock of its [[Budget]].
 *
 * @param mayOverdraw
 *   see [[ExecutorMemory.GivesWayKey]]
 */
private final class TaskMemory(
    offHeapManager: Option[TaskMemoryManager],
    val mayOverdraw: Boolean
) {

  /** Its name in native code. Spark's ids repeat when one JVM runs several applications. */
  val id: Long = TaskMemory.lastId.incrementAndGet()
  val offHeap: Option[OffHeapCharge] = offHeapManager.map(new OffHeapCharge(_, id))

  @volatile var held = 0L
  var isWaiting = false
  @volatile private var lastProgress = System.nanoTime

  /** Native code takes what another thread is spilling for something that cannot be spilled. */
  def whileNobodySpills[T](body: => T): T = synchronized(body)

  def spillableBytes: Long = whileNobodySpills(NativeLibrary.spillableBytes(id))

  def spill(bytes: Long): Long = whileNobodySpills(NativeLibrary.spill(id, bytes))

  def noteProgress(): Unit = lastProgress = System.nanoTime

  def nanosSinceProgress: Long = System.nanoTime - lastProgress
}

private object TaskMemory {
  private val lastId = new AtomicLong
}

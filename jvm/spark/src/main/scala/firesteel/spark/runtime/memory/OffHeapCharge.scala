package firesteel.spark.runtime.memory

import firesteel.shim.NativeLibrary
import org.apache.spark.memory.{MemoryConsumer, MemoryMode, TaskMemoryManager}

/**
 * What Spark's off-heap pool has given a task's native code. Any thread may lower it, so it has a
 * count of its own. Spark is never asked for memory under its lock.
 */
private final class OffHeapCharge(manager: TaskMemoryManager, nativeTask: Long)
    extends MemoryConsumer(manager, manager.pageSizeBytes, MemoryMode.OFF_HEAP) {
  @volatile private var charged = 0L

  override def getUsed: Long = charged

  /** Returns how many of `bytes` Spark gave. */
  def add(bytes: Long): Long = {
    val granted = manager.acquireExecutionMemory(bytes, this)
    synchronized(charged += granted)
    granted
  }

  def lowerTo(bytes: Long): Unit = synchronized {
    if (bytes < charged) {
      manager.releaseExecutionMemory(charged - bytes, this)
      charged = bytes
    }
  }

  /**
   * What cannot be spilled is given up all the same. Spark keeps its like, such as the pages of a
   * scan, outside the pool, so its operators must not starve for it.
   */
  override def spill(size: Long, trigger: MemoryConsumer): Long =
    // A native operator that is refused knows best what to spill.
    if (trigger eq this) 0
    else {
      val before = charged
      NativeLibrary.spill(nativeTask, size)
      lowerTo(math.max(before - size, 0))
      math.max(before - charged, 0)
    }
}

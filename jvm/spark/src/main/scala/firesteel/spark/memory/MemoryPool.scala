package firesteel.spark.memory

import java.util.concurrent.atomic.AtomicLong

import org.apache.spark.TaskContext
import org.apache.spark.memory.{MemoryConsumer, MemoryMode, TaskMemoryManager}
import org.apache.spark.sql.firesteel.SparkInternals

/** Where native memory is accounted. */
sealed trait MemoryPool {

  /** Takes all of `bytes`, or nothing. */
  def tryTake(bytes: Long): Boolean

  def giveBack(bytes: Long): Unit

  /** What the user can do when the pool runs out. */
  def remedy: String
}

object MemoryPool {
  def of(task: TaskContext, budget: ExecutorBudget): MemoryPool = {
    val manager = SparkInternals.memoryManager(task)
    if (manager.getTungstenMemoryMode == MemoryMode.OFF_HEAP) new OffHeapPool(manager) else budget
  }
}

/** Firesteel's own limit, which an executor's tasks share. */
final class ExecutorBudget(size: BudgetSize) extends MemoryPool {
  private val used = new AtomicLong

  override def tryTake(bytes: Long): Boolean = {
    def fits(before: Long) = bytes <= size.bytes - before
    fits(used.getAndUpdate(before => if (fits(before)) before + bytes else before))
  }

  override def giveBack(bytes: Long): Unit = used.addAndGet(-bytes)

  override def remedy: String =
    s"The executor's tasks hold ${used.get} of its ${size.bytes} bytes. Raise ${size.setting}."
}

/** A task's share of Spark's off-heap pool. */
private final class OffHeapPool(manager: TaskMemoryManager)
    extends MemoryConsumer(manager, manager.pageSizeBytes, MemoryMode.OFF_HEAP)
    with MemoryPool {

  override def tryTake(bytes: Long): Boolean = {
    val granted = acquireMemory(bytes)
    if (granted < bytes) freeMemory(granted)
    granted == bytes
  }

  override def giveBack(bytes: Long): Unit = freeMemory(bytes)

  // A scan holds only what it is decoding.
  override def spill(size: Long, trigger: MemoryConsumer): Long = 0

  override def remedy: String = "Raise spark.memory.offHeap.size."
}

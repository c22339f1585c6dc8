package firesteel.spark.runtime.memory

import java.util.concurrent.TimeUnit

import scala.annotation.tailrec
import scala.collection.mutable

/**
 * Decides who gets an executor's native memory, and who spills or waits for it.
 *
 * Spilling calls back to give memory back, on the thread that asked for it. So nothing is spilled
 * or evicted under this object's lock.
 *
 * @param evictIdleTable
 *   frees a shared table that no task uses, and tells whether there was one
 */
private final class Budget(size: Long, evictIdleTable: () => Boolean) {
  import Budget._

  private val tasks = mutable.Set.empty[TaskMemory]
  private var ofTasks = 0L
  private var ofTables = 0L

  def add(task: TaskMemory): Unit = synchronized(tasks += task)

  def remove(task: TaskMemory): Unit = synchronized(tasks -= task)

  /**
   * Takes memory that `task` cannot do without. It is refused only if the task alone would exceed
   * the budget, or if it must overdraw and may not. `checkCancelled` runs while it waits.
   */
  def take(task: TaskMemory, bytes: Long, checkCancelled: () => Unit): Boolean = {
    @tailrec def attempt(): Boolean =
      if (takeIf(task, bytes)(missing(bytes) <= 0)) true
      else if (task.held + bytes > size) spillOwn(task, bytes) && attempt()
      else if (makeRoom(bytes)) attempt()
      else if (takeIf(task, bytes)(task.mayOverdraw && mustOverdraw(task))) true
      else if (!task.mayOverdraw && missing(bytes) > 0 && mustOverdraw(task)) false
      else {
        checkCancelled()
        await(task, bytes)
        attempt()
      }
    try attempt()
    finally synchronized(task.isWaiting = false)
  }

  /**
   * Takes memory for an operator that can spill instead.
   *
   * Anybody may have what is free of three quarters of the budget. Beyond that a task gets only up
   * to its equal share of them. For that, all tasks together may hold seven eighths, and then those
   * with more than their share spill. All these are parts of what the shared tables leave.
   */
  @tailrec def tryTake(task: TaskMemory, bytes: Long): Boolean = {
    def room = size - ofTables
    def share = room / 4 * 3 / math.max(tasks.count(!_.isWaiting), 1)
    def isWithinShare = task.held + bytes <= share
    def excess = ofTasks + bytes - (if (isWithinShare) room / 8 * 7 else room / 4 * 3)
    def spillGreedy() = {
      val (greedy, wanted) = synchronized {
        val fair = share
        (tasks.toList.filter(isWithinShare && _.held > fair), excess)
      }
      spill(greedy, wanted)
    }
    if (takeIf(task, bytes)(excess <= 0)) true
    else (evictIdleTable() || spillGreedy()) && tryTake(task, bytes)
  }

  def giveBack(task: TaskMemory, bytes: Long): Unit = synchronized {
    task.held -= bytes
    ofTasks -= bytes
    notifyAll()
  }

  /** Takes memory that belongs to no task. Tasks spill for it, but it never waits. */
  @tailrec def takeForTable(bytes: Long): Boolean = {
    val isTaken = synchronized {
      val fits = missing(bytes) <= 0
      if (fits) ofTables += bytes
      fits
    }
    isTaken || makeRoom(bytes) && takeForTable(bytes)
  }

  def giveBackForTable(bytes: Long): Unit = synchronized {
    ofTables -= bytes
    notifyAll()
  }

  private def allTasks: List[TaskMemory] = synchronized(tasks.toList)

  private def missing(bytes: Long): Long = synchronized(ofTasks + ofTables + bytes - size)

  private def takeIf(task: TaskMemory, bytes: Long)(isGranted: => Boolean): Boolean = synchronized {
    val granted = isGranted
    if (granted) {
      task.held += bytes
      ofTasks += bytes
      task.isWaiting = false
      task.noteProgress()
    }
    granted
  }

  /** Whether it is worth another try. */
  private def makeRoom(bytes: Long): Boolean =
    evictIdleTable() || spill(allTasks, missing(bytes))

  /** For a task that would exceed the budget on its own. Whether it is worth another try. */
  private def spillOwn(task: TaskMemory, bytes: Long): Boolean =
    task.whileNobodySpills(spill(Seq(task), task.held + bytes - size))

  /** Spills `bytes` of these tasks if they can spare that much, and tells whether it got any. */
  private def spill(candidates: Seq[TaskMemory], bytes: Long): Boolean = bytes <= 0 || {
    val spillable = candidates.map(task => task -> task.spillableBytes)
    spillable.map(_._2).sum >= bytes && {
      val freed = spillable.sortBy(-_._2).foldLeft(0L) { case (freed, (task, _)) =>
        if (freed < bytes) freed + task.spill(bytes - freed) else freed
      }
      freed > 0
    }
  }

  /**
   * If no task that holds memory is getting on, waiting would never end. The waiting task that
   * holds most then goes beyond the budget, and the others wait for it.
   */
  private def mustOverdraw(task: TaskMemory): Boolean = synchronized {
    val others = tasks.iterator.filter(other => (other ne task) && other.held > 0)
    others.forall { other =>
      if (other.isWaiting) other.held <= task.held else other.nanosSinceProgress > StallNanos
    }
  }

  private def await(task: TaskMemory, bytes: Long): Unit = {
    // Spark's own operators must not wait for a task that is waiting for theirs.
    task.offHeap.foreach(_.lowerTo(0))
    synchronized {
      task.isWaiting = true
      if (missing(bytes) > 0) wait(RetryMillis)
    }
  }
}

private object Budget {

  /** How often a waiting task looks whether it was killed, or whether another can spill by now. */
  private val RetryMillis = 50L

  /** A task that reads nothing for this long may be waiting for another, as at a barrier. */
  private val StallNanos = TimeUnit.SECONDS.toNanos(10)
}

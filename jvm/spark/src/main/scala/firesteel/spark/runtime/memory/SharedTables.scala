package firesteel.spark.runtime.memory

import java.lang.ref.{ReferenceQueue, WeakReference}
import java.util.concurrent.TimeUnit

import scala.annotation.tailrec
import scala.collection.mutable

import firesteel.shim.NativeLibrary
import org.apache.spark.SparkEnv
import org.apache.spark.sql.firesteel.SparkInternals

/**
 * The hash tables of broadcasts, which are charged to the executor and kept between tasks. A table
 * that no task is using goes when its broadcast does, when its memory is wanted, or after a while.
 *
 * `budget` is never called under this object's lock, because it calls back to evict.
 */
final class SharedTables private[memory] (
    budget: Budget,
    budgetBytes: Long,
    isOffHeap: Boolean,
    trimmer: Trimmer
) extends AutoCloseable {
  private val MaxIdleNanos = TimeUnit.SECONDS.toNanos(5)
  private val ReapMillis = 1000L

  /** Spark's operators can take no memory back from a table, so they keep half of their pool. */
  private val maxBytes = if (isOffHeap) budgetBytes / 2 else budgetBytes / 4 * 3
  private val orphans = new ReferenceQueue[AnyRef]

  private final class Table(val id: Long, source: AnyRef)
      extends WeakReference[AnyRef](source, orphans) {
    var users = 0
    var lastUse = System.nanoTime
    var bytes = 0L
    var isOrphan = false

    /** Saves each later task from finding that out. */
    var isTooLarge = false
  }

  /** The least recently used come first. */
  private val tables = mutable.LinkedHashMap.empty[Long, Table]
  private var reaper: Option[Thread] = None

  private[memory] def startUsing(id: Long, source: AnyRef): Unit = synchronized {
    val table = tables.remove(id).getOrElse {
      val added = new Table(id, source)
      source match {
        case closeable: BroadcastBlocks => closeable.enqueueOnClose(added)
        case _                          =>
      }
      added
    }
    table.users += 1
    tables(id) = table
    if (reaper.isEmpty) reaper = Some(startReaper())
  }

  private[memory] def stopUsing(id: Long): Unit = {
    synchronized(tables.get(id).foreach { table =>
      table.users -= 1
      table.lastUse = System.nanoTime
    })
    freeFirstIdle(table => table.id == id && table.isOrphan)
  }

  /** Charges `bytes` more for a table that a task is building, or fewer if they are negative. */
  private[memory] def keep(id: Long, bytes: Long): Boolean = {
    val mayFit = synchronized(tables.get(id).exists { table =>
      table.isTooLarge ||= table.bytes + bytes > maxBytes
      bytes <= 0 || !table.isTooLarge
    })
    mayFit && (bytes <= 0 || take(bytes)) && {
      synchronized(tables.get(id).foreach(_.bytes += bytes))
      if (bytes < 0) giveBack(-bytes)
      true
    }
  }

  /** Frees an idle table, if there is one. */
  private[memory] def evictOne(): Boolean = freeFirstIdle(_.bytes > 0)

  override def close(): Unit = {
    val all = synchronized {
      reaper.foreach(_.interrupt())
      reaper = None
      tables.values.toList.map(remove)
    }
    all.foreach(settle)
  }

  private def keptBytes: Long = synchronized(tables.valuesIterator.map(_.bytes).sum)

  @tailrec private def take(bytes: Long): Boolean =
    if (keptBytes + bytes > maxBytes) evictOne() && take(bytes)
    else if (!budget.takeForTable(bytes)) false
    else if (!isOffHeap || SparkInternals.takeOffHeapStorage(SparkEnv.get, bytes)) true
    else {
      budget.giveBackForTable(bytes)
      evictOne() && take(bytes)
    }

  private def giveBack(bytes: Long): Unit = {
    budget.giveBackForTable(bytes)
    if (isOffHeap) Option(SparkEnv.get).foreach(SparkInternals.giveBackOffHeapStorage(_, bytes))
    trimmer.noteFreed(bytes)
  }

  private def freeFirstIdle(test: Table => Boolean): Boolean = {
    val found = synchronized {
      val idle = tables.valuesIterator.find(table => table.users == 0 && test(table))
      idle.map(remove)
    }
    found.foreach(settle)
    found.isDefined
  }

  /** Under the lock, so that no task starts to use a table that is no longer charged. */
  private def remove(table: Table): Table = {
    tables.remove(table.id)
    NativeLibrary.releaseSharedTable(table.id)
    table
  }

  private def settle(removed: Table): Unit = if (removed.bytes > 0) {
    giveBack(removed.bytes)
    trimmer.noteIdle()
  }

  /** Frees the tables that are due, until there are none to watch. */
  @tailrec private def reap(): Unit = {
    val orphan = orphans.remove(ReapMillis)
    synchronized(tables.valuesIterator.find(_ eq orphan).foreach(_.isOrphan = true))
    def isDue(table: Table) = table.isOrphan || System.nanoTime - table.lastUse > MaxIdleNanos
    while (freeFirstIdle(isDue)) {}
    val isDone = synchronized {
      if (tables.isEmpty) reaper = None
      tables.isEmpty
    }
    if (!isDone) reap()
  }

  private def startReaper(): Thread = {
    val work: Runnable = () =>
      try reap()
      catch { case _: InterruptedException => }
    val thread = new Thread(work, "firesteel-shared-tables")
    thread.setDaemon(true)
    thread.start()
    thread
  }
}

package firesteel.spark.runtime.io

import java.util.IdentityHashMap
import java.util.concurrent.TimeUnit

/** Shares out an executor's read-ahead threads, and each store's connections, among open files. */
final class ReadAheadPool(maxThreads: Int) {
  private val stores = new IdentityHashMap[AnyRef, Store]
  private var allFiles = 0
  private var allThreads = 0

  /** Counts a file as open, until it calls `leave`. */
  private[io] def join(client: AnyRef): Store = synchronized {
    val store = stores.computeIfAbsent(client, _ => new Store(client, this))
    store.addFile()
    store
  }

  /** The part of the pool for one client of a store, such as a Hadoop file system. */
  private[io] final class Store(client: AnyRef, lock: AnyRef) {
    // The other half is for the reads that tasks wait for, and for Spark's own streams.
    private val limit = StoreReader.connectionLimit(client).fold(maxThreads)(_ / 2)
    private var files = 0
    private var threads = 0
    private var endedThreads = 0L
    private var pauses = 0

    private[ReadAheadPool] def addFile(): Unit = {
      files += 1
      allFiles += 1
    }

    def leave(): Unit = lock.synchronized {
      files -= 1
      allFiles -= 1
      forgetIfUnused()
    }

    /** Whether one file may have so many threads. */
    def allows(threadsOfFile: Int): Boolean = lock.synchronized {
      pauses == 0 && files > 0 &&
      threadsOfFile <= math.max(1, math.min(maxThreads / allFiles, limit / files))
    }

    def tryAddThread(threadsOfFile: Int): Boolean = lock.synchronized {
      val hasRoom = allThreads < maxThreads && threads < limit && allows(threadsOfFile + 1)
      if (hasRoom) {
        threads += 1
        allThreads += 1
      }
      hasRoom
    }

    def removeThread(): Unit = lock.synchronized {
      threads -= 1
      allThreads -= 1
      endedThreads += 1
      forgetIfUnused()
      lock.notifyAll()
    }

    /**
     * Runs a request that a task needs. Few stores tell how many connections they have, so one that
     * fails beside read-ahead is tried again without. If that helps, nothing is read ahead until
     * the store has no open file.
     */
    def withPriority[T](request: => T): T = {
      val endedBefore = lock.synchronized(endedThreads)
      def overlappedReadAhead = lock.synchronized(threads > 0 || endedThreads != endedBefore)
      try request
      catch {
        case failure: Exception if StoreFailure.mayComeFromLoad(failure) && overlappedReadAhead =>
          pause()
          try request
          catch {
            case again: Exception =>
              lock.synchronized(pauses -= 1)
              throw again
          }
      }
    }

    private def pause(): Unit = lock.synchronized {
      pauses += 1
      val deadline = System.nanoTime + ReadAheadPool.PauseNanos
      while (threads > 0 && deadline - System.nanoTime > 0)
        TimeUnit.NANOSECONDS.timedWait(lock, deadline - System.nanoTime)
    }

    private def forgetIfUnused(): Unit = if (files == 0 && threads == 0) stores.remove(client)
  }
}

private object ReadAheadPool {

  /** A thread may never end while it waits for a connection that an open file holds. */
  private val PauseNanos = TimeUnit.SECONDS.toNanos(10)
}

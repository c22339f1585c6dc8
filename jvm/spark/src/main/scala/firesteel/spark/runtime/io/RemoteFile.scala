package firesteel.spark.runtime.io

import java.nio.ByteBuffer
import java.util.concurrent.CompletableFuture

import org.apache.spark.TaskContext

/**
 * A file whose requests are slow. Background threads fetch into heap arrays, so one that outlives
 * its task has no native memory to damage.
 */
private final class RemoteFile(
    reader: StoreReader,
    store: ReadAheadPool#Store,
    threads: TaskThreads
) extends InputFile {
  private val readAhead = new ReadAhead(reader, store, threads)

  override protected def version: FileVersion = reader.version

  override protected def isPinned: Boolean = reader.isPinned

  override def isLocal: Boolean = false

  override def isReplaced: Boolean = request(reader.version.isReplaced)

  override protected def fill(offset: Long, target: ByteBuffer): Unit = {
    val end = offset + target.remaining
    InputFile.countOnThisThread(target.remaining)
    readAhead.take(offset, target.remaining).foreach(bytes => target.put(bytes))
    while (target.hasRemaining) {
      val start = end - target.remaining
      val bytes = new Array[Byte](math.min(target.remaining, RemoteFile.MaxRequestBytes))
      request(reader.read(start, bytes))
      target.put(bytes)
    }
  }

  override def prefetch(offset: Long, length: Int): Unit = readAhead.add(offset, length)

  override def cancelPrefetch(offset: Long): Unit = readAhead.cancel(offset)

  override def close(): Unit = {
    readAhead.close()
    try reader.close()
    finally store.leave()
  }

  private def request[T](work: => T): T = threads.await(threads.start(store.withPriority(work)))
}

private object RemoteFile {
  private val MaxRequestBytes = 16 << 20

  def open(client: AnyRef, pool: ReadAheadPool, task: TaskContext)(
      reader: => StoreReader
  ): RemoteFile = {
    val threads = new TaskThreads(task)
    val opened = new CompletableFuture[StoreReader]
    val store = pool.join(client)
    try {
      threads.await(threads.start {
        opened.complete(store.withPriority(reader))
      })
      new RemoteFile(opened.join(), store, threads)
    } catch {
      case failure: Throwable =>
        store.leave()
        // The file may still open after a killed task has stopped waiting for it.
        opened.thenAccept(late => late.close())
        throw failure
    }
  }
}

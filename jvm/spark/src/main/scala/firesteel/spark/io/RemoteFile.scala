package firesteel.spark.io

import java.nio.ByteBuffer
import java.util.concurrent.{ExecutionException, FutureTask, TimeoutException, TimeUnit}

import scala.collection.mutable

import org.apache.spark.TaskContext
import org.apache.spark.sql.firesteel.SparkInternals

/**
 * A file whose requests are slow. Background threads fetch into heap arrays, so one that outlives
 * its task has no native memory to damage.
 */
private final class RemoteFile(streams: StreamPool, pool: ReadAheadPool, task: TaskContext)
    extends InputFile {
  import RemoteFile._

  private val prefetches = mutable.LongMap.empty[Fetch]

  override def size: Long = streams.size

  override def isLocal: Boolean = false

  override def read(offset: Long, target: ByteBuffer): Unit =
    prefetches.get(offset).filter(_.length == target.remaining) match {
      case Some(fetch) =>
        try target.put(await(fetch))
        finally cancelPrefetch(offset)
      case None =>
        val end = offset + target.remaining
        while (target.hasRemaining) {
          val length = math.min(target.remaining, MaxRequestBytes)
          target.put(await(start(end - target.remaining, length)))
        }
    }

  override def prefetch(offset: Long, length: Int): Unit = {
    cancelPrefetch(offset)
    prefetches(offset) = start(offset, length)
  }

  // A request under way is left to finish: an interrupt can break a store's shared connections.
  override def cancelPrefetch(offset: Long): Unit =
    prefetches.remove(offset).foreach(_.cancel(false))

  override def close(): Unit = {
    prefetches.values.foreach(_.cancel(false))
    prefetches.clear()
    streams.close()
  }

  private def start(offset: Long, length: Int): Fetch = {
    val fetch = new Fetch(streams, offset, length)
    pool.submit(fetch)
    fetch
  }

  /** Waits in short spells, so that a stalled store does not keep a killed task alive. */
  private def await(fetch: Fetch): Array[Byte] = {
    var bytes: Array[Byte] = null
    while (bytes == null) {
      try bytes = fetch.get(PatienceMillis, TimeUnit.MILLISECONDS)
      catch {
        case failed: ExecutionException => throw failed.getCause
        case _: TimeoutException =>
          SparkInternals.throwIfKilled(task)
          // Rather than queue behind other tasks' reads. It does nothing once the fetch has started.
          if (pool.isSaturated) fetch.run()
      }
    }
    bytes
  }
}

private object RemoteFile {
  private val MaxRequestBytes = 16 << 20
  private val PatienceMillis = 20L

  private final class Fetch(streams: StreamPool, offset: Long, val length: Int)
      extends FutureTask[Array[Byte]](() => streams.read(offset, length))
}

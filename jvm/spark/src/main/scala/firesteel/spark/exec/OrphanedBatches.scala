package firesteel.spark.exec

import java.util.concurrent.{ScheduledThreadPoolExecutor, TimeUnit}

import firesteel.shim.Batch

/** Frees the batches that a helper thread may still be reading after its task has ended. */
private[exec] object OrphanedBatches {
  private val timer = new ScheduledThreadPoolExecutor(
    0,
    (work: Runnable) => {
      val thread = new Thread(work, "firesteel-orphaned-batches")
      thread.setDaemon(true)
      thread
    }
  )
  timer.setKeepAliveTime(1, TimeUnit.SECONDS)

  /** Closes `batch` once `reader` has ended. Closing it earlier as well does no harm. */
  def closeAfter(reader: Thread, batch: Batch): Unit =
    if (reader.isAlive) {
      val checkAgain: Runnable = () => closeAfter(reader, batch)
      timer.schedule(checkAgain, 100, TimeUnit.MILLISECONDS)
    } else batch.close()
}

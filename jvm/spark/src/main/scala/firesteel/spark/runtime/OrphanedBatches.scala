package firesteel.spark.runtime

import firesteel.shim.Batch
import firesteel.spark.common.Timer

/** Frees the batches that a helper thread may still be reading after its task has ended. */
private[runtime] object OrphanedBatches {
  private val CheckMillis = 100L

  /** Closes `batch` once `reader` has ended. Closing it earlier as well does no harm. */
  def closeAfter(reader: Thread, batch: Batch): Unit =
    if (reader.isAlive) Timer.after(CheckMillis)(closeAfter(reader, batch)) else batch.close()
}

package firesteel.spark.exec

import firesteel.shim.Batch
import firesteel.spark.Timer

/** Frees the batches that a helper thread may still be reading after its task has ended. */
private[exec] object OrphanedBatches {

  /** Closes `batch` once `reader` has ended. Closing it earlier as well does no harm. */
  def closeAfter(reader: Thread, batch: Batch): Unit =
    if (reader.isAlive) Timer.after(100)(closeAfter(reader, batch)) else batch.close()
}

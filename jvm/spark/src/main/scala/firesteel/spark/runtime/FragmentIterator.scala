package firesteel.spark.runtime

import firesteel.shim.{Batch, FiresteelException, NativeFragment}
import firesteel.spark.common.NativeTypes
import org.apache.spark.sql.types.DataType
import org.apache.spark.sql.vectorized.{ColumnarBatch, ColumnVector}

/**
 * The batches of one fragment. As with Spark's own readers, a batch is valid until the next call of
 * `hasNext`. This iterator frees it, whether or not the consumer closes it.
 *
 * The consumer can be another thread than the task's, such as the one that feeds a Python worker,
 * and can still be reading when the task ends.
 */
private final class FragmentIterator(
    plan: Array[Byte],
    host: TaskHost,
    outputTypes: Array[DataType],
    metrics: FragmentMetrics,
    times: FragmentTimes
) extends Iterator[ColumnarBatch]
    with AutoCloseable {

  private val vectors = outputTypes.map(kind => new NativeVector(NativeTypes.withoutUdts(kind)))
  private val view = new ColumnarBatch(vectors.toArray[ColumnVector])
  private val fragment = host.times.ofLibrary(NativeFragment.open(plan, host))

  private var batch: Option[Batch] = None
  private var batchIsNew = false
  private var consumer = Thread.currentThread
  private var finished = false

  override def hasNext: Boolean = synchronized {
    if (!batchIsNew) {
      consumer = Thread.currentThread
      batch.foreach(_.close())
      batch = None
      if (!finished) fetch()
    }
    batchIsNew
  }

  override def next(): ColumnarBatch = synchronized {
    if (!hasNext) throw new NoSuchElementException("The fragment has no more batches")
    consumer = Thread.currentThread
    batchIsNew = false
    view
  }

  override def close(): Unit = {
    // Outside the lock, which a consumer holds for as long as it is in native code.
    host.cancel()
    synchronized {
      // Another thread keeps its batch, even an unread one: it may have been promised by `hasNext`.
      if (consumer eq Thread.currentThread) {
        batchIsNew = false
        batch.foreach(_.close())
      } else batch.foreach(OrphanedBatches.closeAfter(consumer, _))
      finish()
    }
  }

  private def fetch(): Unit = {
    host.checkCancelled()
    host.noteProgress()
    batch =
      try Option(host.times.ofLibrary(fragment.next()))
      catch { case failure: FiresteelException => throw host.explain(failure) }
    batch match {
      case Some(columns) => show(columns)
      case None          => finish()
    }
  }

  private def show(columns: Batch): Unit = {
    vectors.indices.foreach(index => vectors(index).bind(columns.column(index)))
    view.setNumRows(columns.rowCount)
    batchIsNew = true
  }

  private def finish(): Unit = if (!finished) {
    finished = true
    try {
      fragment.close()
      metrics.record(host.task, fragment.metrics(), fragment.operatorMetrics(), host.deferredRows)
      times.record(host.times)
    } finally host.close()
  }
}

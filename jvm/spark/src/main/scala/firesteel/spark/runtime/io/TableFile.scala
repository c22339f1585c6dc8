package firesteel.spark.runtime.io

/** A file that never changes, and that a table's own client of its store reads. */
trait TableFile extends AutoCloseable {

  /** Files with the same client share its connections. */
  def client: AnyRef

  def size: Long

  /** Whether several threads can usefully call [[read]] at once. Any thread may call it. */
  def servesRanges: Boolean

  /** Fills `target` from `offset`. */
  def read(offset: Long, target: Array[Byte]): Unit
}

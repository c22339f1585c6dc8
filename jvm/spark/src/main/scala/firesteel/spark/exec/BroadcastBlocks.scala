package firesteel.spark.exec

import java.lang.ref.Reference

/** The value of a native broadcast. Spark closes it when it drops it from memory. */
final class BroadcastBlocks(val blocks: Array[Array[Byte]])
    extends Serializable
    with AutoCloseable {
  // Null after deserialization.
  @transient private var watchers: List[Reference[_]] = _

  /** Makes closing enqueue `reference`, as being collected does. */
  def enqueueOnClose(reference: Reference[_]): Unit = synchronized {
    watchers = reference :: Option(watchers).getOrElse(Nil)
  }

  override def close(): Unit = synchronized {
    Option(watchers).foreach(_.foreach(_.enqueue()))
    watchers = null
  }
}

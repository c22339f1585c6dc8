package firesteel.spark.runtime

import java.util.concurrent.atomic.AtomicReference

/** On the driver: why some executor of this application cannot run native code. */
private[spark] object LoadFailure {
  private val message = new AtomicReference[String]

  /** The first that an executor has reported. */
  def first: Option[String] = Option(message.get)

  /** What plans and reports say of it. */
  def obstacle: Option[String] =
    first.map(_ => "the native library did not start, as the driver's log explains")

  /** Returns whether it is the first. */
  def record(failure: String): Boolean = message.compareAndSet(null, failure)

  /** One JVM can run several applications in turn. */
  def clear(): Unit = message.set(null)
}

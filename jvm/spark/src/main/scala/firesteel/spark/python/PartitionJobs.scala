package firesteel.spark.python

import java.util.UUID
import java.util.concurrent.{ConcurrentHashMap, TimeoutException, TimeUnit}

import scala.collection.mutable
import scala.concurrent.Await
import scala.concurrent.duration.Duration

import firesteel.spark.runtime.memory.ExecutorMemory
import org.apache.spark.FutureAction
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.firesteel.StreamingInternals
import org.slf4j.LoggerFactory

/**
 * Brings the partitions in `order` to the driver, one after another, with a job for each. The next
 * few run ahead. One thread calls it.
 *
 * A task that waits for the reader keeps its core, and the reader may in turn wait for a job that
 * needs one: a query inside the training loop, or a retry. So waiting tasks give way, and run again.
 */
private final class PartitionJobs(rdd: RDD[Array[Byte]], order: Seq[Int]) extends AutoCloseable {
  import PartitionJobs._

  private val spark = rdd.sparkContext
  private val address = s"firesteel-batches-${UUID.randomUUID}"
  private val isRepeatable = StreamingInternals.isRepeatable(rdd)
  private var width =
    math.max(1, math.min(spark.defaultParallelism, if (isRepeatable) MostJobs else MostSpooledJobs))
  private val upcoming = order.iterator
  private val window = mutable.Queue.empty[Part]
  private val inboxes = new ConcurrentHashMap[Int, Inbox]
  private val endpoint =
    StreamingInternals.serve(address)(Delivery.answer(index => Option(inboxes.get(index))))

  private var lastCheck = now
  private var lastPiece = now
  private var starvedSince: Option[Long] = None

  fillWindow()

  /** The next piece, or None after the last. Throws what a job failed with. */
  def next(): Option[Array[Byte]] = {
    var piece: Option[Array[Byte]] = None
    while (piece.isEmpty && window.nonEmpty) {
      if (Thread.interrupted()) throw new InterruptedException
      val head = window.head
      // Read first, so that the pieces that came before a failure are seen before it.
      val outcome = head.job.flatMap(_.value)
      piece = head.inbox.poll(CheckMillis)
      if (piece.isEmpty) {
        outcome.flatMap(_.failed.toOption).foreach(narrowOrThrow)
        if (!head.inbox.isDrained) head.start()
        else if (head.hasEnded) advance()
      }
      giveWayIfNeeded()
    }
    lastPiece = now
    piece
  }

  /** To be called at least every [[PartitionJobs.CheckMillis]] while the reader takes nothing. */
  def giveWayIfNeeded(): Unit = if (now - lastCheck >= CheckMillis && window.nonEmpty) {
    lastCheck = now
    val waiting = StreamingInternals.stagesWaitingForCores(spark, JobKey)
    val isStarved = waiting.exists(key => !key.exists(runningAhead.contains))
    starvedSince = if (isStarved) starvedSince.orElse(Some(now)) else None
    if (starvedSince.exists(now - _ >= MaxStarvedMillis)) {
      // One that has yet to start would take the core that another gives up.
      window.iterator.drop(1).filter(it => it.inbox.isFull || !it.inbox.hasSender).foreach(_.stop())
      if (window.head.inbox.isFull && now - lastPiece >= StalledReaderMillis) window.head.stop()
    }
  }

  override def close(): Unit =
    try window.dequeueAll(_ => true).foreach(_.close())
    finally endpoint.close()

  /** Running ahead must not cost the memory that one partition of very wide rows needs. */
  private def narrowOrThrow(failure: Throwable): Unit = {
    if (!window.head.ranInParallel || !isOutOfMemory(failure)) throw failure
    width = math.max(1, width / 2)
    log.warn(s"Native memory ran out, so partitions now run $width at a time.")
    window.foreach(_.stop())
    // A cancelled job has ended before its task has given its memory back.
    Thread.sleep(ReleaseMillis)
    fillWindow()
  }

  private def advance(): Unit = {
    window.dequeue().close()
    fillWindow()
  }

  private def fillWindow(): Unit = {
    while (window.length < width && upcoming.hasNext) window.enqueue(new Part(upcoming.next()))
    window.headOption.foreach(head => runningAhead.remove(head.key))
    window.take(width).foreach(_.start())
  }

  private final class Part(index: Int) extends AutoCloseable {
    val key = s"$address/$index"
    val inbox = new Inbox(math.min(InboxBytes, WindowBytes / width), isRepeatable)
    var job: Option[FutureAction[Unit]] = None
    var ranInParallel = false

    inboxes.put(index, inbox)
    runningAhead.add(key)

    def start(): Unit = if (job.isEmpty && !inbox.hasArrived && !inbox.isFull) {
      ranInParallel = width > 1
      spark.setLocalProperty(JobKey, key)
      spark.setLocalProperty(ExecutorMemory.GivesWayKey, ranInParallel.toString)
      val ignore = (_: Int, _: Unit) => ()
      job = Some(spark.submitJob(rdd, Delivery.task(address), Seq(index), ignore, ()))
    }

    def stop(): Unit = {
      job.filterNot(_.isCompleted).foreach(_.cancel())
      job = None
    }

    /** Waits briefly. A task ends soon after its last piece, and then reports its metrics. */
    def hasEnded: Boolean = job.forall { running =>
      try Await.ready(running, Duration(CheckMillis, TimeUnit.MILLISECONDS))
      catch { case _: TimeoutException => }
      running.value.map(_.get).isDefined
    }

    override def close(): Unit = {
      runningAhead.remove(key)
      inboxes.remove(index)
      try if (!spark.isStopped) stop()
      finally inbox.close()
    }
  }
}

private object PartitionJobs {
  val CheckMillis = 100L
  private val MaxStarvedMillis = 300L
  private val StalledReaderMillis = 2000L
  private val ReleaseMillis = 1000L

  private val MostJobs = 32

  /** Each of these may leave its whole partition on the driver's disk. */
  private val MostSpooledJobs = 4

  private val InboxBytes = 32L << 20
  private val WindowBytes = 128L << 20

  private val JobKey = "firesteel.batches.partition"

  /** The jobs, of all streams, that no reader waits for yet. */
  private val runningAhead = ConcurrentHashMap.newKeySet[String]

  private val log = LoggerFactory.getLogger(classOf[PartitionJobs])

  private def isOutOfMemory(failure: Throwable): Boolean =
    String.valueOf(failure.getMessage).contains("[UNABLE_TO_ACQUIRE_MEMORY]")

  private def now: Long = TimeUnit.NANOSECONDS.toMillis(System.nanoTime)
}

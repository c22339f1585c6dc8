package firesteel.spark.python

import java.util.UUID

import scala.util.Random

import firesteel.spark.common.{NativeTypes, Settings}
import firesteel.spark.runtime.LoadFailure
import org.apache.spark.TaskContext
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.Dataset
import org.apache.spark.sql.execution.{QueryExecution, SQLExecution}
import org.apache.spark.sql.execution.python.firesteel.PythonRule
import org.apache.spark.sql.firesteel.RowsAsArrow

/**
 * The JVM's half of `firesteel.batches`: it serves a DataFrame as one Arrow stream on a socket. The
 * query starts when the reader connects. The stream simply ends if the query fails, so the reader
 * must call [[finish]] at its end, and [[close]] in any case.
 *
 * @param seed
 *   for the order of the partitions, or null to keep it
 */
final class BatchStream(
    frame: Dataset[_],
    rank: Int,
    worldSize: Int,
    byPartition: Boolean,
    seed: String
) extends AutoCloseable {
  private val session = frame.queryExecution.sparkSession
  private val conf = session.sessionState.conf
  private val rowWriter = new RowsAsArrow(frame.schema, conf.sessionLocalTimeZone)
  private val schemaMessage = rowWriter.schemaMessage
  private val sharding =
    Sharding.of(frame.queryExecution.commandExecuted, Stride(rank, worldSize), byPartition)

  private val isNative = Settings.Enabled.in(conf) && LoadFailure.first.isEmpty &&
    Settings.operator(PythonRule.Kind.name).in(conf) &&
    session.sessionState.planner.strategies.contains(AsArrowStream.Planning) &&
    NativeTypes.obstacle(frame.schema).isEmpty &&
    NativeTypes.find(frame.schema)(NativeTypes.isHeldAsStruct).isEmpty

  private val query: QueryExecution = session.sessionState.executePlan(
    if (isNative) AsArrowStream.of(sharding.rows, sharding.plan) else sharding.plan
  )

  private val jobTag = s"firesteel-batches-${UUID.randomUUID}"
  private val socket = new ReaderSocket
  @volatile private var failure: Option[Throwable] = None

  // It inherits the caller's job group and scheduler pool.
  private val thread = new Thread(() => run(), "firesteel-batches")
  thread.setDaemon(true)
  thread.start()

  def host: String = socket.host

  def port: Int = socket.port

  def secret: String = socket.secret

  /** The physical plan so far, as EXPLAIN shows it. */
  def plan: String = query.executedPlan.toString

  /** Throws what ended the stream early, if something did. */
  def finish(): Unit = {
    thread.join()
    failure.foreach(cause => throw cause)
  }

  /** Cancels whatever still runs. */
  override def close(): Unit = {
    thread.interrupt()
    thread.join()
  }

  private def run(): Unit =
    try {
      socket.accept()
      session.sparkContext.addJobTag(jobTag)
      socket.write(schemaMessage, PartitionJobs.CheckMillis)(())
      SQLExecution.withNewExecutionId(query, Some("batches"))(serve())
    } catch {
      case cause: Throwable =>
        failure = Some(cause)
        // Adaptive execution has jobs of its own.
        if (!session.sparkContext.isStopped) session.sparkContext.cancelJobsWithTag(jobTag)
    } finally socket.close()

  private def serve(): Unit = {
    val pieces =
      BatchStream.encode(query, if (isNative) None else Some(rowWriter), sharding.rows)
    val own = pieces.partitions.indices.filter(sharding.partitions.keeps(_, 0)).toVector
    val order = Option(seed).fold(own)(text => new Random(text.toLong).shuffle(own))
    val watch = new ShuffleWatch(query.analyzed, pieces)
    val jobs = new PartitionJobs(pieces, order)
    def next() = {
      val piece = jobs.next()
      watch.check()
      piece
    }
    try
      Iterator.continually(next()).takeWhile(_.isDefined).flatten.foreach { piece =>
        socket.write(piece, PartitionJobs.CheckMillis)(jobs.giveWayIfNeeded())
      }
    finally jobs.close()
  }
}

private object BatchStream {

  /** Without a `writer`, the query's rows are pieces of messages already. */
  private def encode(
      query: QueryExecution,
      writer: Option[RowsAsArrow],
      stride: Stride
  ): RDD[Array[Byte]] = writer match {
    case None => query.toRdd.map(_.getBinary(0))
    case Some(arrow) =>
      query.toRdd.mapPartitionsWithIndex { (partition, rows) =>
        var position = -1L
        val kept = rows.filter { _ =>
          position += 1
          stride.keeps(partition, position)
        }
        arrow.batchMessages(kept, TaskContext.get())
      }
  }
}

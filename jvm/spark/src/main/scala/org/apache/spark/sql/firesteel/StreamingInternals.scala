package org.apache.spark.sql.firesteel

import java.io.{File, FileInputStream, FileOutputStream, InputStream, OutputStream}

import scala.concurrent.duration.Duration

import org.apache.spark.{MapOutputTrackerMaster, ShuffleDependency, SparkContext, SparkEnv}
import org.apache.spark.rdd.{DeterministicLevel, RDD}
import org.apache.spark.rpc.{IsolatedThreadSafeRpcEndpoint, RpcCallContext, RpcEnv}
import org.apache.spark.util.{RpcUtils, ThreadUtils}

/** As [[SparkInternals]], for `firesteel.batches`. Structured Streaming does not use it. */
object StreamingInternals {

  /**
   * Answers messages to `name`, one at a time. They travel on the executors' own connections to the
   * driver, with Spark's authentication and encryption, and may hold only Java's and Scala's classes.
   */
  def serve(name: String)(answer: Any => Any): AutoCloseable = {
    val network = SparkEnv.get.rpcEnv
    val endpoint = new IsolatedThreadSafeRpcEndpoint {
      override val rpcEnv: RpcEnv = network

      override def receiveAndReply(call: RpcCallContext): PartialFunction[Any, Unit] = {
        case message => call.reply(answer(message))
      }
    }
    val reference = network.setupEndpoint(name, endpoint)
    () => network.stop(reference)
  }

  /** The other end of [[serve]]. */
  def connect(name: String): Any => Any = {
    val driver = RpcUtils.makeDriverRef(name, SparkEnv.get.conf, SparkEnv.get.rpcEnv)
    message => driver.askSync[Any](message)
  }

  /** Whether a partition that is computed again has the same rows in the same order. */
  def isRepeatable(rdd: RDD[_]): Boolean =
    rdd.outputDeterministicLevel == DeterministicLevel.DETERMINATE

  /** Whether a partition that is computed again may have other rows. */
  def isIndeterminate(rdd: RDD[_]): Boolean =
    rdd.outputDeterministicLevel == DeterministicLevel.INDETERMINATE

  /** Runs the map stage of `shuffle`, unless its output is there. */
  def runMapStage(spark: SparkContext, shuffle: ShuffleDependency[_, _, _]): Unit =
    ThreadUtils.awaitReady(spark.submitMapStage(shuffle), Duration.Inf).value.foreach(_.get)

  /** For each map partition, the id of the attempt whose output is in use. None where it is lost. */
  def mapAttempts(shuffle: ShuffleDependency[_, _, _]): Vector[Option[Long]] = {
    val tracker = SparkEnv.get.mapOutputTracker.asInstanceOf[MapOutputTrackerMaster]
    tracker
      .shuffleStatuses(shuffle.shuffleId)
      .withMapStatuses(_.map(Option(_).map(_.mapId)).toVector)
  }

  /** The local property `key` of each stage that has tasks to run, and not one running. */
  def stagesWaitingForCores(spark: SparkContext, key: String): Seq[Option[String]] = {
    val scheduler = spark.taskScheduler
    scheduler.synchronized {
      scheduler.rootPool.getSortedTaskSetQueue.toList
        .filter(_.runningTasks == 0)
        .map(stage => Option(stage.taskSet.properties).flatMap(it => Option(it.getProperty(key))))
    }
  }

  def newTemporaryFile(): File =
    SparkEnv.get.blockManager.diskBlockManager.createTempLocalBlock()._2

  /** Encrypts if `spark.io.encryption.enabled` is set. */
  def write(file: File): OutputStream =
    SparkEnv.get.serializerManager.wrapForEncryption(new FileOutputStream(file))

  def read(file: File): InputStream =
    SparkEnv.get.serializerManager.wrapForEncryption(new FileInputStream(file))
}

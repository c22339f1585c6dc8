package org.apache.spark.sql.firesteel

import java.io.File

import scala.util.Try

import org.apache.spark.{QueryContext, SparkException, SparkThrowable, SparkUpgradeException}
import org.apache.spark.{SparkConf, SparkContext, SparkEnv, TaskContext}
import org.apache.spark.memory.{MemoryMode, TaskMemoryManager}
import org.apache.spark.rdd.{InputFileBlockHolder, RDD}
import org.apache.spark.resource.ResourceProfile
import org.apache.spark.scheduler.cluster.CoarseGrainedSchedulerBackend
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.errors.QueryExecutionErrors
import org.apache.spark.sql.execution.datasources.DataSourceUtils
import org.apache.spark.sql.execution.datasources.parquet.ParquetSchemaConverter
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.storage.BroadcastBlockId
import org.apache.spark.util.Utils

/**
 * The members that Scala keeps within Spark's packages. They are public to the JVM, so this works
 * from another class loader, which a Java package-private member would not.
 */
object SparkInternals {
  def throwIfKilled(task: TaskContext): Unit = task.killTaskIfInterrupted()

  def setTaskContext(task: TaskContext): Unit = TaskContext.setTaskContext(task)

  def memoryManager(task: TaskContext): TaskMemoryManager = task.taskMemoryManager()

  /** How many tasks an executor with these settings runs at once, if they say. Else 1. */
  def taskSlots(conf: SparkConf): Int = {
    val master = conf.get("spark.master", "")
    val cores =
      if (master.matches("local(\\[.*)?")) SparkContext.numDriverCores(master, conf)
      else conf.getInt("spark.executor.cores", 1)
    math.max((cores / conf.getDouble("spark.task.cpus", 1)).toInt, 1)
  }

  /** On the driver: the resource profile of an executor that has registered. */
  def resourceProfile(spark: SparkContext, executor: String): Option[ResourceProfile] =
    Option(spark.schedulerBackend)
      .collect { case cluster: CoarseGrainedSchedulerBackend =>
        cluster.getExecutorResourceProfileId(executor)
      }
      .filter(_ != ResourceProfile.UNKNOWN_RESOURCE_PROFILE_ID)
      .map(spark.resourceProfileManager.resourceProfileFromId)

  def addBytesRead(task: TaskContext, bytes: Long): Unit =
    task.taskMetrics().inputMetrics.incBytesRead(bytes)

  def addRecordsRead(task: TaskContext, records: Long): Unit =
    task.taskMetrics().inputMetrics.incRecordsRead(records)

  def addSpilledBytes(task: TaskContext, bytes: Long): Unit = {
    task.taskMetrics().incMemoryBytesSpilled(bytes)
    task.taskMetrics().incDiskBytesSpilled(bytes)
  }

  def addPeakMemory(task: TaskContext, bytes: Long): Unit =
    task.taskMetrics().incPeakExecutionMemory(bytes)

  /** The executor's folders for temporary data, which Spark removes when it stops. */
  def localFolders: Array[File] = SparkEnv.get.blockManager.diskBlockManager.localDirs

  /** Takes off-heap memory that belongs to no task. */
  def takeOffHeapStorage(env: SparkEnv, bytes: Long): Boolean = {
    val taker = BroadcastBlockId(-1, "firesteel")
    env.memoryManager.acquireStorageMemory(taker, bytes, MemoryMode.OFF_HEAP)
  }

  def giveBackOffHeapStorage(env: SparkEnv, bytes: Long): Unit =
    env.memoryManager.releaseStorageMemory(bytes, MemoryMode.OFF_HEAP)

  /** Sets what `input_file_name()` and its kin return. */
  def setInputFile(path: String, start: Long, length: Long): Unit =
    InputFileBlockHolder.set(path, start, length)

  def unsetInputFile(): Unit = InputFileBlockHolder.unset()

  def redact(conf: SQLConf, text: String): String = Utils.redact(conf.stringRedactionPattern, text)

  /** A failure to close does not hide one of `work`. */
  def closing[T <: AutoCloseable](resource: T)(work: T => Unit): Unit =
    Utils.tryWithSafeFinally(work(resource))(resource.close())

  def elementClass(rdd: RDD[_]): Class[_] = rdd.elementClassTag.runtimeClass

  def withActive[T](session: SparkSession)(body: => T): T = session.withActive(body)

  /** A `SparkException` with one of Spark's error classes and a message of our own. */
  def exception(
      errorClass: String,
      parameters: Map[String, String],
      message: String,
      cause: Throwable
  ): SparkException =
    new SparkException(message, cause, Some(errorClass), parameters, Array.empty[QueryContext])

  /** Spark's refusal to guess the calendar of an ancient value. */
  def ancientDatetime(format: String, cause: Throwable): RuntimeException = {
    val original = DataSourceUtils.newRebaseExceptionInRead(format)
    val errorClass = "INCONSISTENT_BEHAVIOR_CROSS_VERSION.READ_ANCIENT_DATETIME"
    new SparkUpgradeException(errorClass, parameters(original), cause)
  }

  def ambiguousName(name: String, matches: String): RuntimeException =
    QueryExecutionErrors.foundDuplicateFieldInCaseInsensitiveModeError(name, matches)

  def ambiguousFieldId(id: Int, matches: String): RuntimeException =
    QueryExecutionErrors.foundDuplicateFieldInFieldIdLookupModeError(id, matches)

  def unconvertibleSchema(message: String): Throwable =
    Try(ParquetSchemaConverter.checkConversionRequirement(false, message)).failed.get

  def parameters(error: SparkThrowable): Map[String, String] = {
    val copy = Map.newBuilder[String, String]
    error.getMessageParameters.forEach((key, value) => copy += key -> value)
    copy.result()
  }
}

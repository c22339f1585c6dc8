package org.apache.spark.sql.execution.python.firesteel

import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.DataType

/** Where Spark 4.0 still calls Python as 3.5 does. */
private[firesteel] object PythonProtocol {

  /** Each group is one message. */
  val CutsGroups = false

  def groupsRunner(
      call: PythonCall,
      input: MessagePump,
      settings: WorkerSettings
  ): PythonLine.Runner =
    new PythonLine.MapRunner(call, input, settings)

  def logsTo(node: SparkPlan): Option[String] = None

  def checksMappedSchema(conf: SQLConf): Boolean = false

  /** Spark raises the same kind of error. */
  def mismatch(operation: String, declared: Seq[DataType], returned: Seq[DataType]): Throwable =
    new AssertionError(
      s"$operation returned ${returned.mkString(", ")} in place of ${declared.mkString(", ")}"
    )
}

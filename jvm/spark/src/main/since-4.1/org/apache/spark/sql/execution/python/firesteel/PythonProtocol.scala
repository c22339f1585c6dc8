package org.apache.spark.sql.execution.python.firesteel

import java.io.{ByteArrayOutputStream, DataOutputStream}
import java.nio.channels.Channels

import org.apache.arrow.vector.ipc.{ArrowStreamWriter, WriteChannel}
import org.apache.arrow.vector.ipc.message.{IpcOption, MessageSerializer}
import org.apache.spark.{SparkEnv, TaskContext}
import org.apache.spark.api.python.PythonWorker
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.errors.QueryExecutionErrors
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.DataType

/** What Spark 4.1 changed in its calls of Python. */
private[firesteel] object PythonProtocol {

  /** A large group comes in several messages. */
  val CutsGroups = true

  def groupsRunner(
      call: PythonCall,
      input: MessagePump,
      settings: WorkerSettings
  ): PythonLine.Runner =
    new GroupsRunner(call, input, settings)

  def logsTo(node: SparkPlan): Option[String] =
    Some(node.session.sessionUUID).filter(_ => node.conf.pythonWorkerLoggingEnabled)

  def checksMappedSchema(conf: SQLConf): Boolean = conf.pysparkArrowValidateSchema

  def mismatch(operation: String, declared: Seq[DataType], returned: Seq[DataType]): Throwable =
    QueryExecutionErrors.arrowDataTypeMismatchError(operation, declared, returned)

  /** Each group is a whole Arrow stream, after a 1. A 0 follows the last. */
  private final class GroupsRunner(call: PythonCall, input: MessagePump, settings: WorkerSettings)
      extends ArrowRunnerOfLine(call, settings) {
    private var hasGroup = false

    private lazy val schemaMessage = {
      val bytes = new ByteArrayOutputStream
      MessageSerializer.serialize(new WriteChannel(Channels.newChannel(bytes)), root.getSchema)
      bytes.toByteArray
    }

    override protected def newWriter(
        env: SparkEnv,
        worker: PythonWorker,
        noRows: Iterator[Iterator[InternalRow]],
        partition: Int,
        task: TaskContext
    ): Writer = new Writer(env, worker, noRows, partition, task) {
      override protected def writeCommand(out: DataOutputStream): Unit = writeFunctions(out)

      override def writeNextInputToStream(out: DataOutputStream): Boolean =
        input.sendNext(out, startGroup(out)) || {
          endGroup(out)
          out.writeInt(0)
          false
        }
    }

    private def startGroup(out: DataOutputStream): Unit = {
      endGroup(out)
      out.writeInt(1)
      out.write(schemaMessage)
      hasGroup = true
    }

    private def endGroup(out: DataOutputStream): Unit = if (hasGroup) {
      ArrowStreamWriter.writeEndOfStream(
        new WriteChannel(Channels.newChannel(out)),
        IpcOption.DEFAULT
      )
    }
  }
}

package org.apache.spark.sql.execution.python.firesteel

import java.io.DataOutputStream

import org.apache.arrow.vector.VectorSchemaRoot
import org.apache.arrow.vector.ipc.ArrowStreamWriter
import org.apache.spark.{JobArtifactSet, TaskContext}
import org.apache.spark.api.python.PythonEvalType
import org.apache.spark.api.python.PythonEvalType.{SQL_MAP_ARROW_ITER_UDF, SQL_MAP_PANDAS_ITER_UDF}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.errors.QueryExecutionErrors
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.python._
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.DataType
import org.apache.spark.sql.vectorized.ColumnarBatch

/** How Spark 4 calls Python. The task's thread asks for input whenever the worker has room. */
private[firesteel] object PythonLine {
  def replace(map: MapInBatchExec, input: SparkPlan): SparkPlan = map match {
    case MapInArrowExec(func, output, _, isBarrier, profile) =>
      FiresteelMapInBatchExec(func, output, SQL_MAP_ARROW_ITER_UDF, isBarrier, profile, input)
    case MapInPandasExec(func, output, _, isBarrier, profile) =>
      FiresteelMapInBatchExec(func, output, SQL_MAP_PANDAS_ITER_UDF, isBarrier, profile, input)
    case other => other
  }

  def maxBytesPerBatch(conf: SQLConf): Long = conf.arrowMaxBytesPerBatch

  def runner(
      call: PythonCall,
      node: SparkPlan
  ): (MessagePump, TaskContext) => Iterator[ColumnarBatch] = {
    val worker = WorkerSettings(
      JobArtifactSet.getCurrentJobArtifactState.map(_.uuid),
      Some(node.session.sessionUUID).filter(_ => node.conf.pythonWorkerLoggingEnabled),
      node.conf.pythonUDFProfiler
    )
    val checksSchema = node.conf.pysparkArrowValidateSchema
    (input, task) => {
      val runner = new Runner(call, input, worker)
      val results = runner.compute(Iterator.empty, task.partitionId(), task)
      if (checksSchema) results.map(checked(_, call)) else results
    }
  }

  private def checked(result: ColumnarBatch, call: PythonCall): ColumnarBatch = {
    val (declared, returned) = (call.udf.dataType, result.column(0).dataType)
    if (DataType.equalsIgnoreCompatibleNullability(returned, declared)) result
    else {
      val operation = PythonEvalType.toString(call.evalType)
      throw QueryExecutionErrors.arrowDataTypeMismatchError(operation, Seq(declared), Seq(returned))
    }
  }

  private final class Runner(call: PythonCall, input: MessagePump, settings: WorkerSettings)
      extends ArrowRunnerOfLine(call, settings) {

    // Given no rows, Spark's version ends the stream.
    override protected def writeNextBatchToArrowStream(
        root: VectorSchemaRoot,
        writer: ArrowStreamWriter,
        worker: DataOutputStream,
        noRows: Iterator[Iterator[InternalRow]]
    ): Boolean =
      input.sendNext(worker) || super.writeNextBatchToArrowStream(root, writer, worker, noRows)
  }
}

private[firesteel] final case class WorkerSettings(
    artifacts: Option[String],
    logsTo: Option[String],
    profiler: Option[String]
)

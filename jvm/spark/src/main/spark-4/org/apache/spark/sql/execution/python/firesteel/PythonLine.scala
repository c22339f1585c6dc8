package org.apache.spark.sql.execution.python.firesteel

import java.io.DataOutputStream

import firesteel.spark.common.NativeTypes
import org.apache.arrow.vector.VectorSchemaRoot
import org.apache.arrow.vector.ipc.ArrowStreamWriter
import org.apache.spark.{JobArtifactSet, TaskContext}
import org.apache.spark.api.python.{BasePythonRunner, PythonEvalType}
import org.apache.spark.api.python.PythonEvalType.{SQL_MAP_ARROW_ITER_UDF, SQL_MAP_PANDAS_ITER_UDF}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.python._
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.{DataType, DayTimeIntervalType, StringType}
import org.apache.spark.sql.vectorized.ColumnarBatch

/** How Spark 4 calls Python. The task's thread asks for input whenever the worker has room. */
private[firesteel] object PythonLine {
  type Run = (MessagePump, TaskContext) => Iterator[ColumnarBatch]
  type Runner = BasePythonRunner[Iterator[InternalRow], ColumnarBatch]

  val Operators: Seq[Class[_]] = Seq(
    classOf[MapInArrowExec],
    classOf[MapInPandasExec],
    classOf[FlatMapGroupsInArrowExec],
    classOf[FlatMapGroupsInPandasExec]
  )

  val CutsGroups: Boolean = PythonProtocol.CutsGroups

  def groupsRule(node: SparkPlan): PythonRule = {
    val groups = node.asInstanceOf[FlatMapGroupsInBatchExec]
    new GroupsRule(
      node,
      groups.groupingAttributes,
      groups.func,
      node.isInstanceOf[FlatMapGroupsInArrowExec]
    )
  }

  def replace(map: MapInBatchExec, input: SparkPlan): SparkPlan = map match {
    case MapInArrowExec(func, output, _, isBarrier, profile) =>
      FiresteelMapInBatchExec(func, output, SQL_MAP_ARROW_ITER_UDF, isBarrier, profile, input)
    case MapInPandasExec(func, output, _, isBarrier, profile) =>
      FiresteelMapInBatchExec(func, output, SQL_MAP_PANDAS_ITER_UDF, isBarrier, profile, input)
    case other => other
  }

  def maxBytesPerBatch(conf: SQLConf): Long = conf.arrowMaxBytesPerBatch

  def scalarRunner(call: PythonCall, node: SparkPlan): Run = {
    val worker = workerOf(node)
    val declared = call.chains.map(it => NativeTypes.withoutUdts(it.functions.last.dataType))
    val expected = declared.map(asInArrow)
    (input, task) =>
      start(new ScalarRunner(call, input, worker), task).map { result =>
        val returned = Seq.tabulate(result.numCols)(result.column(_).dataType)
        if (expected == returned.map(asInArrow)) result
        else
          throw PythonProtocol.mismatch("pandas_udf()", declared, returned)
      }
  }

  /** Arrow keeps neither a string's collation nor an interval's fields. */
  private def asInArrow(dataType: DataType): DataType = dataType.transformRecursively {
    case _: StringType          => StringType
    case _: DayTimeIntervalType => DayTimeIntervalType()
  }

  def groupsRunner(call: PythonCall, node: SparkPlan): Run = {
    val worker = workerOf(node)
    (input, task) => start(PythonProtocol.groupsRunner(call, input, worker), task)
  }

  def mapRunner(call: PythonCall, node: SparkPlan): Run = {
    val (worker, checksSchema) = (workerOf(node), PythonProtocol.checksMappedSchema(node.conf))
    (input, task) => {
      val results = start(new MapRunner(call, input, worker), task)
      if (checksSchema) results.map(checked(_, call)) else results
    }
  }

  private def workerOf(node: SparkPlan) = WorkerSettings(
    JobArtifactSet.getCurrentJobArtifactState.map(_.uuid),
    PythonProtocol.logsTo(node),
    node.conf.pythonUDFProfiler
  )

  private def start(runner: Runner, task: TaskContext) =
    runner.compute(Iterator.empty, task.partitionId(), task)

  private def checked(result: ColumnarBatch, call: PythonCall): ColumnarBatch = {
    val (declared, returned) = (call.chains.head.functions.last.dataType, result.column(0).dataType)
    if (DataType.equalsIgnoreCompatibleNullability(returned, declared)) result
    else {
      val operation = PythonEvalType.toString(call.evalType)
      throw PythonProtocol.mismatch(operation, Seq(declared), Seq(returned))
    }
  }

  final class MapRunner(call: PythonCall, input: MessagePump, settings: WorkerSettings)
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

  private final class ScalarRunner(call: PythonCall, input: MessagePump, settings: WorkerSettings)
      extends KeywordRunnerOfLine(call, settings) {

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

package org.apache.spark.sql.execution.python.firesteel

import java.io.DataOutputStream

import org.apache.spark.sql.execution.python.{ArrowPythonRunner, ArrowPythonWithNamedArgumentRunner}
import org.apache.spark.sql.execution.python.EvalPythonExec.ArgumentMetadata

/** From 4.2, Spark finds the profiler in the worker's settings. */
private[firesteel] abstract class ArrowRunnerOfLine(call: PythonCall, worker: WorkerSettings)
    extends ArrowPythonRunner(
      call.chains.map(chain => chain.code -> chain.id),
      call.evalType,
      call.positions,
      call.inputSchema,
      call.timeZone,
      false,
      call.workerConf,
      call.metrics,
      worker.artifacts,
      worker.logsTo
    ) {

  /** What comes before the rows. */
  final def writeFunctions(out: DataOutputStream): Unit = writeUDF(out)
}

/** The same for functions that can take keyword arguments. */
private[firesteel] abstract class KeywordRunnerOfLine(call: PythonCall, worker: WorkerSettings)
    extends ArrowPythonWithNamedArgumentRunner(
      call.chains.map(chain => chain.code -> chain.id),
      call.evalType,
      call.chains
        .map(_.arguments.map(it => ArgumentMetadata(it.position, it.name)).toArray)
        .toArray,
      call.inputSchema,
      call.timeZone,
      false,
      call.workerConf,
      call.metrics,
      worker.artifacts,
      worker.logsTo
    )
